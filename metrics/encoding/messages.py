"""Messages in one form, whichever way they were padded, ended or spelled."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from . import parsing
from .counting import first_rows, row_codes
from .inputs import distinct_items, is_numeric, is_sequence, plain

NOTHING = 0
MAX_TABLE_CELLS = 400_000_000


@dataclass(frozen=True)
class Messages:
    """Row r says `table[index[r]]`, in which code k is `symbols[k - 1]` and NOTHING is padding."""

    table: np.ndarray
    lengths: np.ndarray
    symbols: list[Any]
    index: np.ndarray

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, index=self.index[rows])

    def positions(self) -> np.ndarray:
        """(position, distinct message) codes, as far as the longest message that is said."""
        return np.ascontiguousarray(self.table[:, : self.lengths[self.index].max()].T)

    def spelled(self, item: int) -> list[Any]:
        return [self.symbols[code - 1] for code in self.table[item, : self.lengths[item]]]


def encode_messages(messages: Any, eos: Any = None, name: str = "messages") -> Messages:
    """Encode messages, dropping the first `eos` (or NaN padding) and all that follows it."""
    messages = plain(messages)
    if is_numeric(messages) and messages.ndim == 3:
        messages = messages.argmax(axis=-1)  # one-hot symbols, relaxed or not
    items, index = distinct_items(messages, name)
    flat, lengths = _flatten(items)
    if len(lengths) * lengths.max() > MAX_TABLE_CELLS:
        raise InputError(
            f"{len(lengths):,} distinct {name} of up to {lengths.max():,} symbols pass the limit "
            f"of {MAX_TABLE_CELLS:,} symbols; score fewer rows or remove the longest"
        )
    try:
        codes, found = pd.factorize(flat)
    except TypeError:
        raise InputError(f"{name} hold nested lists; give each as one list of symbols") from None
    symbols = found.tolist()
    table = np.zeros((len(lengths), lengths.max()), np.int32)
    table[np.arange(table.shape[1]) < lengths[:, None]] = codes + 1
    if eos is None and codes.min(initial=0) >= 0 and is_numeric(items):
        return Messages(table, lengths, symbols, index)

    # Compared as text would be, so that eos=0 also ends the string "130".
    ends = [False] * len(symbols) if eos is None else _equal_to(symbols, eos)
    ended = np.logical_or.accumulate(np.array([True, *ends])[table], axis=1)
    table[ended] = NOTHING
    lengths = table.shape[1] - ended.sum(axis=1)
    merged = row_codes(table)
    kept = first_rows(merged)
    return Messages(table[kept, : lengths.max()], lengths[kept], symbols, merged[index])


def _equal_to(symbols: list[Any], eos: Any) -> list[bool]:
    end = parsing.symbol(plain(eos))
    return [parsing.symbol(symbol) == end for symbol in symbols]


def _flatten(items: Any) -> tuple[np.ndarray, np.ndarray]:
    """All symbols end to end, and the length of each message."""
    if is_numeric(items):
        return items.ravel(), np.full(len(items), items[0].size)
    if all(is_numeric(item) for item in items):
        arrays = [item.argmax(axis=1) if item.ndim == 2 else item for item in items]
        return np.concatenate(arrays, axis=None), np.array([array.size for array in arrays])
    as_words = any(isinstance(item, str) and parsing.has_separators(item) for item in items)
    sequences = [_symbols_of(item, as_words) for item in items]
    flat = np.fromiter(chain.from_iterable(sequences), dtype=object)
    return flat, np.array([len(sequence) for sequence in sequences])


def _symbols_of(item: Any, as_words: bool) -> Any:
    if isinstance(item, str):
        return parsing.split(item) if as_words else item.strip()
    return item if is_sequence(item) else [item]
