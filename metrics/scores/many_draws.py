"""The main scores of a small log under many permutations at once.

An experiment with people has few rounds and wants thousands of draws, whose cost one by one is
all overhead. Here dense tables have the draws as their last axis. Each function gives what
`Rounds.drawn` would, and tests hold the two together.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..encoding.counting import count_pairs, count_table
from ..encoding.features import Features, Rare
from ..encoding.meanings import encode_meanings
from . import disentanglement, information, mis_estimators
from .correlation import mean_ranks
from .orders import orders
from .pair_counts import ALIKE, APART, ITSELF
from .rounds import Rounds
from .topography import PAIRS

MOST_ROUNDS, MOST_MEANINGS, MOST_SYMBOLS = 1_000, 200, 20_000
_MOST_CELLS_A_DRAW, _MOST_CELLS_A_DEALING, _CELLS_AT_ONCE = 100_000, 4_000, 400_000


def draws_at_once(rounds: Rounds) -> int:
    """How many draws these rounds can take together. 0 if their tables would be too large."""
    log, rows = rounds.log, rounds.rows
    if len(rows) > min(MOST_ROUNDS, log.rows_for_rho or MOST_ROUNDS) or log.size > 10**5:
        return 0
    messages = log.messages.take(rows).compact()
    count = len(np.unique(log.concepts[rows])) if log.has("concept") or log.has("meaning") else 1
    cells = max(count * len(messages.lengths), len(rows))
    if log.attributes is not None:
        count = len(np.unique(log.attributes.index[rows]))
        values = np.minimum(log.attributes.codes.max(axis=1, initial=0) + 1, count).sum()
        cells = max(cells, count**2 // 2, int(values) * min(len(messages.flat), 300))
    is_small = count <= MOST_MEANINGS and len(messages.flat) <= MOST_SYMBOLS
    return _CELLS_AT_ONCE // cells if is_small and cells <= _MOST_CELLS_A_DRAW else 0


def dealings_at_once(rounds: Rounds) -> int:
    """As `draws_at_once`, for MIS alone. Its tables count meanings, and not rounds."""
    log, rows = rounds.log, rounds.rows
    if log.attributes is None or log.size > 10**5:
        return 0
    messages, count = rounds.said(), len(np.unique(log.attributes.index[rows]))
    values = int(np.minimum(log.attributes.codes.max(axis=1, initial=0) + 1, count).sum())
    codes = min(len(messages.flat), int(messages.lengths.max()) * (len(messages.symbols) + 1))
    cells = values * max(count, codes, len(messages.lengths))
    return _CELLS_AT_ONCE // cells if 0 < cells <= _MOST_CELLS_A_DEALING else 0


@dataclass(frozen=True)
class Draws:
    rounds: Rounds
    numbers: range

    def orders(self, size: int) -> np.ndarray:
        return orders(size, self.rounds.log.seed, self.numbers)

    @cached_property
    def shuffled_rows(self) -> np.ndarray:
        return self.rounds.rows[self.orders(len(self.rounds.rows))]

    @cached_property
    def concepts_by_message(self) -> np.ndarray:
        """(concept, message, draw) counts, with the rows shuffled."""
        concepts, said = self.rounds.codes()
        concepts, count = np.unique(concepts, return_inverse=True)[1], len(self.numbers)
        shape = concepts.max() + 1, said.max() + 1, count
        keys = (concepts[self.orders(len(said))] * shape[1] + said[:, None]) * count
        return np.bincount((keys + np.arange(count)).ravel(), minlength=np.prod(shape)).reshape(
            shape
        )

    @cached_property
    def dealing(self) -> tuple[np.ndarray, np.ndarray]:
        """Each round's place among the meanings, and the meaning that each draw puts there."""
        present, places = np.unique(self.rounds.language()[0].index, return_inverse=True)
        return places, present[self.orders(len(present))]

    @cached_property
    def values(self) -> list[np.ndarray]:
        """For each attribute that varies, a one-hot (value, place, draw) table."""
        meanings = self.rounds.language()[0]
        return [_one_hot(meanings.codes[i][self.dealing[1]]) for i in meanings.varying()]

    def tables(self, features: Features) -> tuple[list[np.ndarray], np.ndarray]:
        """For each attribute, its values by all the features' codes; and where each one starts."""
        usage, starts = self.rounds.kept(
            ("usage", id(features)), lambda: _usage(self.rounds, self.dealing[0], features)
        )
        return [usage.T @ values for values in self.values], starts

    def informations(self, features: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """H(attribute), H(feature) and I(attribute; feature), each (attribute, feature, draw)."""
        tables, starts = self.tables(features)
        terms = information.entropy_terms(len(self.rounds.rows))

        def entropies(counts: np.ndarray) -> np.ndarray:
            return np.add.reduceat(terms.take(counts.astype(np.intp)).sum(axis=0), starts)

        width = (*starts, tables[0].shape[1])[1]
        whole = np.array([information.entropies(table[:, :width].sum(axis=1)) for table in tables])
        own = entropies(tables[0][..., :1].sum(axis=0, keepdims=True))
        joint = np.array(list(map(entropies, tables)))
        return whole[:, None], own, information.shared_entropy(whole[:, None], own, joint)

    @cached_property
    def by_position(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.informations(self.rounds.said().by_position)


def rho(draws: Draws, pairs: str) -> np.ndarray:
    rounds, is_ranked = draws.rounds, draws.rounds.log.correlation == "spearman"
    found = rounds.kept(("pairs", pairs), lambda: _pairs(rounds, PAIRS[pairs], is_ranked))
    size, count = len(found.codes), len(draws.numbers)
    dealt = draws.orders(size)
    keys = (found.codes * count).ravel().take((dealt * size)[found.first] + dealt[found.second])
    keys = (keys + np.arange(count)).ravel()
    weights, sums = (
        np.bincount(keys, each.repeat(count), len(found.levels) * count).reshape(-1, count)
        for each in (found.weights, found.sums)
    )
    x = np.cumsum(weights, axis=0) - weights / 2 if is_ranked else found.levels[:, None]
    x = x - (x * weights).sum(axis=0) / weights.sum(axis=0)
    return (x * sums).sum(axis=0) / np.sqrt((x**2 * weights).sum(axis=0) * found.squares)


def accuracy(draws: Draws) -> np.ndarray:
    rounds = draws.rounds.heard()
    guessed = Draws(rounds, draws.numbers).shuffled_rows
    return rounds.log.right(guessed, rounds.rows[:, None]).mean(axis=0)


def mean_length(draws: Draws) -> np.ndarray:
    counts, means = draws.rounds.lengths()
    return counts @ means[draws.orders(len(means))] / counts.sum()


def ami(draws: Draws) -> np.ndarray:
    terms = information.entropy_terms(len(draws.rounds.rows))
    joint = terms.take(draws.concepts_by_message).sum(axis=(0, 1))
    return information.adjusted(*draws.rounds.codes(), joint) + np.zeros(len(joint))


def conditional_entropy(draws: Draws) -> np.ndarray:
    counts, rounds = draws.concepts_by_message, len(draws.rounds.rows)
    terms, totals = information.entropy_terms(rounds), counts.sum(axis=1)
    return ((terms.take(counts).sum(axis=1) - terms[totals]) * rounds / totals).mean(axis=0)


def posdis(draws: Draws) -> np.ndarray:
    _, own, shared = draws.by_position
    return disentanglement.mean_gap(own[:, 0], shared, draws.rounds.said().by_position.kinds)


def bosdis(draws: Draws) -> np.ndarray:
    features = draws.rounds.said().by_symbol
    _, own, shared = draws.informations(features)
    return disentanglement.mean_gap(own[:, 0], shared, features.kinds)


def speaker_mis(draws: Draws) -> np.ndarray:
    whole, _, shared = draws.by_position
    return mis_estimators.similarities((shared / whole)[:, draws.rounds.said().by_position.kinds])


def mis(draws: Draws) -> np.ndarray:
    if (rounds := draws.rounds.heard()) is not draws.rounds:
        draws = Draws(rounds, draws.numbers)
    meanings, positions = rounds.language()[0], rounds.said().by_position
    guesses, named = rounds.log.guesses
    made, index = np.unique(guesses.index[rounds.rows], return_inverse=True)
    # A guess that names a meaning follows it, and any other stays.
    both = encode_meanings(np.vstack([meanings.values, guesses.values[made]], dtype=object))
    dealt = np.tile(np.arange(len(both.index))[:, None], len(draws.numbers))
    dealt[meanings.present()] = draws.dealing[1]
    own = len(meanings.values) + np.arange(len(made))
    guessed = both.index[dealt[np.where(named[made] < 0, own, named[made])]]
    usage = rounds.kept("guess usage", lambda: _usage(rounds, index, positions)[0])
    tables, starts = draws.tables(positions)
    matrix = []
    for attribute, saying in zip(meanings.varying(), tables, strict=True):
        hearing = (usage.T @ _one_hot(both.codes[attribute][guessed])).swapaxes(0, 1)
        sides = np.split(saying, starts[1:], axis=1), np.split(hearing, starts[1:])
        matrix.append(list(map(mis_estimators.shares_transmitted, *sides)))
    return mis_estimators.similarities(np.array(matrix)[:, positions.kinds])


def _one_hot(codes: np.ndarray) -> np.ndarray:
    return (codes == np.flatnonzero(np.bincount(codes.ravel()))[:, None, None]).astype(float)


def _usage(rounds: Rounds, items: np.ndarray, features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The rounds of each item with each code of each feature, and where each feature starts."""
    said, tables = rounds.said(), []
    for feature in features.distinct:
        if isinstance(feature, Rare):
            feature = np.bincount(feature.messages, feature.codes, len(said.lengths))
        codes = np.unique(feature[said.index], return_inverse=True)[1]
        shape = items.max() + 1, codes.max() + 1
        tables.append(count_table(items, codes, np.ones(len(codes)), shape))
    return np.hstack(tables), np.cumsum([0, *(table.shape[1] for table in tables[:-1])])


class _Pairs(NamedTuple):
    """Meanings `first[k]` and `second[k]` have `weights[k]` pairs of rounds between them."""

    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray
    sums: np.ndarray
    """Of those pairs' message distances, less the mean of all."""
    squares: float
    levels: np.ndarray
    codes: np.ndarray
    """Meanings i and j are `levels[codes[i, j]]` apart."""


def _pairs(rounds: Rounds, last_kind: int, is_ranked: bool) -> _Pairs:
    log = rounds.log
    (meaning_distance, items), (message_distance, messages) = log.meaning_side, log.message_side
    present, places = np.unique(items[rounds.rows], return_inverse=True)
    meant, said, repeats = count_pairs(places, messages[rounds.rows])
    # Pairs in both orders, in which a round meets itself once.
    kinds = np.where(meant[:, None] == meant, ALIKE, APART)
    pairs = (np.outer(repeats, repeats) - np.diag(repeats) * (last_kind < ITSELF)) * (
        kinds <= last_kind
    )
    y = message_distance.between(said)
    if is_ranked:
        y = mean_ranks(np.unique(y, return_inverse=True)[1].ravel(), pairs.ravel()).reshape(y.shape)
    y = y - np.average(y, weights=pairs)
    keys = np.minimum.outer(meant, meant).ravel(), np.maximum.outer(meant, meant).ravel()
    shape = len(present), len(present)
    weights, sums = (count_table(*keys, each.ravel(), shape) for each in (pairs, pairs * y))
    used = np.nonzero(weights)
    levels, codes = np.unique(meaning_distance.between(present), return_inverse=True)
    squares = (pairs * y**2).sum()
    return _Pairs(
        used[0], used[1], weights[used], sums[used], squares, levels, codes.reshape(shape)
    )
