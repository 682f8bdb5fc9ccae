"""Showing a run to people: its figure, its summary, and a page with both."""
