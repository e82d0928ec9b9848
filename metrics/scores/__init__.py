"""The arithmetic of each score."""
