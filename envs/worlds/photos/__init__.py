"""Photographs as objects, and their classes as concepts."""

from .world import PhotoGame, PhotoWorld

__all__ = ["PhotoGame", "PhotoWorld"]
