"""The rows of a user's table as a world."""

from .game import TableGame

__all__ = ["TableGame"]
