"""Reservoir tasks and metrics as recipes, for the nanoring array and the magneto-ionic device."""
