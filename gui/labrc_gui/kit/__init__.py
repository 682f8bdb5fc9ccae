"""What every page is built from: the look, small widgets, and ways to work off the window."""
