"""Read each distinct cell of a column once, and name the row of one that is wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..encoding.counting import first_rows, row_codes
from ..encoding.inputs import distinct_items, first_row_with, is_sequence
from ..errors import InputError
from .doubts import gap_mark_among
from .json_records import ABSENT
from .reading import Reading


@dataclass(frozen=True)
class Cells:
    """Row r holds `items[index[r]]`."""

    items: Sequence[Any]
    index: np.ndarray

    def map(self, function: Callable[[Any], Any]) -> "Cells":
        return Cells(list(map(function, self.items)), self.index)

    def take(self, rows: np.ndarray) -> "Cells":
        index, used = pd.factorize(self.index[rows])
        return Cells([self.items[item] for item in used.tolist()], index)

    def rows(self) -> np.ndarray:
        return np.fromiter(self.items, object, len(self.items))[self.index]

    def flags(self, test: Callable[[Any], object]) -> np.ndarray:
        """For each row, whether it passes."""
        return np.fromiter(map(test, self.items), bool, len(self.items))[self.index]


@dataclass(frozen=True)
class Column:
    name: Any
    numbers: pd.Index
    """What the file calls each row."""
    cells: Cells

    @classmethod
    def of(cls, table: pd.DataFrame, name: Any) -> "Column":
        items, index = distinct_items(table[name], f"cells in column {name!r}")
        return cls(name, table.index, Cells(list(items), index))

    def take(self, rows: np.ndarray) -> "Column":
        return Column(self.name, self.numbers[rows], self.cells.take(rows))

    def read(self, parse: Callable[[Any], Any]) -> Cells:
        """What `parse` makes of each row's cell."""
        parsed = []
        try:
            for cell in self.cells.items:
                if cell is ABSENT:
                    raise InputError("is absent; give it in every record")
                parsed.append(parse(cell))
        except InputError as error:
            row = int((self.cells.index == len(parsed)).argmax())
            raise InputError(f"{self.place(row)} {error}") from None
        return Cells(parsed, self.cells.index)

    def place(self, row: int) -> str:
        return f"{self.numbers.name} {self.numbers[row]}: column {self.name!r}"

    def first_place(self, cells: Cells, test: Callable[[Any], object]) -> str:
        """Of the first row whose item in `cells` passes."""
        return self.place(first_row_with(cells.index, np.array(list(map(test, cells.items)), bool)))

    @cached_property
    def texts(self) -> list[str]:
        cells = self.cells.items
        return [text for cell in cells if isinstance(cell, str) and (text := parsing.clean(cell))]

    def blanks(self) -> np.ndarray:
        """The rows whose cell is empty, or holds the mark of a gap."""
        texts, marks = set(self.texts), set[str]()
        while (mark := gap_mark_among(texts - marks)) is not None:
            marks.add(mark)
        return self.cells.flags(
            lambda cell: is_empty(cell) or (isinstance(cell, str) and cell.strip() in marks)
        )


def is_empty(cell: Any) -> bool:
    return cell is ABSENT or parsing.is_blank(cell)


def filled(cell: Any) -> Any:
    if parsing.is_blank(cell) or (is_sequence(cell) and len(cell) == 0):
        raise InputError("has a missing value; fill it in, or leave the row out with --where")
    return cell


def side_by_side(columns: list[Cells]) -> Cells:
    """For each row, the lists of all the columns joined into one."""
    if len(columns) == 1:
        return columns[0]
    index = row_codes(np.stack([column.index for column in columns], axis=1))
    firsts = first_rows(index)
    parts = (Cells(column.items, column.index[firsts]).rows() for column in columns)
    return Cells([[v for part in row for v in part] for row in zip(*parts, strict=True)], index)


def read_labels(columns: list[Column], reading: Reading) -> Cells:
    """For each row, a label from each column."""
    read = [column.read(lambda cell: parsing.label(filled(cell))) for column in columns]
    for column, labels in zip(columns, read, strict=True):
        reading.doubt_gaps(set(labels.items), column.name)
        reading.doubt_twins(labels.items)
    return side_by_side([labels.map(lambda label: [reading.spelled(label)]) for labels in read])


def joined(lists: Cells, mark: str = " ") -> Cells:
    """A name for each list, under which different lists stay different."""
    count = len(set(map(tuple, lists.items)))
    for between in (mark, " | "):
        names = [between.join(map(str, parts)) for parts in lists.items]
        if len(set(names)) == count:
            return Cells(names, lists.index)
    return lists.map(repr)
