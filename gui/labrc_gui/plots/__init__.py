"""The plots. They draw what they are given, and read no files."""
