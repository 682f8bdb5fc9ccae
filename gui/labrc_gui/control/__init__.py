"""Starting, following, queueing and stopping runs."""
