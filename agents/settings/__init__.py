"""What can be set about the agents and their training, and the presets. This needs no torch."""
