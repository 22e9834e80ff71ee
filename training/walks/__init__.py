"""Captured walking without an object: reading it, cleaning it, and cutting it into pieces."""
