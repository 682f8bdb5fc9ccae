"""An example of a labrc plug-in."""
