"""The surroundings: a world of named parts, its readers, and the free space in it."""
