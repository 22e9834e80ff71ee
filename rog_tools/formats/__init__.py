"""One writer for each kind of file. Each converts to its own axes and units."""
