"""A user's own rigged humanoid: measuring it for the generator, and putting the motion on its bones."""
