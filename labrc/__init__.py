"""Instrument control and acquisition for physical reservoir computing."""
