"""Coloured shapes, and the 312 concepts over them."""

from .world import ShapeWorld, ShapeWorldGame

__all__ = ["ShapeWorld", "ShapeWorldGame"]
