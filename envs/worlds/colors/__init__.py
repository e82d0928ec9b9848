"""The colour chips of the World Color Survey as a world."""

from .game import ColorGame

__all__ = ["ColorGame"]
