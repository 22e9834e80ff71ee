"""Measuring generated motion."""
