"""An array of interconnected magnetic nanorings in a rotating field."""
