"""The solving stage: an inverse kinematics solver, and the contact solve that cleans a sampled motion with it."""
