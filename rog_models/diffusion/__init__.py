"""The sampling stage: the generator, the relation model, their inputs, the samplers and IDF guidance."""
