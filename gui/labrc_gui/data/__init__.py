"""Rows as the window holds them: read as they come, and cut down to what a plot can show."""
