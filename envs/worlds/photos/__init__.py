"""Photographs as objects, and their classes as concepts."""

from .world import PhotoGame, PhotoGameV1, PhotoWorld

__all__ = ["PhotoGame", "PhotoGameV1", "PhotoWorld"]
