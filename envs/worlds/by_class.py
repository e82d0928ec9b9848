"""Draw targets and distractors from a fixed set of objects that fall into classes."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from ..sampling import distinct_below
from ..world import Hand

Drawn = tuple[np.ndarray, np.ndarray, np.ndarray]


class Shelf:
    """Objects laid end to end by class, so that "any other class" is two ranges."""

    def __init__(self, photos: dict[int, np.ndarray]) -> None:
        self.classes = np.array(list(photos), dtype=np.int64)
        self.sizes = np.array([len(ids) for ids in photos.values()], dtype=np.int64)
        self.objects = np.concatenate([np.empty(0, dtype=np.int64), *photos.values()])
        self.starts = self.sizes.cumsum() - self.sizes

    @classmethod
    def of(cls, objects: np.ndarray, classes: np.ndarray) -> Self:
        """From each object's class. Within a class the objects keep their order."""
        shelf = cls({})
        shelf.objects = objects[np.argsort(classes, kind="stable")]
        shelf.classes, shelf.sizes = np.unique(classes, return_counts=True)
        shelf.starts = shelf.sizes.cumsum() - shelf.sizes
        return shelf

    @property
    def photos(self) -> np.ndarray:
        return self.objects

    def draw(self, rng: np.random.Generator, count: int, targets: int, distractors: int) -> Drawn:
        """`count` classes, each with different objects of it and of the other classes."""
        picked = rng.integers(len(self.classes), size=count)
        inside = self.starts[picked, None] + distinct_below(rng, self.sizes[picked], targets)
        return self.classes[picked], self.objects[inside], self._others(rng, picked, distractors)

    def draw_about(self, rng: np.random.Generator, places: np.ndarray, distractors: int) -> Drawn:
        """As `draw`, with the object at each of `places` as the one target."""
        picked = np.searchsorted(self.starts, places, side="right") - 1
        others = self._others(rng, picked, distractors)
        return self.classes[picked], self.objects[places, None], others

    def _others(self, rng: np.random.Generator, picked: np.ndarray, count: int) -> np.ndarray:
        sizes = self.sizes[picked]
        outside = distinct_below(rng, len(self.objects) - sizes, count)
        return self.objects[outside + (outside >= self.starts[picked, None]) * sizes[:, None]]


def draw_in_turns(
    rng: np.random.Generator,
    shelves: Mapping[int, Shelf],
    count: int,
    targets: int,
    distractors: int,
) -> Hand:
    """Equally many rounds from each shelf. A shelf's key is the group of its rounds."""
    turns = even_turns(rng, count, len(shelves))
    hand = Hand(
        np.empty(count, dtype=np.int64),
        np.array(list(shelves))[turns],
        np.empty((count, targets), dtype=np.int64),
        np.empty((count, distractors), dtype=np.int64),
    )
    for turn, shelf in enumerate(shelves.values()):
        rows = np.flatnonzero(turns == turn)
        drawn = shelf.draw(rng, len(rows), targets, distractors)
        hand.concept[rows], hand.targets[rows], hand.distractors[rows] = drawn
    return hand


def even_turns(rng: np.random.Generator, count: int, kinds: int) -> np.ndarray:
    """`count` numbers below `kinds`, equally many of each, in a random order."""
    return (rng.permutation(count) + rng.integers(kinds)) % kinds
