"""Mantel's test (1967): whether two tables of distances agree more than a relabelling would."""

from typing import NamedTuple, Self

import numpy as np

from ..encoding.counting import count_pairs
from ..undefined import Undefined
from .correlation import require_finite
from .pair_counts import Side

MAX_DISTINCT_ROWS = 2_000
_CELLS_AT_ONCE = 2**16  # They stay in the cache.
_ROUNDING = 1e-12


class Mantel(NamedTuple):
    """The distances between meanings and between their messages, each less its mean."""

    meanings: np.ndarray
    messages: np.ndarray

    @classmethod
    def of(cls, meanings: Side, messages: Side) -> Self:
        """Where a meaning has several messages, two meanings get the mean over their rounds."""
        meant, said, rounds = count_pairs(meanings[1], messages[1])
        if len(rounds) > MAX_DISTINCT_ROWS:
            raise Undefined(
                f"Mantel's z takes up to {MAX_DISTINCT_ROWS:,} distinct rounds, not {len(rounds):,}"
            )
        items, starts = np.unique(meant, return_index=True)
        if len(items) < 3:
            raise Undefined("a correlation needs three or more meanings")
        shares = rounds / np.bincount(meant, rounds)[meant]
        between = messages[0].between(said) * np.outer(shares, shares)
        between = np.add.reduceat(np.add.reduceat(between, starts), starts, axis=1)
        return cls(_centred(meanings[0].between(items), "meanings"), _centred(between, "messages"))

    @property
    def correlation(self) -> float:
        return float((self.meanings * self.messages).sum())

    @property
    def z(self) -> float:
        return self.correlation / self._deviation()

    def z_after(self, orders: np.ndarray) -> np.ndarray:
        """For each column, z if the messages of meaning i were those of meaning `orders[i]`."""
        first, second = np.triu_indices(len(orders), 1)
        weights, table = 2 * self.messages[first, second], self.meanings.ravel()
        step = max(1, _CELLS_AT_ONCE // len(first))
        parts = (orders[:, at : at + step] for at in range(0, orders.shape[1], step))
        sums = [weights @ table.take((part * len(part))[first] + part[second]) for part in parts]
        return np.concatenate(sums) / self._deviation()

    def _deviation(self) -> float:
        """Of the correlation over all permutations, whose mean is 0.

        Two pairs of items share both, one or none of them, and each kind adds a term.
        """
        count = len(self.meanings)
        rows = np.array([(table.sum(axis=1) ** 2).sum() for table in self])
        variance = 2 + 4 * (rows - 1).prod() / (count - 2)
        if count > 3:
            variance += (2 - 4 * rows).prod() / ((count - 2) * (count - 3))
        if variance < _ROUNDING:
            raise Undefined("every permutation of the messages gives the same correlation")
        return float(np.sqrt(variance / (count * (count - 1))))


def _centred(table: np.ndarray, name: str) -> np.ndarray:
    """With a mean of 0 and a sum of squares of 1 off the diagonal, and 0 on it."""
    require_finite(table)
    apart = ~np.eye(len(table), dtype=bool)
    if np.ptp(table[apart]) <= _ROUNDING * np.abs(table).max():
        raise Undefined(f"all pairs of {name} are the same distance apart")
    centred = (table - table[apart].mean()) * apart
    return centred / np.linalg.norm(centred)
