"""The ways to train a list of seeds."""
