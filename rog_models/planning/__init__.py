"""The planning stage: from a step of a request to a `Segment`, with timed paths over the floor."""
