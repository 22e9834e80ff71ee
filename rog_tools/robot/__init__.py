"""A humanoid robot does what the person did. It needs the `robot` extra; docs/robots.md is the manual."""
