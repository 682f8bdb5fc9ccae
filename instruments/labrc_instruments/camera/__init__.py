"""Cameras through Micro-Manager, and an emulated one."""
