"""The Keithley 2636B source-measure unit: its driver and its emulator."""
