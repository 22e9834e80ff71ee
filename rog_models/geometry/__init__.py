"""Meshes, key points and distances to the surface."""
