"""Read the meanings and guesses of an outside table, and say how they were taken."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ..encoding.layouts import CHARACTERS, WHOLE, Layout, attribute_layout
from ..errors import InputError
from .cells import Column, filled, quoted, side_by_side, spelling_notes
from .names import fold

_MISSING_MARKS = {"na", "n/a", "nan", "null", "none", "<na>", "?", "-"}

_NUMBER = r"[-+]?[0-9]+(,[0-9]+)?([eE][-+]?[0-9]+)?"
_NUMBERS = re.compile(rf"{_NUMBER}([\s;|]+{_NUMBER})*")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(([,.\s'])[0-9]{3})(\2[0-9]{3})*([.,][0-9]+)?")


@dataclass(frozen=True)
class Attributes:
    """The attributes in each row of some columns."""

    columns: list[Column]
    layout: Layout
    rows: list[list[Any]]

    @property
    def widths(self) -> Counter[int]:
        return Counter(map(len, self.rows))

    @property
    def usual_width(self) -> int:
        return self.widths.most_common(1)[0][0]

    def odd_row(self) -> str:
        usual = self.usual_width
        row = next(row for row, values in enumerate(self.rows) if len(values) != usual)
        place = self.columns[0].place(row)
        return f"{place} has {len(self.rows[row])} attributes where most rows have {usual}"


def choose_layout(
    columns: list[Column], separator: str | None, decimal: str | None, digits: bool = True
) -> Layout:
    """Several columns hold an attribute each; a single one holds a sequence of them."""
    if separator is None and len(columns) == 1:
        return attribute_layout(columns[0].cells, decimal or ".", digits)
    return Layout(WHOLE if separator is None else separator, decimal or ".")


def read_attributes(columns: list[Column], layout: Layout) -> Attributes:
    def read(cell: Any) -> list[Any]:
        return list(map(filled, filled(layout.values(cell))))

    return Attributes(columns, layout, side_by_side([column.read(read) for column in columns]))


def refuse_gaps(read: Attributes) -> None:
    if len(read.widths) > 1:
        return
    for attribute, values in enumerate(zip(*read.rows, strict=True)):
        if (gap := gap_among_numbers(values)) is not None:
            place = read.columns[min(attribute, len(read.columns) - 1)].place(values.index(gap))
            remedy = "mend it, or leave the row out with --where"
            if _NUMBERS.fullmatch(gap):
                remedy = "if its comma is a decimal mark, pass --decimal ,"
            raise InputError(
                f"{place} has {quoted(gap)} among numbers, like a missing value; {remedy}"
            )


def gap_among_numbers(column: tuple[Any, ...]) -> str | None:
    """Among numbers, "NA" or a lone word is a gap or a slip. Among words it may be a word."""
    counts = Counter(column)
    words = [v for v in counts if isinstance(v, str) and not (v.isascii() and v.isdigit())]
    if not words or len(words) == len(counts):
        return None
    marks = all(fold(word) in _MISSING_MARKS or word.startswith("#") for word in words)
    lone = len(words) == 1 and counts[words[0]] == 1 and len(column) > 4
    return words[0] if marks or lone else None


def decimal_comma(texts: Sequence[str]) -> str | None:
    """A cell whose comma may be a decimal mark, if every cell could be numbers written so."""
    if all(_NUMBERS.fullmatch(text) or _GROUPED.fullmatch(text) for text in texts):
        return next((text for text in texts if "," in text), None)
    return None


def meaning_notes(read: Attributes, separator: str | None, decimal: str | None) -> list[str]:
    """What was assumed where no flag said it, and what looks like a slip."""
    notes, mark = [], read.layout.mark
    if separator is None and mark not in (None, WHOLE):
        how = "into digits" if mark == CHARACTERS else f"at {mark!r}"
        number = ", and Euclidean distance takes one with no leading zero as a number"
        notes.append(
            f"meanings such as {quoted(read.columns[0].texts()[0])} were divided {how}, an "
            f"attribute each{number * (mark == CHARACTERS)}; --meaning-separator names another "
            f"mark, or keeps them whole with '{WHOLE}'"
        )
    for column in read.columns if decimal is None else []:
        if (cell := decimal_comma(column.texts())) is not None:
            taken = "as two attributes" if mark is None else "as text"
            notes.append(
                f"the comma in {quoted(cell)} (column {column.name!r}) may be a decimal mark, but "
                f"the number was read {taken}; pass --decimal , if it is one, or else --decimal ."
            )
    if len(read.widths) > 1:
        notes.append(
            f"meanings differ in length ({read.odd_row()}), so they are taken as sequences, "
            "which --meaning-distance edit compares; if they are labels, use --concept"
        )
    distinct = dict.fromkeys(map(tuple, read.rows))
    attributes = zip(*distinct, strict=True) if len(read.widths) == 1 else [chain(*distinct)]
    worded = (list(values) for values in attributes)
    slips = (spelling_notes(values) for values in worded if str in set(map(type, values)))
    return notes + next(filter(None, slips), [])
