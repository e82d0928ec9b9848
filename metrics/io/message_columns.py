"""Read the messages of an outside table, and say how they were taken."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..encoding.inputs import is_sequence
from ..encoding.layouts import CHARACTERS, Layout, symbol_layout
from ..errors import InputError
from .cells import Column, is_gap_mark, quoted, side_by_side, spelling_notes
from .meaning_columns import decimal_comma, gap_among_numbers
from .symbol_notes import symbol_notes

_NESTED = re.compile(r"\[\s*(?:\w+\()?\[")
_INNER_LIST = re.compile(r"\[[^\[\]]*\]")
_known_symbol = lru_cache(maxsize=10_000)(parsing.symbol)  # A log has few symbols, said often.


def read_messages(
    columns: list[Column], eos: Any, chars: bool, decimal: str | None
) -> tuple[list[list[Any]], dict[str, Any]]:
    """The messages, and the log's info on them: notes, and whether they are real-valued."""
    notes: list[str] = []
    messages = side_by_side([_symbols(column, chars, decimal, notes) for column in columns])
    if eos is not None:
        ends = {parsing.symbol(eos), parsing.label(eos)}
        ended = [list(takewhile(lambda symbol: symbol not in ends, said)) for said in messages]
        if ended == messages:
            notes.append(f"no message has the end symbol {quoted(eos)}; check --eos")
        messages = ended
    distinct = list(dict.fromkeys(map(tuple, messages)))
    if not chars and (numbers := _real_values(distinct)):
        notes.append(
            "the messages hold fractions, so they were read as real-valued vectors; if the "
            "points divide symbols, put spaces in their place"
        )
        vectors = [[numbers[symbol] for symbol in said] for said in messages]
        return vectors, {"notes": notes, "continuous_messages": True}
    if not chars and len(columns) == 1 and (word := _whole_word(columns[0], distinct)):
        notes.append(
            f"a message such as {quoted(word)} was read as a single symbol; pass --chars if its "
            "characters are the symbols"
        )
    symbols = tuple(symbol for said in distinct for symbol in said)
    if (word := gap_among_numbers(symbols)) is not None and (word,) not in distinct:
        notes.append(f"{quoted(word)} counts as a symbol, though all the others are numbers")
    notes += symbol_notes(distinct, eos is not None, chars)
    are_words = chars and all(isinstance(symbol, str) and len(symbol) == 1 for symbol in symbols)
    if chars and all(is_sequence(cell) for column in columns for cell in column.cells):
        notes.append("the messages are stored as lists of symbols, so --chars changes nothing")
    return messages, {"notes": notes} | ({"chars": True} if are_words else {})


def are_shares(vectors: np.ndarray) -> bool:
    """Whether the last axis holds one-hot vectors, relaxed or not."""
    sums = vectors.sum(axis=-1)
    return bool(vectors.shape[-1] > 1 and (vectors >= 0).all() and np.allclose(sums, 1, atol=1e-2))


def _symbols(column: Column, chars: bool, decimal: str | None, notes: list[str]) -> list[list[Any]]:
    texts, layout = column.texts(), symbol_layout(column.cells)
    if gap := next(filter(is_gap_mark, texts), None):
        notes.append(
            f"the message {quoted(gap)} counts as something said; if it marks a gap, leave those "
            f"rows out with --where '{column.name}!={gap}'"
        )
    notes += spelling_notes(text for text in texts if len(text) > 2 and not is_gap_mark(text))
    if any(map(_is_nested, column.cells)):
        if all(_hot_symbols(cell) is not None for cell in column.cells):
            notes.append("the messages are lists of one-hot vectors, each read as one symbol")
            return column.read(_hot_symbols)
        notes.append("the messages are nested lists, whose items were read in order as one list")
    if chars and not (texts and all(text.startswith("[") and text.endswith("]") for text in texts)):
        if layout.mark != CHARACTERS:
            notes.append("with --chars, the spaces or marks within a message count as symbols too")
        return column.read(_characters)
    if any(re.search(r"[\s;|]", text) for text in texts) and (cell := decimal_comma(texts)):
        if decimal == ",":
            return column.read(lambda cell: _said(re.sub("[;|]", " ", cell.replace(",", "."))))
        if decimal is None:
            notes.append(f"if the commas in {quoted(cell)} are decimal marks, pass --decimal ,")
    if layout.mark:
        notes.append(f"the messages were divided into symbols at {layout.mark!r}")
    return column.read(lambda cell: _said(cell, layout.mark or None))


def _said(cell: Any, mark: str | None = None) -> list[Any]:
    parts = Layout(mark).parts(cell)
    if {str, int}.issuperset(map(type, parts)):
        return list(map(_known_symbol, parts))
    padding = [bool(pd.isna(part)) for part in parts]
    if padding != sorted(padding):
        raise InputError("has a missing value before its last symbol; mend it")
    return list(map(parsing.symbol, parts[: padding.count(False)]))


def _characters(cell: Any) -> list[Any]:
    return _said(cell) if is_sequence(cell) else list(parsing.label(cell))


def _is_nested(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_NESTED.search(cell))
    return is_sequence(cell) and len(cell) > 0 and is_sequence(cell[0])


def _hot_symbols(cell: Any) -> list[int] | None:
    """The symbols of a message that is written as one-hot vectors, or None."""
    try:
        rows = _INNER_LIST.findall(cell) if isinstance(cell, str) and "..." not in cell else cell
        vectors = np.array([parsing.split(row) for row in rows], dtype=float)
    except (TypeError, ValueError):
        return None
    if vectors.size == 0:
        return []
    return vectors.argmax(axis=1).tolist() if are_shares(vectors) else None


def _real_values(messages: list[tuple[Any, ...]]) -> dict[Any, float]:
    """Each symbol as a number, if all are numbers and some are not whole."""
    values = {symbol: parsing.value(symbol) for symbol in {s for said in messages for s in said}}
    if any(isinstance(value, str) for value in values.values()):
        return {}
    numbers = {symbol: float(value) for symbol, value in values.items()}
    return {} if all(number.is_integer() for number in numbers.values()) else numbers


def _whole_word(column: Column, messages: list[tuple[Any, ...]]) -> str | None:
    """A message of several characters, if messages are mostly words with nothing between them."""
    texts = [text for text in column.texts() if not parsing.has_separators(text)]
    if max(map(len, messages)) > 1:  # A few words may have a space, but numbers are then symbols.
        texts = [text for text in texts if isinstance(parsing.value(text), str)]
        if 2 * len(texts) <= len(messages) or symbol_layout(column.cells).mark:
            return None
    return next((text for text in texts if len(parsing.label(text)) > 1), None)
