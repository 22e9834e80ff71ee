"""Pictures of interactions, drawn without a GPU or a display."""
