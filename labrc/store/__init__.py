"""Where rows go: the crash-safe journal, the NeXus run file, and reading both."""
