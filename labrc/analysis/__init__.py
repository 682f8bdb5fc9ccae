"""From loops and Kerr images to coercivity."""
