"""A module for each sub-command of `emcom`."""
