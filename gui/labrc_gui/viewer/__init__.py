"""Looking at runs, sweeps and loop files."""
