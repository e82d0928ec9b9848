"""Coloured shapes, and the 312 concepts over them."""

from .world import ShapeWorld, ShapeWorldGame, ShapeWorldGameV1

__all__ = ["ShapeWorld", "ShapeWorldGame", "ShapeWorldGameV1"]
