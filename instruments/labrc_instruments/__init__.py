"""Drivers, each beside its wire emulator. None has met hardware yet."""
