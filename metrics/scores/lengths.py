"""How long messages are, and whether common concepts get short ones (Chaabouni et al., 2019)."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..encoding.messages import Messages
from ..undefined import Undefined


class Lengths(NamedTuple):
    """For each concept: its number of rounds, and the mean length of its messages."""

    counts: np.ndarray
    means: np.ndarray

    @classmethod
    def of(cls, concepts: np.ndarray, messages: Messages) -> Self:
        counts = np.bincount(concepts)
        totals = np.bincount(concepts, messages.lengths[messages.index])
        return cls(counts[counts > 0], totals[counts > 0] / counts[counts > 0])

    def by_round(self) -> float:
        return float(np.average(self.means, weights=self.counts))

    def by_type(self) -> float:
        return float(self.means.mean())

    def against_frequency(self) -> float:
        """Spearman's correlation. Below 0 is Zipf's law of abbreviation."""
        if not np.ptp(self.counts):
            raise Undefined("all concepts are equally frequent")
        if not np.ptp(self.means):
            raise Undefined("all concepts have messages of the same length")
        return float(np.corrcoef(pd.Series(self.counts).rank(), pd.Series(self.means).rank())[0, 1])

    def shortest(self, symbols: int) -> float:
        """The mean length if each concept has its own message, the commonest the shortest.

        The empty message counts, since an end symbol alone can say it.
        """
        counts = np.sort(self.counts)[::-1]
        if symbols < 1 and len(counts) > 1:
            raise Undefined("every message is empty")
        if symbols <= 1:
            return float(np.average(np.arange(len(counts)), weights=counts))
        room = [1]  # for each length, the messages that are no longer
        while room[-1] < len(counts):
            room.append(room[-1] * symbols + 1)
        lengths = np.searchsorted(room, np.arange(len(counts)), "right")
        return float(np.average(lengths, weights=counts))


def symbols_used(messages: Messages) -> int:
    return int(np.count_nonzero(np.bincount(messages.compact().flat)))
