"""The `rog` command, file exports and the web viewer."""
