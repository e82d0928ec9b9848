"""The correlation of two distances over weighted pairs, pooled from parts."""

from typing import NamedTuple, Self

import numpy as np

from ..undefined import Undefined


class Moments(NamedTuple):
    """Of some weighted points (x, y): their weight, mean, and sums of products about the mean."""

    weight: float
    mean: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        require_finite(x, y)
        points, weight = np.stack([x, y]), float(weights.sum())
        # Measured from the first point, a constant has a variance of exactly zero.
        origin = points[:, 0].copy()
        points -= origin[:, None]
        centre = points @ weights / weight
        points -= centre[:, None]
        return cls(weight, origin + centre, (points * weights) @ points.T)


def pearson(parts: list[Moments]) -> float:
    if not parts:
        raise Undefined("every row has the same meaning")
    weights, means, products = map(np.array, zip(*parts, strict=True))
    pooled = products.sum(axis=0) + Moments.of(means[:, 0], means[:, 1], weights).products
    for side, variance in zip(("meanings", "messages"), pooled.diagonal(), strict=True):
        if variance == 0:
            raise Undefined(f"all pairs of {side} are the same distance apart")
    return float(np.clip(pooled[0, 1] / np.sqrt(pooled.diagonal().prod()), -1, 1))


def mean_ranks(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rank of each point, from codes that are in the order of the values."""
    ties = np.bincount(levels, weights)
    return (np.cumsum(ties) - ties / 2)[levels]


def require_finite(*distances: np.ndarray) -> None:
    if not all(np.isfinite(some).all() for some in distances):
        raise Undefined("a distance is not a finite number")
