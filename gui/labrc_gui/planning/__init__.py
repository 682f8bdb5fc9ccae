"""Before a run: the rig, the recipe and its form, and the dry run."""
