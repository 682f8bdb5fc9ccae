"""A 2636B that runs real Lua and keeps the manual's errors, timing, buffers and trigger model."""

from labrc_instruments.keithley.emulator.mainframe import Emulated2636B

__all__ = ["Emulated2636B"]
