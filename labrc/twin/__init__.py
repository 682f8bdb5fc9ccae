"""Fitting a sample model to measurements, whichever the model."""
