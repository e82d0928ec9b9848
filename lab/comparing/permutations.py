"""Test several scores at once, by dealing the runs to the two sides anew.

Scores over seeds are often skewed or split in two, as when some runs fail. Welch's test then misses
its level, most of all with few runs on one side. A permutation test keeps it for any distribution.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

DEALS = 20_000
_DEALS_AT_ONCE = 500
_ROUNDING, _NOTHING = 5e-8, 1e-12  # Relative, about single precision's; and absolute.
_TIE = 1 - 1e-6


class PValues(NamedTuple):
    alone: np.ndarray
    adjusted: np.ndarray
    """For the number of scores, by Westfall and Young's step-down over the largest statistic."""


def p_values(first: np.ndarray, second: np.ndarray) -> PValues:
    """Two-sided, for arrays with a row a run and a column a score. NaN is a missing score."""
    values = np.vstack([first, second])
    known = ~np.isnan(values)
    values = levelled(np.where(known, values, 0.0))
    values = (values - values.sum(axis=0) / known.sum(axis=0).clip(1)) * known
    values /= np.abs(values).max(axis=0).clip(1e-9)
    as_given = np.arange(len(values)) < len(first)
    (observed,) = _welch(as_given[None], values, known)
    rising = np.argsort(observed)
    alone, adjusted, total = np.zeros(len(observed)), np.zeros(len(observed)), 0
    for sides in _deals(as_given):
        dealt = _welch(sides, values, known)
        alone += (dealt >= _TIE * observed).sum(axis=0)
        largest = np.maximum.accumulate(dealt[:, rising], axis=1)
        adjusted[rising] += (largest >= _TIE * observed[rising]).sum(axis=0)
        total += len(sides)
    adjusted[rising[::-1]] = np.maximum.accumulate(adjusted[rising[::-1]])
    return PValues(alone / total, adjusted / total)


def levelled(values: np.ndarray) -> np.ndarray:
    """With the values of each column that differ only by rounding error made equal."""
    order = np.argsort(values, axis=0)
    rising = np.take_along_axis(values, order, axis=0).astype(float)
    for row in range(1, len(rising)):
        is_close = np.isclose(rising[row], rising[row - 1], _ROUNDING, _NOTHING)
        # Counts are exact, however large.
        are_whole = (rising[row - 1 : row + 1] % 1 == 0).all(axis=0)
        rising[row] = np.where(is_close & ~are_whole, rising[row - 1], rising[row])
    return np.take_along_axis(rising, np.argsort(order, axis=0), axis=0)


def smallest_p(first: int, second: int) -> float:
    """With so many runs on each side. Equal sides can also be swapped whole."""
    return max((1 + (first == second)) / math.comb(first + second, first), 1 / (DEALS + 1))


def _deals(as_given: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of the first side: every one there is, or else the given one and a random sample."""
    count, size = len(as_given), int(as_given.sum())
    if math.comb(count, size) <= DEALS:
        sides = _every_deal(count, size)
        yield from np.array_split(sides, math.ceil(len(sides) / _DEALS_AT_ONCE))
        return
    yield as_given[None]
    rng = np.random.default_rng(0)
    for _ in range(DEALS // _DEALS_AT_ONCE):
        yield rng.permuted(np.tile(as_given, (_DEALS_AT_ONCE, 1)), axis=1)


@lru_cache(maxsize=4)
def _every_deal(count: int, size: int) -> np.ndarray:
    places = np.array(list(combinations(range(count), size)))
    sides = np.zeros((len(places), count), bool)
    np.put_along_axis(sides, places, True, axis=1)
    return sides


def _welch(sides: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The size of Welch's t for each deal and score; 0 where a side has under two values."""
    columns = np.hstack([known, values, values**2])
    first = sides.astype(float) @ columns
    count, total, squares = np.split(np.stack([first, columns.sum(axis=0) - first]), 3, axis=2)
    mean = total / count.clip(1)
    spread = (squares / count.clip(1) - mean**2).clip(0) / (count - 1).clip(1)
    gap = np.abs(mean[0] - mean[1])
    size = gap / np.sqrt(spread.sum(axis=0).clip(1e-12))
    return np.where((count.min(axis=0) > 1) & (gap > 1e-6), size, 0.0)
