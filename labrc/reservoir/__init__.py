"""Readouts, tasks and metrics, written once for any reservoir."""
