"""Instruments emulated at the wire, so that the real drivers can run with no bench."""
