"""Read the meanings of an outside table, and the guesses that are written as they are."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..encoding import parsing
from ..encoding.layouts import CHARACTERS, WHOLE, Layout, attribute_layout
from ..errors import InputError
from .cells import Cells, Column, filled, side_by_side
from .decimals import decimal_mark
from .doubts import measure_among, quoted
from .names import find_column, split_names
from .reading import Reading


@dataclass(frozen=True)
class Attributes:
    """The attributes in each row of some columns."""

    columns: list[Column]
    layout: Layout
    cells: Cells

    @cached_property
    def widths(self) -> Counter[int]:
        widths = np.array(list(map(len, self.cells.items)))[self.cells.index]
        return Counter({width: count for width, count in enumerate(np.bincount(widths)) if count})

    @property
    def usual_width(self) -> int:
        return self.widths.most_common(1)[0][0]

    @property
    def has_a_column_each(self) -> bool:
        return set(self.widths) == {len(self.columns)}

    def take(self, rows: np.ndarray) -> "Attributes":
        columns = [column.take(rows) for column in self.columns]
        return Attributes(columns, self.layout, self.cells.take(rows))

    def by_attribute(self) -> Iterator[tuple[Column, list[Any]]]:
        """Each attribute's distinct values. Sequences of unequal length have one pool of them."""
        items = self.cells.items
        pools = zip(*items, strict=True) if len(self.widths) == 1 else [chain.from_iterable(items)]
        for place, values in enumerate(pools):
            yield self.columns[min(place, len(self.columns) - 1)], list(dict.fromkeys(values))

    def odd_row(self) -> str:
        usual = self.usual_width
        place = self.columns[0].first_place(self.cells, lambda values: len(values) != usual)
        odd = next(len(values) for values in self.cells.items if len(values) != usual)
        return f"{place} has {odd} attributes where most rows have {usual}"


def read_meanings(columns: list[Column], reading: Reading) -> tuple[Attributes, dict[str, Any]]:
    """The meanings, and the log's info on them."""
    separator = reading.meaning_separator
    is_whole = separator == WHOLE or (separator is None and len(columns) > 1)
    decimal = reading.decimal or "."
    if separator != ",":
        decimal = decimal_mark(columns, reading, is_whole or separator is not None)
    meanings = read_attributes(columns, choose_layout(columns, separator, decimal), reading)
    _explain(meanings, reading)
    info: dict[str, Any] = {}
    if len(columns) > 1 and meanings.has_a_column_each:
        info["meaning_columns"] = [str(column.name) for column in columns]
    is_guessed = meanings.layout.mark == CHARACTERS and separator is None
    if is_guessed and not any(text.startswith("0") for text in columns[0].texts):
        info["digit_codes"] = True
    if periods := _periods(meanings, reading):
        info["periods"] = periods
        cells = meanings.cells.map(lambda row: list(map(_within_one_turn, row, periods)))
        meanings = replace(meanings, cells=cells)
    return meanings, info


def choose_layout(
    columns: list[Column], separator: str | None, decimal: str, digits: bool = True
) -> Layout:
    """Several columns hold an attribute each; a single one holds a sequence of them."""
    if separator is None and len(columns) == 1:
        return attribute_layout(columns[0].cells.items, decimal, digits)
    return Layout(WHOLE if separator is None else separator, decimal)


def read_attributes(columns: list[Column], layout: Layout, reading: Reading) -> Attributes:
    def read(cell: Any) -> list[Any]:
        return list(map(filled, filled(layout.values(cell))))

    read_so = Attributes(columns, layout, side_by_side([column.read(read) for column in columns]))
    for column, values in read_so.by_attribute():
        words = [value for value in values if isinstance(value, str)]
        if not words or len(values) == 1:
            continue
        if len(read_so.widths) == 1 and (word := word_among_numbers(values)) is not None:
            place = column.first_place(read_so.cells, lambda row, word=word: word in row)  # type: ignore[misc]
            reading.doubts.append(
                f"{place} has {quoted(word)} among numbers, like a missing value or a slip "
                "(--where leaves a row out)"
            )
            continue
        reading.doubt_gaps(values, column.name)
        reading.doubt_twins(words)
        if measure := measure_among(words):
            reading.doubts.append(f"column {column.name!r} {measure}, which would be categories")
    if not reading.fold_case:
        return read_so
    return Attributes(columns, layout, read_so.cells.map(lambda row: [*map(reading.spelled, row)]))


def word_among_numbers(values: Collection[Any]) -> str | None:
    """`values` are distinct. Where most are numbers, or any has a fraction, text is a slip."""
    words = [v for v in values if isinstance(v, str) and not (v.isascii() and v.isdigit())]
    has_fractions = any(isinstance(value, float) for value in values)
    return words[0] if words and (has_fractions or 2 * len(words) < len(values)) else None


def _explain(meanings: Attributes, reading: Reading) -> None:
    mark = meanings.layout.mark
    if reading.meaning_separator is None and mark not in (None, WHOLE):
        how = "into digits" if mark == CHARACTERS else f"at {mark!r}"
        reading.notes.append(
            f"meanings such as {quoted(meanings.columns[0].texts[0])} were divided {how}, an "
            "attribute each; --meaning-separator names another mark, or keeps them whole with "
            f"'{WHOLE}'"
        )
    if len(meanings.widths) > 1:
        reading.notes.append(
            f"meanings differ in length ({meanings.odd_row()}), so they have no attributes; "
            "--meaning-distance edit compares them as sequences"
        )


def _periods(meanings: Attributes, reading: Reading) -> list[float]:
    """For each attribute, the period after which it wraps around, or 0."""
    if not (given := reading.circular):
        return []
    if not isinstance(given, Mapping):
        texts = [given] if isinstance(given, str) else given
        given = dict(part.rpartition("=")[::2] for text in texts for part in split_names(text))
    if not meanings.has_a_column_each:
        raise InputError("--circular needs a column for each attribute in --meaning")
    names, periods = [column.name for column in meanings.columns], [0.0] * len(meanings.columns)
    for name, period in given.items():
        try:
            number = float(period)
        except (TypeError, ValueError):
            number = math.nan
        if not (name and 0 < number < math.inf):
            raise InputError("--circular takes a column and a period above 0, as in angle=360")
        place = names.index(find_column(names, str(name), "--meaning", by_place=False))
        if text := next((r[place] for r in meanings.cells.items if isinstance(r[place], str)), ""):
            raise InputError(f"the circular column {name!r} has {quoted(text)}; give it numbers")
        periods[place] = number
    return periods


def _within_one_turn(value: Any, period: float) -> Any:
    """So that 360 degrees and 0 are one meaning."""
    return parsing.value(round(value % period, 12)) if period else value
