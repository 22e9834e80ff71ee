"""The parts of the generator node."""
