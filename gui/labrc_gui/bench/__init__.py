"""The set-up view: the bench by hand, behind the guard."""
