"""The generator and the relation model."""
