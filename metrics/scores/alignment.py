"""Scores that line attribute values up with single symbols, wherever in a message they stand."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import linear_sum_assignment

from ..encoding.counting import count_pairs
from ..encoding.meanings import Meanings
from ..encoding.messages import Messages
from ..undefined import Undefined

MAX_VALUES = 4_000
MAX_CELLS = 20_000_000


class Word(NamedTuple):
    """A symbol, the attribute value that it is matched with, and how well the two agree."""

    symbol: Any
    attribute: int
    value: Any
    rounds: int
    """Those that have both."""
    precision: float
    """Of the rounds with the symbol, the share with the value."""
    recall: float
    """Of the rounds with the value, the share with the symbol."""


class _Language:
    """Sparse tables over the rounds. The values of all attributes are numbered in one run."""

    def __init__(self, meanings: Meanings, messages: Messages) -> None:
        self.messages = messages.compact()
        if not len(self.messages.flat):
            raise Undefined("every message is empty")
        present = meanings.present()
        codes = meanings.codes[:, present]
        sizes = codes.max(axis=1, initial=0).astype(np.int64) + 1
        numbers, count = _renumbered((codes.T + (np.cumsum(sizes) - sizes)).ravel())
        if count > MAX_VALUES:
            raise Undefined(
                f"the attributes take {count:,} values in all, and the score needs categories "
                f"(at most {MAX_VALUES:,}); bin real values first"
            )
        self.values = _rows_of(numbers, np.full(len(present), len(codes)), count)
        """(distinct meaning, value)"""
        meaning = _renumbered(meanings.index)[0]
        self.weights = np.bincount(meaning)
        meant, said, rounds = count_pairs(meaning, self.messages.index)
        self.usage = _rows_of(said, np.bincount(meant), len(self.messages.lengths), rounds)
        """(distinct meaning, distinct message)"""

    def holding(self, codes: np.ndarray) -> Any:
        """How often each distinct message holds each code, given a code for each symbol said."""
        numbers, count = _renumbered(codes)
        if (cells := count * self.values.shape[1]) > MAX_CELLS:
            raise Undefined(
                f"attribute values by symbols make a table of {cells:,} cells, and the limit is "
                f"{MAX_CELLS:,}; score fewer values or symbols"
            )
        return _rows_of(numbers, self.messages.lengths, count)

    def by_value(self, held: Any) -> np.ndarray:
        """The (value, code) totals over all rounds."""
        return (self.values.T @ (self.usage @ held)).toarray()


def symbol_context_independence(meanings: Meanings, messages: Messages) -> float:
    """The mean over values c of P(s | c) P(c | s), for the symbol s that c has most often."""
    language = _Language(meanings, messages)
    counts = language.by_value(language.holding(language.messages.flat))
    products = counts**2 / np.maximum(counts.sum(axis=1, keepdims=True), 1) / counts.sum(axis=0)
    # Ties go to the higher product, so that names and row order do not matter.
    commonest = counts == counts.max(axis=1, keepdims=True)
    return float((products * commonest).max(axis=1).mean())


def best_match(meanings: Meanings, messages: Messages) -> tuple[float, list[Word]]:
    """Concept best match (Carmeli et al., 2024), and the matching, by attribute and value."""
    language = _Language(meanings, messages)
    messages = language.messages
    held = language.holding(messages.flat)
    held.sum_duplicates()
    held.data[:] = 1  # A symbol that is said twice names its value once.
    shared = language.by_value(held)
    values, symbols = linear_sum_assignment(shared, maximize=True)
    possible = np.maximum(messages.lengths, len(meanings.codes)) @ messages.counts

    with_value, with_symbol = language.weights @ language.values, messages.counts @ held
    codes, names = np.flatnonzero(np.bincount(messages.flat)), _value_names(meanings)
    words = [
        Word(
            messages.symbols[codes[symbol] - 1],
            names[value][0],
            names[value][1],
            int(both),
            float(both / with_symbol[symbol]),
            float(both / with_value[value]),
        )
        for value, symbol, both in zip(values, symbols, shared[values, symbols], strict=True)
        if both
    ]
    return float(shared[values, symbols].sum() / possible), words


def reconstruction_error(meanings: Meanings, messages: Messages) -> float:
    """The squared error a round of the best fit of one-hot messages by a vector for each value.

    With X the rounds' values and Y their messages, it is |Y|^2 - tr(Y'X (X'X)^+ X'Y).
    """
    meanings.attributes_to_compare()
    language = _Language(meanings, messages)
    messages, values = language.messages, language.values
    held = language.holding(messages.places() * (len(messages.symbols) + 1) + messages.flat)
    gram = (values.T @ values.multiply(language.weights[:, None])).toarray()
    # Each attribute's values sum to 1, so X'X is singular. Pivoting picks a basis among them.
    scale = np.sqrt(gram.diagonal())
    factor, pivots, rank, _ = lapack.dpstrf(gram / np.outer(scale, scale), tol=1e-10, lower=1)
    if rank >= len(language.weights):
        raise Undefined("the meanings share too few values, so any language would fit exactly")
    totals = (language.by_value(held) / scale[:, None])[pivots[:rank] - 1]
    fitted = solve_triangular(factor[:rank, :rank], totals, lower=True)
    error = (messages.lengths @ messages.counts - np.sum(fitted**2)) / len(messages)
    return float(error) if error > 1e-9 else 0.0


def _value_names(meanings: Meanings) -> list[tuple[int, Any]]:
    present, names = meanings.present(), []
    for attribute, codes in enumerate(meanings.codes[:, present]):
        example = np.full(codes.max() + 1, -1)
        example[codes] = present
        values = meanings.values[example[example >= 0], attribute]
        names += [(attribute, value) for value in values.tolist()]
    return names


def _renumbered(codes: np.ndarray) -> tuple[np.ndarray, int]:
    """Codes with no gaps, in the same order, and how many there are."""
    if codes.max(initial=0) > 4 * len(codes) + 1024:
        seen, numbers = np.unique(codes, return_inverse=True)
        return numbers, len(seen)
    present = np.bincount(codes) > 0
    return (np.cumsum(present) - 1)[codes], int(present.sum())


def _rows_of(
    columns: np.ndarray, lengths: np.ndarray, width: int, weights: np.ndarray | None = None
) -> Any:
    entries = np.ones(len(columns)) if weights is None else weights.astype(float)
    ends = np.concatenate([[0], np.cumsum(lengths)])
    return sparse.csr_array((entries, columns, ends), shape=(len(lengths), width))
