"""A rotating field from the analog outputs of an NI-DAQmx device, and its emulator."""
