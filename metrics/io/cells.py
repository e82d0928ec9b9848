"""Read each distinct cell of a column once, and name the row of one that is wrong."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from ..encoding import parsing
from ..encoding.inputs import distinct_items, is_sequence
from ..errors import InputError
from .json_records import ABSENT
from .names import fold

# As R, pandas, databases and spreadsheets write a gap. In other letter cases they may be words.
_GAP_MARKS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>", "#N/A", "#NAME?"}


class Column:
    """Row r of the column holds `cells[index[r]]`."""

    def __init__(self, table: pd.DataFrame, name: Any) -> None:
        self.name, self.rows = name, table.index
        cells, self.index = distinct_items(table[name], f"cells in column {name!r}")
        self.cells = list(cells)

    def read(self, parse: Callable[[Any], Any]) -> list[Any]:
        """What `parse` makes of each row's cell."""
        parsed = []
        for item, cell in enumerate(self.cells):
            try:
                if cell is ABSENT:
                    raise InputError("is absent; give it in every record")
                parsed.append(parse(cell))
            except InputError as error:
                row = int((self.index == item).argmax())
                raise InputError(f"{self.place(row)} {error}") from None
        return [parsed[item] for item in self.index.tolist()]

    def place(self, row: int) -> str:
        return f"{self.rows.name} {self.rows[row]}: column {self.name!r}"

    def texts(self) -> list[str]:
        return [text for c in self.cells if isinstance(c, str) and (text := parsing.clean(c))]


def filled(cell: Any) -> Any:
    if parsing.is_blank(cell) or (is_sequence(cell) and len(cell) == 0):
        raise InputError("has a missing value; fill it in, or leave the row out with --where")
    return cell


def is_gap_mark(word: Any) -> bool:
    return word in _GAP_MARKS


def loosely(value: Any) -> str:
    """Equal for values that differ only as typing does: in case, width, spaces or a full stop."""
    return fold(unicodedata.normalize("NFKC", str(value))).removesuffix(".")


def spelling_notes(values: Iterable[Any]) -> list[str]:
    """A note on the first value that looks like a gap, or like a slip for another."""
    first: dict[str, Any] = {}
    for value in dict.fromkeys(values):
        if is_gap_mark(value):
            return [f"{quoted(value)} counts as a value; if it marks a gap, use --where"]
        if (other := first.setdefault(loosely(value), value)) != value:
            pair = f"{quoted(other)} and {quoted(value)}"
            return [f"{pair} count as different; if they are the same, spell them alike"]
    return []


def side_by_side(columns: list[list[list[Any]]]) -> list[list[Any]]:
    """For each row, the lists of all the columns joined into one."""
    if len(columns) == 1:
        return columns[0]
    return [[value for part in row for value in part] for row in zip(*columns, strict=True)]


def labels(columns: list[Column]) -> list[str]:
    read = [column.read(lambda cell: [parsing.label(filled(cell))]) for column in columns]
    return [" ".join(row) for row in side_by_side(read)]


def quoted(value: Any) -> str:
    """A user's value for a message, which a cell of any size must not flood."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}...")
