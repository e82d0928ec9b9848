"""Messages in one form, whichever way they were padded, ended or spelled."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import layouts, parsing
from .counting import count_pairs, first_rows, sequence_codes
from .features import Features, collect, spans
from .inputs import distinct_items, is_numeric, plain

NOTHING = 0
MAX_TABLE_CELLS = 400_000_000


@dataclass(init=False)
class Messages:
    """Row r says distinct message `index[r]`. Code k stands for `symbols[k - 1]`.

    `flat` has the distinct messages' codes end to end, so one long message costs only its own
    length. `table` may be given so, or with a row for each message, padded with NOTHING.
    """

    lengths: np.ndarray
    symbols: list[Any]
    index: np.ndarray

    def __init__(
        self, table: np.ndarray, lengths: np.ndarray, symbols: list[Any], index: np.ndarray
    ) -> None:
        self.flat = table if table.ndim == 1 else table[table != NOTHING]
        self.lengths, self.symbols, self.index = lengths, symbols, index

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: np.ndarray) -> "Messages":
        taken = Messages(self.flat, self.lengths, self.symbols, self.index[rows])
        taken.starts = self.starts
        return taken

    def compact(self) -> "Messages":
        """Without the distinct messages that no row says."""
        said = self.counts > 0
        if said.all():
            return self
        flat = self.flat[spans(self.starts[said], self.lengths[said])]
        return Messages(flat, self.lengths[said], self.symbols, (said.cumsum() - 1)[self.index])

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows say each distinct message."""
        return np.bincount(self.index, minlength=len(self.lengths))

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def are_real_valued(self) -> bool:
        """Whether they are vectors of numbers with fractions, and not symbols."""
        values = [parsing.value(symbol) for symbol in self.symbols[:100]]
        kinds = set(map(type, values))
        return float in kinds and str not in kinds and not np.ptp(self.lengths)

    def owners(self) -> np.ndarray:
        """The distinct message of each entry of `flat`."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def places(self) -> np.ndarray:
        """The position in its message of each entry of `flat`."""
        return np.arange(len(self.flat)) - np.repeat(self.starts, self.lengths)

    @cached_property
    def table(self) -> np.ndarray:
        """A row for each distinct message, padded to the longest."""
        count, longest = len(self.lengths), self.lengths.max()
        if count * longest > MAX_TABLE_CELLS:
            raise InputError(
                f"{count:,} distinct messages of up to {longest:,} symbols pass the limit "
                f"of {MAX_TABLE_CELLS:,} symbols; score fewer rows or remove the longest"
            )
        table = np.zeros((count, longest), np.int32)
        table[np.arange(longest) < self.lengths[:, None]] = self.flat
        return table

    def positions(self) -> np.ndarray:
        """(position, distinct message) codes, as far as the longest message that is said."""
        return np.ascontiguousarray(self.table[:, : self.lengths[self.index].max()].T)

    @cached_property
    def by_position(self) -> Features:
        """The symbol at each position."""
        count, longest = len(self.lengths), self.lengths.max()
        if count * longest == len(self.flat) and longest <= 64:
            columns = np.ascontiguousarray(self.flat.reshape(count, longest).T)
            return Features(list(columns), np.arange(longest))
        places = self.places().astype(np.min_scalar_type(longest))  # narrow integers sort fast
        order = np.argsort(places, kind="stable")
        return collect(places[order], self.owners()[order], self.flat[order], count)

    @cached_property
    def by_symbol(self) -> Features:
        """The count of each symbol that is said."""
        if not len(self.flat):
            return Features([], np.zeros(0, int))
        return collect(*count_pairs(self.flat, self.owners()), len(self.lengths))

    def texts(self) -> np.ndarray:
        """Each distinct message with a character for each code. RapidFuzz is fastest on those."""
        joined = self.flat.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        bounds = pairwise([*self.starts.tolist(), len(joined)])
        return np.array([joined[start:end] for start, end in bounds], dtype=object)

    def spelled(self, item: int) -> list[Any]:
        codes = self.flat[self.starts[item] : self.starts[item] + self.lengths[item]]
        return [self.symbols[code - 1] for code in codes.tolist()]


def encode_messages(messages: Any, eos: Any = None, name: str = "messages") -> Messages:
    """Encode messages, dropping the first `eos` (or NaN padding) and all that follows it."""
    messages = plain(messages)
    if is_numeric(messages) and messages.ndim == 3:
        messages = messages.argmax(axis=-1)  # one-hot symbols, relaxed or not
    items, index = distinct_items(messages, name)
    flat, lengths = _flatten(items)
    try:
        codes, found = pd.factorize(flat, size_hint=1024)
    except TypeError:
        raise InputError(f"{name} hold nested lists; give each as one list of symbols") from None
    whole = Messages(np.add(codes, 1, dtype=np.int32), lengths, found.tolist(), index)
    if eos is None and codes.min(initial=0) >= 0 and is_numeric(items):
        return whole
    # Compared as text would be, so that eos=0 also ends the string "130".
    ends = [False] * len(found) if eos is None else _equal_to(whole.symbols, eos)
    return _ended(whole, np.array([True, *ends])[whole.flat])


def _ended(whole: Messages, is_end: np.ndarray) -> Messages:
    """Cut each message at its first end, and merge those that are then equal."""
    ends = np.append(np.flatnonzero(is_end), len(is_end))
    lengths = np.minimum(ends[np.searchsorted(ends, whole.starts)] - whole.starts, whole.lengths)
    merged = sequence_codes(whole.flat, whole.starts, lengths)
    kept = first_rows(merged)
    flat = whole.flat[spans(whole.starts[kept], lengths[kept])]
    return Messages(flat, lengths[kept], whole.symbols, merged[whole.index])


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
    sequences = layouts.symbols_of(items)
    flat = np.fromiter(chain.from_iterable(sequences), dtype=object)
    return flat, np.array([len(sequence) for sequence in sequences])
