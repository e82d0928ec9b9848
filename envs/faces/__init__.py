"""Thin adapters from a game's rules to PettingZoo and Gymnasium."""
