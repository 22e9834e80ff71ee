"""CLIP, and what a command asks for."""
