"""Sweeps: one recipe over a grid of parameter values, into one file with its maps."""
