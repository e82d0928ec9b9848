"""Find the table in a grid of cells: its header, and the rows that hold data."""

import re
from collections.abc import Callable, Iterable
from itertools import repeat

import numpy as np
import pandas as pd

from ..errors import InputError
from .doubts import is_gap_mark, is_numeral, quoted
from .names import fold
from .odd_rows import (
    SAMPLE_ROWS,
    filled,
    holds_numbers,
    refuse_second_header,
    refuse_totals,
    require_width,
)
from .saved_as import SavedAs

_SEARCHED_ROWS = 50
_EMPTY = re.compile(r"\s*(:?-{3,}:?)?\s*")  # or the rule under a Markdown table's header


def table_in(grid: pd.DataFrame, saved: SavedAs) -> pd.DataFrame:
    """`grid` holds text, and None where a row has no such cell."""
    cells, lines = grid.to_numpy(object), grid.index
    kept = ~_is_decoration(cells) if cells.size else np.zeros(len(cells), bool)
    cells, lines, is_named = cells[kept], lines[kept], False
    if not len(cells):
        raise InputError("the file, or its first sheet, is empty; give at least one row")
    if saved.header is False:
        start = next((row for row in range(len(cells)) if not _is_title(cells, row)), 0)
        cells, lines = cells[start:], lines[start:]
        names = [str(place + 1) for place in range(_width(cells[:SAMPLE_ROWS]))]
    else:
        row, is_named = _header_row(cells, saved.names)
        header, line, cells, lines = cells[row], lines[row], cells[row + 1 :], lines[row + 1 :]
        names = [name.strip() for name in header if name is not None]
        while names and not names[-1] and not any(cells[:, len(names) - 1]):
            names.pop()
        if not (is_named or saved.header) and (cause := _like_data(names, cells, saved.has_places)):
            raise InputError(
                f"the header may be missing, since line {line} {cause}; pass --no-header to name "
                "the columns 1, 2 and so on, or --header if that line names them"
            )
        repeated = _repeats_of(names, cells, lines)
        cells, lines = np.delete(cells, repeated, axis=0), lines.delete(repeated)
    require_width(cells, lines, len(names))
    cells = cells[:, : len(names)]
    if len(cells) and not saved.literal:
        refuse_totals(cells, lines)
        if not is_named:
            refuse_second_header(cells, lines, by_words_alone=saved.header is None)
    return pd.DataFrame(cells, lines, names, dtype=object)


def _repeats_of(names: list[str], cells: np.ndarray, lines: pd.Index) -> np.ndarray:
    """Logs that were joined end to end repeat their header."""
    folded = list(map(fold, names))
    known = set(folded)
    rows = _rows_where(cells, repeat(lambda cell: fold(cell) in known, len(names)))
    found = {row: [fold(cell or "") for cell in cells[row, : len(names)]] for row in rows}
    for row in (row for row in rows if found[row] != folded and set(found[row]) == known):
        raise InputError(f"line {lines[row]} is the header again, in another order; use one order")
    return np.array([row for row in rows if found[row] == folded], int)


def _rows_where(cells: np.ndarray, tests: Iterable[Callable[[str], object]]) -> np.ndarray:
    """The rows whose cells each pass their column's test."""
    rows = np.arange(len(cells))
    for column, test in zip(cells.T, tests, strict=False):
        passing = {cell for cell in set(column[rows]) if test(cell or "")}
        rows = rows[np.fromiter(map(passing.__contains__, column[rows]), bool, len(rows))]
    return rows


def _is_decoration(cells: np.ndarray) -> np.ndarray:
    alone = pd.isna(cells[:, 1:2]).all(axis=1)
    is_one_column = alone.all()
    found = np.zeros(len(cells), bool)
    if is_one_column:  # There, "" is an empty cell and not a blank row.
        found = pd.isna(cells[:, 0])
    else:
        found[_rows_where(cells, repeat(_EMPTY.fullmatch))] = True
    starts = ("```",) if is_one_column else ("```", "#")
    found[alone] |= np.array([str(cell).startswith(starts) for cell in cells[alone, 0]], bool)
    return found


def _width(cells: np.ndarray) -> int:
    usual = np.bincount(pd.notna(cells).sum(axis=1)).argmax()
    return int(np.flatnonzero(filled(cells[:, :usual]).any(axis=0)).max(initial=0)) + 1


def _is_title(cells: np.ndarray, row: int) -> bool:
    first, width = cells[row, 0] or "", _width(cells[:SAMPLE_ROWS])
    is_even = pd.notna(cells[row]).sum() == width
    if first.startswith("#") and not is_even:
        return True
    is_alone = filled(cells[row]).sum() == 1 and width > (2 if is_even else 1)
    return bool(is_alone and first and not is_numeral(first) and (cells[:, 0] == first).sum() == 1)


def _header_row(cells: np.ndarray, names: set[str]) -> tuple[int, bool]:
    """The row with the most expected names, or else the first that spans the table."""
    has = filled(cells[:SAMPLE_ROWS])
    rows = range(min(len(cells), _SEARCHED_ROWS))
    found = [
        len(names & {fold(cell) for cell in cells[row] if cell}) if names else 0 for row in rows
    ]
    if max(found):
        return max(rows, key=lambda row: (found[row], has[row].sum() > 1, -row)), True
    used, absent = has.mean(axis=0) > 0.5, pd.isna(cells[:SAMPLE_ROWS]).mean(axis=0) > 0.5

    def spans(row: int) -> bool:
        # An index has no name, so the first columns may be blank.
        named = np.trim_zeros(has[row, used], "f")
        return len(named) > 0 and bool(named.all()) and not has[row, absent].any()

    row = next(filter(spans, rows), 0)
    # If that is data already, the header is the row before, and leaves a column unnamed.
    may_be_before = row > 0 and has[row - 1].sum() > 1 and not has[row - 1, absent].any()
    is_data = may_be_before and _like_data([c or "" for c in cells[row]], cells[row + 1 :], False)
    return row - bool(is_data), False


def _like_data(names: list[str], cells: np.ndarray, must_show: bool) -> str | None:
    """Why a row may be no header. With `must_show`, it takes a name over numbers to be one."""
    columns = [(name, column) for name, column in zip(names, cells.T, strict=False) if name]
    over_numbers = [name for name, column in columns if holds_numbers(column)]
    if any(not (is_numeral(name) or is_gap_mark(name)) for name in over_numbers):
        return None
    recurring = [name for name, column in columns if _is_in(name, column)]
    numerals = list(filter(is_numeral, names))
    # pandas names columns 0, 1, 2 and so on.
    are_counted = len(numerals) > 1 and numerals == list(map(str, range(len(numerals))))
    if are_counted and set(recurring) < set(numerals):
        return None
    if odd := [*numerals, *recurring, *over_numbers]:
        return f"has {quoted(odd[0])}, as a row of data would"
    return "could be names or data" if must_show else None


def _is_in(name: str, column: np.ndarray) -> bool:
    return fold(name) in map(fold, set(column[:SAMPLE_ROWS])) or bool((column == name).any())
