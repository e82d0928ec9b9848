"""Draw targets and distractors from one split's photographs."""

import numpy as np


class Shelf:
    """Photographs laid end to end by class, so that "any other class" is two ranges."""

    def __init__(self, photos: dict[int, np.ndarray]) -> None:
        self.classes = np.array(list(photos), dtype=np.int64)
        self.sizes = np.array([len(ids) for ids in photos.values()], dtype=np.int64)
        self.photos = np.concatenate([np.empty(0, dtype=np.int64), *photos.values()])
        self._starts = self.sizes.cumsum() - self.sizes

    def draw(
        self, rng: np.random.Generator, count: int, targets: int, distractors: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`count` classes, each with different photographs of it and of the other classes."""
        picked = rng.integers(len(self.classes), size=count)
        starts, sizes = self._starts[picked, None], self.sizes[picked]
        inside = starts + _distinct(rng, sizes, targets)
        outside = _distinct(rng, len(self.photos) - sizes, distractors)
        outside += (outside >= starts) * sizes[:, None]
        return self.classes[picked], self.photos[inside], self.photos[outside]


def _distinct(rng: np.random.Generator, limits: np.ndarray, count: int) -> np.ndarray:
    """For each limit, `count` different numbers below it (Floyd's algorithm, on all at once)."""
    drawn = np.empty((len(limits), count), dtype=np.int64)
    for column in range(count):
        top = limits - count + column
        number = rng.integers(top + 1)
        taken = (drawn[:, :column] == number[:, None]).any(axis=1)
        drawn[:, column] = np.where(taken, top, number)
    return rng.permuted(drawn, axis=1)
