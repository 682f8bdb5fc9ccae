"""How a run happens: the dry run, the runner, its control channel and its one way out."""
