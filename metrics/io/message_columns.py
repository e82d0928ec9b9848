"""Divide the messages of an outside table into symbols."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..encoding.inputs import is_sequence
from ..encoding.layouts import Layout, symbol_layout
from ..encoding.writing import MARKER, characters, words
from ..errors import InputError
from .cells import Cells, Column, side_by_side
from .decimals import decimal_mark
from .doubts import quoted
from .markers import without_markers
from .reading import Reading
from .symbol_doubts import doubt_cells, doubt_symbols

_NESTED = re.compile(r"\[\s*(?:\w+\()?\[")
_INNER_LIST = re.compile(r"\[[^\[\]]*\]")
_SPACED_NUMBERS = re.compile(r"\d[\s;|]+-?\d")
_NUMBERED = re.compile(r"(\D+)[0-9]+\W?")
_WHOLE_NUMBER = re.compile(r"-?[0-9]+(\.0+)?")
_PLAIN = Layout()
_known_symbol = lru_cache(maxsize=10_000)(parsing.symbol)  # A log has few symbols, said often.


def read_messages(columns: list[Column], reading: Reading) -> tuple[Cells, dict[str, Any]]:
    """The messages, and the log's info on them: whether they are words, or real-valued."""
    by_character = reading.chars
    if by_character is None:
        by_character = len(columns) == 1 and not reading.words and _are_words(columns[0], reading)
    messages = side_by_side([_symbols(column, by_character, reading) for column in columns])
    messages = without_markers(messages, reading)
    if reading.words:
        messages = messages.map(lambda said: words(" ".join(said)))
    symbols = list(dict.fromkeys(chain.from_iterable(messages.items)))
    if not (by_character or reading.words) and (numbers := _real_values(symbols)):
        reading.notes.append("the messages hold fractions, so they are real-valued vectors")
        return messages.map(lambda said: [numbers[s] for s in said]), {"continuous_messages": True}
    for column in columns:
        doubt_cells(column, messages, by_character, reading, is_alone=len(columns) == 1)
    if not reading.words:
        doubt_symbols(messages, symbols, by_character, reading)
    if reading.fold_case:
        messages = messages.map(lambda said: [reading.spelled(s) or s for s in said])
    is_written = by_character and any(column.texts for column in columns)
    return messages, {"chars": True} if is_written and str in set(map(type, symbols)) else {}


def are_shares(vectors: np.ndarray) -> bool:
    """Whether the last axis holds one-hot vectors, relaxed or not."""
    sums = vectors.sum(axis=-1)
    return bool(vectors.shape[-1] > 1 and (vectors >= 0).all() and np.allclose(sums, 1, atol=1e-2))


def _are_words(column: Column, reading: Reading) -> bool:
    """Whether the characters are the symbols, where no flag says."""
    texts = column.texts
    whole = [text for text in texts if not parsing.has_separators(text)]
    long = [text for text in whole if len(text) > 1]
    if not long or len(whole) <= len(texts) / 2 or symbol_layout(column.cells.items).mark:
        return False
    example = quoted(long[0])
    if len(whole) < len(texts):
        is_open = not _share_signs(texts, whole)
    elif all(map(_WHOLE_NUMBER.fullmatch, texts)) and not any(map(_has_a_leading_zero, long)):
        is_open = not _are_numbered_symbols(texts)
    elif _are_numbered_names(long) or not any(isinstance(parsing.value(t), str) for t in long):
        return False
    else:
        reading.notes.append(
            f"each character of a message such as {example} is a symbol; --no-chars keeps it whole"
        )
        return True
    if is_open and not reading.literal:
        raise InputError(
            f"a message such as {example} (column {column.name!r}) may be one symbol or several; "
            "pass --chars if each character is a symbol, --no-chars if it is not, or --words for "
            "natural language"
        )
    return False


def _has_a_leading_zero(text: str) -> bool:
    return text[0] == "0" and text[1].isdigit()


def _are_numbered_symbols(texts: list[str]) -> bool:
    """A vocabulary uses the numbers from about 0 on, and digits in a row leave most of them out."""
    numbers = {int(text.split(".")[0][:18]) for text in texts}
    return (min(numbers) < 10 and max(numbers) < max(3 * len(numbers), 10)) or min(numbers) < 0


def _are_numbered_names(texts: list[str]) -> bool:
    """Such as w1, w2 and w13."""
    stems = {found and found[1] for found in map(_NUMBERED.fullmatch, texts)}
    return len(stems) == 1 and None not in stems


def _share_signs(texts: list[str], whole: list[str]) -> bool:
    """Whether the messages of several signs are made of those that others have too."""
    signs = [set(parsing.split(text)) for text in texts if "..." not in text and text[0] != "["]
    users = Counter(chain.from_iterable(signs))
    shared = [any(users[sign] > 1 for sign in some) for some in signs if len(some) > 1]
    are_numbers = all(map(_WHOLE_NUMBER.fullmatch, whole))
    return are_numbers or 2 * sum(shared) >= max(len(shared), 0.4 * len(texts))


def _symbols(column: Column, by_character: bool, reading: Reading) -> Cells:
    texts, cells = column.texts, column.cells.items
    if reading.words:
        return column.read(lambda cell: _set_apart(parsing.label(cell)).split())
    if any(map(_is_nested, cells)):
        hot = all(_hot_symbols(cell) is not None for cell in cells)
        if hot:
            reading.notes.append("the messages are lists of one-hot vectors, each one symbol")
        return column.read(_hot_symbols if hot else _only_list)
    if by_character and not texts and any(map(is_sequence, cells)):
        reading.notes.append("the messages are stored as lists, so --chars changes nothing")
    if by_character and not (texts and all(t.startswith("[") and t.endswith("]") for t in texts)):
        if any(" " in text for text in texts):
            reading.notes.append("with --chars, a space within a message is a symbol too")
        return column.read(lambda cell: _characters(cell, reading))
    # Whole symbols may stand between commas, so only a second mark leaves any doubt.
    has_two_marks = any("," in text and _SPACED_NUMBERS.search(text) for text in texts)
    if has_two_marks and decimal_mark([column], reading, is_whole=False) == ",":
        return column.read(lambda cell: _said(re.sub("[;|]", " ", cell.replace(",", "."))))
    if mark := symbol_layout(cells).mark or None:
        reading.notes.append(f"the messages were divided into symbols at {mark!r}")
    layout = Layout(mark)
    if mark is None and any("<" in text and text[0] != "[" for text in texts):
        return column.read(lambda cell: _said(_set_apart(parsing.label(cell))))
    return column.read(lambda cell: _said(cell, layout))


def _set_apart(text: str) -> str:
    """A tokeniser may write no space around its markers."""
    return re.sub(MARKER, r" \g<0> ", text)


def _said(cell: Any, layout: Layout = _PLAIN) -> list[Any]:
    parts = layout.parts(cell)
    if {str, int}.issuperset(map(type, parts)):
        return list(map(_known_symbol, parts))
    padding = [bool(pd.isna(part)) for part in parts]
    if padding != sorted(padding):
        raise InputError("has a missing value before its last symbol; mend it")
    return list(map(parsing.symbol, parts[: padding.count(False)]))


def _characters(cell: Any, reading: Reading) -> list[Any]:
    return _said(cell) if is_sequence(cell) else characters(reading.spelled(parsing.label(cell)))


def _is_nested(cell: Any) -> bool:
    if isinstance(cell, str):
        return "[" in cell and bool(_NESTED.search(cell))
    return isinstance(cell, list | tuple | np.ndarray) and any(
        isinstance(part, list | tuple | np.ndarray) for part in cell
    )


def _inner_lists(cell: Any) -> Any:
    return _INNER_LIST.findall(cell) if isinstance(cell, str) and "..." not in cell else cell


def _hot_symbols(cell: Any) -> list[int] | None:
    """The symbols of a message that is written as one-hot vectors, or None."""
    try:
        vectors = np.array([parsing.split(row) for row in _inner_lists(cell)], dtype=float)
    except (TypeError, ValueError):
        return None
    if vectors.size == 0:
        return []
    return vectors.argmax(axis=1).tolist() if are_shares(vectors) else None


def _only_list(cell: Any) -> list[Any]:
    """A batch of one message, or a column of symbols, has brackets to spare."""
    if _is_nested(cell):
        lengths = [len(parsing.split(row)) for row in _inner_lists(cell)]
        if len(lengths) > 1 and max(lengths) > 1:
            raise InputError(
                "holds several lists; the layouts that are read are one list of symbols, a list of "
                'one-hot vectors, and in JSON an object such as {"meaning": ..., "message": ...}'
            )
    return _said(cell)


def _real_values(symbols: list[Any]) -> dict[Any, float]:
    """Each symbol as a number, if all are numbers and some are not whole."""
    numbers = {}
    for symbol in symbols:
        if isinstance(value := parsing.value(symbol), str):
            return {}
        numbers[symbol] = float(value)
    return {} if all(number.is_integer() for number in numbers.values()) else numbers
