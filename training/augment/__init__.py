"""Making many training examples of few clips, by re-solving each for other objects, bodies and ways."""
