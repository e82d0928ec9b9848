"""Cells that may not mean what they say. Logs and tables refuse them by the same rules."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

from ..encoding.parsing import clean

OR_LITERAL = "or pass --literal if the file means what it says"

# As R, pandas, databases and spreadsheets write a gap. In other letter cases they may be words.
_GAP_MARKS = {
    *("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>"),
    *("#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!"),
}
NO_VALUE = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "--", ".")
"""In any letter case. These may be words too, so they are gaps only where no word would fit."""
_NUMBER = r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,]*([eE][-+]?\d+)?"
_NUMERAL = re.compile(rf"\s*{_NUMBER}\s*")
_UNIT = re.compile(rf"[<>~≈]?\s?(?P<number>{_NUMBER})\s?(?P<unit>[^\d\s]\D{{0,11}}\d?)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ORDINAL = r"\d\d?(st|nd|rd|th)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d{4}-(0\d|1[0-2])"
    r"|\d\d?/\d{4}"
    rf"|([a-z]{{3,9}},? )?({_ORDINAL}[-. ]*)?{_MONTH}[-, ]*({_ORDINAL},? )?\d\d(\d\d)?"
)
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?\s?([ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(rf"({_DAY})([t, ]+{_TIME})?|{_TIME}", re.IGNORECASE)
_USUAL_UNIT = re.compile(r"[kcm]?[gml]|m?s|min|h|lbs?|oz|in|ft|[kmg]b", re.IGNORECASE)
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")


def is_numeral(text: str) -> bool:
    return bool(_NUMERAL.fullmatch(text))


def is_gap_mark(text: Any) -> bool:
    return text in _GAP_MARKS or text in ("?", "-")


def gap_mark_among(values: Collection[Any]) -> str | None:
    """`values` are distinct. Among codes of two capitals, such as EU and SA, NA is one more."""
    marks = [value for value in values if isinstance(value, str) and is_gap_mark(value)]
    if "NA" in marks:
        codes = sum(isinstance(v, str) and len(v) == 2 and v.isupper() for v in values) - 1
        if 2 * codes >= max(len(values) - 1, 1):
            marks.remove("NA")
    if "-" in marks and "+" in values:
        marks.remove("-")
    return next(iter(marks), None)


def loosely(value: Any) -> str:
    """Equal for values that differ only as typing does: in case, width, spaces or a full stop."""
    text = " ".join(unicodedata.normalize("NFKC", clean(value)).split())
    return _FULL_STOP.sub("", text.casefold())


def twins_among(values: Iterable[Any]) -> str | None:
    """A clause on the first two values that differ only as typing does."""
    first: dict[str, str] = {}
    for value in values:
        if isinstance(value, str) and (other := first.setdefault(loosely(value), value)) != value:
            return f"{quoted(other)} and {quoted(value)} may be one value (--fold-case joins them)"
    return None


def measure_among(texts: Collection[str]) -> str | None:
    """A clause on distinct texts that are mostly dates, or numbers with a unit, and no categories.

    Names such as 1st and 2nd, or 3a and 3b, have about as many endings as numbers.
    """
    dates = [text for text in texts if _DATE.fullmatch(text)]
    if 2 * len(dates) > len(texts):
        return f"holds dates or times ({quoted(dates[0])})"
    found = [match for text in texts if (match := _UNIT.fullmatch(text))]
    units, numbers = {match["unit"] for match in found}, {match["number"] for match in found}
    are_spaced = all(" " in match[0] or "." in match["number"] for match in found)
    is_measure = len(units) < len(numbers) and (len(units) == 1 or are_spaced)
    is_measure |= len(numbers) > 1 and all(map(_USUAL_UNIT.fullmatch, units))
    if 2 * len(found) > len(texts) and is_measure:
        return f"holds numbers with a unit ({quoted(found[0][0])})"
    return None


def quoted(value: Any) -> str:
    """A user's value for a message, which a cell of any size must not flood."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}...")
