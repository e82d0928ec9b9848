"""Random draws that NumPy cannot make for many rounds at once."""

from typing import Any

import numpy as np

GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)
_MOST_AT_ONCE = 1_000


def distinct_below(rng: np.random.Generator, limits: np.ndarray, count: int) -> np.ndarray:
    """For each limit, `count` different numbers below it (Floyd's algorithm, on all at once)."""
    if count > _MOST_AT_ONCE:  # Its time would grow with the square of `count`.
        return distinct_by_row(rng, limits, count)
    drawn = np.empty((len(limits), count), dtype=np.int64)
    for column in range(count):
        top = limits - count + column
        number = rng.integers(top + 1)
        taken = (drawn[:, :column] == number[:, None]).any(axis=1)
        drawn[:, column] = np.where(taken, top, number)
    return rng.permuted(drawn, axis=1)


def distinct_by_row(rng: np.random.Generator, limits: np.ndarray, count: int) -> np.ndarray:
    """The same, a limit at a time, which is quicker for a few long rows."""
    rows = [rng.choice(limit, count, replace=False) for limit in limits.tolist()]
    return np.array(rows, dtype=np.int64).reshape(len(limits), count)


def split_mix(bits: Any) -> Any:
    """SplitMix64's mixer: a counter that advances by `GOLDEN_STEP` gives random high bits."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
