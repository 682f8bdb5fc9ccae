"""What to run: protocols, their parameters, and recipe files."""
