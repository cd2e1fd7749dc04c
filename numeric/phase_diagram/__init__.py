"""Transition lines in the plane of two parameters."""
