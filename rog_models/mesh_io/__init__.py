"""Mesh files as placed triangle meshes with their materials, units and up axis. `formats.read_file` is the way in."""
