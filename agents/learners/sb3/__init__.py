"""Stable-Baselines3 models in either seat."""
