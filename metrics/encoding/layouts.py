"""How the cells of a column divide into attributes or symbols.

One cell cannot show whether `12` is a number or two attributes, so the whole column decides.
Files and the arguments of the score functions are both read by these rules.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import parsing
from .inputs import is_sequence
from .writing import characters

CHARACTERS = ""
WHOLE = "none"

_LIST_MARKS = (";", "|")
_PUNCTUATION = re.compile(r"(?:[^\w\s]|_)+")
_PHRASE = re.compile(r"[^\W\d]\s+\w|\w\s+[^\W\d]")
_DOTTED = re.compile(r"[0-9]+(\.[0-9]+)*")
_PARENTHESES = str.maketrans("()", "  ")
_JOINED_SYMBOLS = {
    mark: re.compile(rf"{token}(\s*{re.escape(mark)}\s*{token})*{re.escape(mark)}?")
    for marks, token in ((_LIST_MARKS, r"[\w.+<>/-]+"), ("-_/:", "[0-9]+"))
    for mark in marks
}


@dataclass(frozen=True)
class Layout:
    """`mark` stands between the parts of a cell. None means spaces and commas, or a list."""

    mark: str | None = None
    decimal: str = "."

    def parts(self, cell: Any) -> list[Any]:
        if not isinstance(cell, str) and self.mark == CHARACTERS and not is_sequence(cell):
            cell = parsing.label(cell)
        if not isinstance(cell, str) or not (text := parsing.clean(cell)):
            return parsing.split(cell) if is_sequence(cell) or parsing.is_blank(cell) else [cell]
        if self.mark == WHOLE:
            return [text]
        if self.mark == CHARACTERS:
            return list(text)
        if self.mark is None and (self.decimal == "." or ", " in text):
            return parsing.split(text)
        if text.startswith(("[", "(")) and text.endswith(("]", ")")):
            text = text[1:-1]
        if self.mark is None or self.mark == " ":
            return text.split()
        return text.removesuffix(self.mark).split(self.mark)

    def values(self, cell: Any) -> list[Any]:
        """The attributes in a cell. A missing one stays as it is."""
        if self.mark is None and isinstance(cell, str) and not parsing.is_bracketed(cell.strip()):
            cell = cell.translate(_PARENTHESES)  # a formula, such as and(red, star)
        return [
            part if parsing.is_blank(part) else parsing.value(part, self.decimal)
            for part in self.parts(cell)
        ]


def attribute_layout(cells: Sequence[Any], decimal: str = ".", digits: bool = True) -> Layout:
    """The layout of meanings: `0 1`, `[0, 1]`, `cat;tan` or, with `digits`, `01`."""
    if not all(isinstance(cell, str) for cell in cells):
        return Layout(None, decimal)
    texts = [text for cell in cells if (text := parsing.clean(cell))]
    if all(text.isdecimal() for text in texts):
        widths = {len(text) for text in texts}
        is_padded = any(text.startswith("0") for text in texts)
        is_even = len(widths) == 1 and widths != {1}
        coded = is_even and (is_padded or (digits and _are_digit_codes(texts)))
        return Layout(CHARACTERS if coded else None, decimal)
    if any(text.startswith("[") or parsing.is_bracketed(text) for text in texts):
        return Layout(None, decimal)
    for mark in _LIST_MARKS:
        if 2 * sum(mark in text for text in texts) >= len(texts):
            return Layout(mark, decimal)
    if _are_phrases(texts):
        return Layout(",", decimal)
    return Layout(_joining_mark(texts, decimal), decimal)


def are_codes(values: set[int]) -> bool:
    """The values of an attribute are numbered from 0 or 1, though a sample may miss a few."""
    return len(values) >= 0.6 * (max(values) + 1 - min(*values, 1))


def _are_digit_codes(texts: list[str]) -> bool:
    """Such as 11, 12, 21 and 22, and unlike the sizes 19, 35 and 48, or the items 10 to 29."""
    digits = [set(map(int, place)) for place in zip(*texts, strict=True)]
    varying = [values for values in digits if len(values) > 1]
    if len(varying) < 2 or not all(map(are_codes, varying)):
        return False
    return not (0 in digits[-1] and 9 in digits[-1])


def _are_phrases(texts: list[str]) -> bool:
    """As in "big cat, tan", where commas divide the attributes and spaces do not."""
    commas = {text.count(",") for text in texts}
    return len(commas) == 1 and commas != {0} and any(map(_PHRASE.search, texts))


def _joining_mark(texts: list[str], decimal: str) -> str | None:
    """The punctuation that divides every cell alike, where spaces and commas do not."""
    widths = {len(Layout(None, decimal).parts(text)) for text in texts}
    if len(widths) == 1 and widths != {1}:
        return None
    if not any(isinstance(parsing.value(text.replace(",", ".")), str) for text in texts):
        return None
    counts = {}
    # A run such as "_-" may be a mark and then a minus sign.
    runs = _PUNCTUATION.findall(texts[0])
    for mark in dict.fromkeys(mark for run in runs for mark in (run, run[0])):
        count = texts[0].count(mark)
        alike = (t.count(mark) == count and all(map(str.strip, t.split(mark))) for t in texts)
        if mark not in ",()" and all(alike):
            counts[mark] = count
    # In shape_1-colour_2, the rarer mark is the one between the attributes.
    return min(counts, key=counts.__getitem__, default=None)


def symbol_layout(cells: Sequence[Any]) -> Layout:
    """The layout of messages: `1 2`, `[1, 2]`, `1-2` or, if nothing divides them, characters."""
    texts = [text for cell in cells if isinstance(cell, str) and (text := parsing.clean(cell))]
    for mark, joined in _JOINED_SYMBOLS.items():
        if any(mark in text for text in texts) and all(map(joined.fullmatch, texts)):
            return Layout(mark)
    if any(text.count(".") > 1 for text in texts) and all(map(_DOTTED.fullmatch, texts)):
        return Layout(".")
    return Layout(None if any(map(parsing.has_separators, texts)) else CHARACTERS)


def attributes(cells: Sequence[Any], magnitudes: bool = False) -> list[list[Any]]:
    """The attributes of each meaning. With `magnitudes`, `12` is a number and not a code."""
    return list(map(attribute_layout(cells, digits=not magnitudes).values, cells))


def symbols_of(cells: Sequence[Any]) -> list[Any]:
    """The symbols of each message. Text gives symbols that are text, each in one spelling."""
    layout = symbol_layout(cells)

    def read(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell if is_sequence(cell) else [cell]
        if layout.mark == CHARACTERS:
            return characters(parsing.label(cell))
        return [parsing.label(part) for part in layout.parts(cell) if isinstance(part, str)]

    return list(map(read, cells))


def formulas(cells: Sequence[Any]) -> list[Any]:
    """Meanings as sequences, for edit distance. Meanings of one word each give their letters."""
    rows = attributes(cells) if all(isinstance(cell, str) for cell in cells) else symbols_of(cells)
    if all(len(row) == 1 for row in rows) and any(isinstance(row[0], str) for row in rows):
        return [list(str(row[0])) for row in rows]
    return [list(row) for row in rows]
