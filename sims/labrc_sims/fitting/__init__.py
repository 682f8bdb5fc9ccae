"""What `labrc fit` needs to know about each built-in sample model."""
