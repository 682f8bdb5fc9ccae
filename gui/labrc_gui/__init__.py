"""The desktop application: a viewer and a remote control for runs in other processes."""
