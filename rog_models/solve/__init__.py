"""The contact solve, which also re-solves clips for training."""
