"""From a scene to timed ways over the floor, which the generator is given as conditions."""
