"""A user's own rigged humanoid: its proportions go to the generator, and the motion comes back onto its bones."""
