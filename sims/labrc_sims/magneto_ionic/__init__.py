"""A simulated magneto-ionic device: its oxygen, its magnetisation, and how it looks."""
