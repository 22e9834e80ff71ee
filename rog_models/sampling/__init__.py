"""The noise schedule, the samplers and IDF guidance."""
