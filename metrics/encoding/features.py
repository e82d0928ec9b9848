"""Features of messages, such as the symbol at a position, at a cost that follows the symbols.

A feature gives each distinct message a code, and 0 to one that lacks it. One long message brings
thousands of features that hardly any message has. Those list only the messages that have them,
and all that divide the messages alike are kept once.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .counting import count_pairs

_RARE_SHARE, _RARE_COUNT = 1 / 8, 4


class Rare(NamedTuple):
    messages: np.ndarray
    codes: np.ndarray


Feature = np.ndarray | Rare


class Features(NamedTuple):
    """Feature j divides the messages as `distinct[kinds[j]]` does."""

    distinct: list[Feature]
    kinds: np.ndarray


def collect(names: np.ndarray, messages: np.ndarray, codes: np.ndarray, size: int) -> Features:
    """From entries that give a feature's code for one of `size` messages, sorted by feature."""
    ends = np.cumsum(np.bincount(names)).tolist()
    distinct: list[Feature] = []
    kinds, known = [], dict[tuple[bytes, tuple[int, ...]], int]()
    for start, end in zip([0, *ends], ends, strict=False):
        having, said = messages[start:end], codes[start:end]
        if end - start > max(size * _RARE_SHARE, _RARE_COUNT):
            dense = np.zeros(size, np.min_scalar_type(said.max()))
            dense[having] = said
            kinds.append(len(distinct))
            distinct.append(dense)
        elif end > start:
            seen: dict[int, int] = {}
            renamed = tuple([seen.setdefault(code, len(seen) + 1) for code in said.tolist()])
            kinds.append(known.setdefault((having.tobytes(), renamed), len(distinct)))
            if kinds[-1] == len(distinct):
                distinct.append(Rare(having, np.array(renamed)))
    return Features(distinct, np.array(kinds, int))


class Crossing:
    """Rounds as weighted pairs of an item and a message, to count attributes against features.

    `codes[i, m]` is attribute i of item m, which is a distinct meaning or guess.
    """

    def __init__(
        self, codes: np.ndarray, item: np.ndarray, message: np.ndarray, weight: np.ndarray
    ) -> None:
        self.codes, self.item, self.message = codes, item, message
        self.weight = weight.astype(float)

    def by(self, feature: Feature) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each attribute: values, the feature's codes, and weights. Pairs may repeat."""
        if isinstance(feature, Rare):
            yield from self._by_rare(feature)
            return
        item, code, weight = self.item, feature[self.message], self.weight
        if 4 * self.codes.shape[1] < len(item):
            item, code, weight = count_pairs(item, code, weight)
        for values in self.codes:
            yield values[item], code, weight

    @cached_property
    def totals(self) -> list[np.ndarray]:
        """For each attribute, the weight of each value."""
        weights = np.bincount(self.item, self.weight, self.codes.shape[1])
        return [np.bincount(values, weights) for values in self.codes]

    @cached_property
    def _in_order(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.message, kind="stable")
        return order, self.message[order]

    def _by_rare(self, feature: Rare) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        order, messages = self._in_order
        first = np.searchsorted(messages, feature.messages)
        counts = np.searchsorted(messages, feature.messages, "right") - first
        pairs = order[spans(first, counts)]
        item, code, weight = self.item[pairs], np.repeat(feature.codes, counts), self.weight[pairs]
        for values, totals in zip(self.codes, self.totals, strict=True):
            # All other messages lack the feature, and have what is left of each value's weight.
            rest = totals - np.bincount(values[item], weight, len(totals))
            yield (
                np.concatenate([values[item], np.arange(len(rest))]),
                np.concatenate([code, np.zeros(len(rest), int)]),
                np.concatenate([weight, rest]),
            )


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges of these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts + lengths - np.cumsum(lengths), lengths)
