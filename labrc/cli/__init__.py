"""The `labrc` command. Modules here import heavy libraries only inside their functions."""
