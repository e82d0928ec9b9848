"""Read one cell of a log: a label, or a sequence such as `1 2 3`, `[1, 2, 3]` or `1,2,3`."""

import math
import re
import unicodedata
from typing import Any

import pandas as pd

from ..errors import InputError
from .inputs import is_sequence

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")
_REAL = re.compile(r"[-+]?(?!0[0-9])([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Python's own spellings of a sequence reach files through str() and DataFrame.to_csv.
_BRACKETED = re.compile(r"(?:tensor\(|array\()?[\[(](.*?)[\])](?:, \w+=.*\)|\))?", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_TOKEN = re.compile(r"'([^']*)'|\"([^\"]*)\"|([^\s,;\[\]()]+)")
_SEPARATOR = re.compile(r"[\s,]+")
_PADDING = ("nan", "NaN", "None", "null")
# They come along when text is pasted or files are joined, and nobody can see them.
_INVISIBLE = re.compile("[\u200b\ufeff]")


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return not is_sequence(cell) and bool(pd.isna(cell))


def clean(cell: Any) -> str:
    """The cell's text. An accented letter is one character, however it was saved."""
    text = str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.strip()


def symbol(cell: Any) -> int | str:
    """A whole number as an int, however it is written; anything else (`007`, `NA`) as text."""
    text = clean(cell)
    whole = _WHOLE.fullmatch(text)
    return int(whole[1]) if whole else text


def value(cell: Any, decimal: str = ".") -> int | float | str:
    """As `symbol`, and a real number as a float. `decimal` is the mark before its fraction."""
    if decimal == "," and isinstance(cell, str):
        if "." in cell and _REAL.fullmatch(clean(cell).replace(".", "").replace(",", ".")):
            raise InputError(f"has {cell!r}, with a point; write numbers without one, as in 1234,5")
        if _REAL.fullmatch(pointed := clean(cell).replace(",", ".")):
            cell = pointed
    read = symbol(cell)
    # A float would round a long run of digits, and so merge codes that differ.
    if isinstance(read, int) or read.isdigit():
        return read
    if not _REAL.fullmatch(signed := read.replace("\N{MINUS SIGN}", "-")):
        return read
    if math.isinf(number := float(signed)):
        return read
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def label(cell: Any) -> str:
    """The text that names a concept or a group."""
    if is_sequence(cell):
        return " ".join(label(part) for part in cell)
    return "" if is_blank(cell) else str(symbol(cell))


def has_separators(text: str) -> bool:
    return bool(_SEPARATOR.search(text.strip())) or (text.startswith("[") and text.endswith("]"))


def is_bracketed(text: str) -> bool:
    return text.endswith(("]", ")")) and bool(_BRACKETED.fullmatch(text))


def split(cell: Any) -> list[Any]:
    """The parts of a cell that holds a sequence."""
    if is_sequence(cell):
        return [part for item in cell for part in (split(item) if is_sequence(item) else [item])]
    if is_blank(cell):
        return []
    text = str(cell).strip()
    if bracketed := _BRACKETED.fullmatch(text):
        if "..." in text:
            raise InputError("is shortened with '...'; save the whole sequence, as a list")
        inner = _NUMPY_SCALAR.sub(r"\1", bracketed[1])
        return [a or b or _unquoted(bare) for a, b, bare in _TOKEN.findall(inner)]
    if text.startswith("["):
        raise InputError("has no closing bracket; the row may be cut off, so mend or remove it")
    return [part for part in _SEPARATOR.split(text) if part]


def _unquoted(token: str) -> str | float:
    # NumPy prints the float 1.0 as "1."
    return float("nan") if token in _PADDING else token.removesuffix(".")
