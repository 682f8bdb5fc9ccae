"""Sample physics, and the simulated devices that serve the capabilities from it."""
