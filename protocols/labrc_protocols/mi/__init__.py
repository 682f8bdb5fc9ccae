"""Experiments on a gated sample whose state is read from hysteresis loops."""
