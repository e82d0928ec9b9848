"""Train a grid of settings by seeds into one table."""
