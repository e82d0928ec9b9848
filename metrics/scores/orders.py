"""Seeded permutations. A draw is the same whether it is taken alone or among many."""

from functools import lru_cache

import numpy as np

_BLOCK_CELLS, _MOST_IN_A_BLOCK = 2**15, 256


def orders(size: int, seed: int, draws: range) -> np.ndarray:
    """A column for each draw, with the numbers below `size` in that draw's order."""
    # Starting a generator takes longer than a small permutation, so those come in blocks.
    block = int(np.clip(_BLOCK_CELLS // max(size, 1), 1, _MOST_IN_A_BLOCK))
    first, last = draws.start // block, (draws.stop - 1) // block
    make = _block.__wrapped__ if block == 1 else _block
    joined = np.hstack([make(size, seed, number, block) for number in range(first, last + 1)])
    return joined[:, draws.start - first * block :][:, : len(draws)]


@lru_cache(maxsize=128)
def _block(size: int, seed: int, number: int, draws: int) -> np.ndarray:
    rows = np.tile(np.arange(size), (draws, 1))
    return np.ascontiguousarray(np.random.default_rng([seed, number]).permuted(rows, axis=1).T)
