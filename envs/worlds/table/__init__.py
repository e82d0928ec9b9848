"""The rows of a user's table as a world."""

from .game import TableGame
from .reconstruction import TableReconstruction

__all__ = ["TableGame", "TableReconstruction"]
