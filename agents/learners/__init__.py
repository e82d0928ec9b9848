"""The ways to train a pair."""
