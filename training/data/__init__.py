"""Reading captured clips."""
