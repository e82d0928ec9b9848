"""Find the table in a grid of cells: its header, and the rows that hold data."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat

import numpy as np
import pandas as pd

from ..errors import InputError
from .doubts import OR_LITERAL, is_gap_mark, is_numeral, quoted
from .names import fold
from .saved_as import SavedAs

_SEARCHED_ROWS, _SAMPLE_ROWS = 50, 200
_EMPTY = re.compile(r"\s*(:?-{3,}:?)?\s*")  # or the rule under a Markdown table's header
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?")
_UNLIKELY = 0.005


def table_in(grid: pd.DataFrame, saved: SavedAs) -> pd.DataFrame:
    """`grid` holds text, and None where a row has no such cell."""
    cells, lines = grid.to_numpy(object), grid.index
    kept = ~_is_decoration(cells)
    cells, lines = cells[kept], lines[kept]
    if not len(cells):
        raise InputError("the file is empty; give at least one row")
    if saved.header is False:
        start = next((row for row in range(len(cells)) if not _is_title(cells, row)), 0)
        width = _width(cells[start : start + _SAMPLE_ROWS])
        names = [str(place + 1) for place in range(width)]
        cells, lines, is_named = cells[start:], lines[start:], False
    else:
        row, is_named = _header_row(cells, saved.names)
        header, line, cells, lines = cells[row], lines[row], cells[row + 1 :], lines[row + 1 :]
        names = [name.strip() for name in header if name is not None]
        while names and not names[-1] and not any(cells[:, len(names) - 1]):
            names.pop()
        if not (is_named or saved.header):
            _require_header(names, cells, line, saved)
        # Logs that were joined end to end repeat their header.
        tests = (partial(_is_name, fold(name)) for name in names)
        if len(repeated := _rows_where(cells, tests)):
            cells, lines = np.delete(cells, repeated, axis=0), lines.delete(repeated)
    _require_width(cells, lines, len(names))
    cells = cells[:, : len(names)]
    if len(cells) and not saved.literal:
        _refuse_totals(cells, lines)
        if not is_named and _stands_apart(cells):
            raise InputError(
                f"line {lines[0]} is unlike the rows below it ({quoted(cells[0, -1])}), as a "
                f"header or a title is; leave at most one row above the data, {OR_LITERAL}"
            )
    return pd.DataFrame(cells, lines, names, dtype=object)


def _is_name(name: str, cell: str) -> bool:
    return fold(cell) == name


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


def _filled(cells: np.ndarray) -> np.ndarray:
    return np.vectorize(lambda cell: bool(cell and cell.strip()), otypes=[bool])(cells)


def _width(cells: np.ndarray) -> int:
    usual = np.bincount(pd.notna(cells).sum(axis=1)).argmax()
    return int(np.flatnonzero(_filled(cells[:, :usual]).any(axis=0)).max(initial=0)) + 1


def _is_title(cells: np.ndarray, row: int) -> bool:
    first, width = cells[row, 0] or "", _width(cells[:_SAMPLE_ROWS])
    is_even = pd.notna(cells[row]).sum() == width
    if first.startswith("#") and not is_even:
        return True
    is_alone = _filled(cells[row]).sum() == 1 and width > (2 if is_even else 1)
    return bool(is_alone and first and not is_numeral(first) and (cells[:, 0] == first).sum() == 1)


def _header_row(cells: np.ndarray, names: set[str]) -> tuple[int, bool]:
    """The row with the most expected names, or else the first that spans the table."""
    first = cells[:_SEARCHED_ROWS]
    found = [len(names & {fold(cell) for cell in row if cell}) for row in first] if names else [0]
    if max(found):
        return int(np.argmax(found)), True
    filled = _filled(cells[:_SAMPLE_ROWS])
    used, absent = filled.mean(axis=0) > 0.5, pd.isna(cells[:_SAMPLE_ROWS]).mean(axis=0) > 0.5
    for row, has in enumerate(filled[:_SEARCHED_ROWS]):
        # An index has no name, so the first columns may be blank.
        if has[used][has[used].argmax() :].all() and not has[absent].any() if used.any() else True:
            return row, False
    return 0, False


def _holds_numbers(column: np.ndarray) -> bool:
    values = [cell for cell in column[:_SAMPLE_ROWS] if cell and not is_gap_mark(cell.strip())]
    return 2 * sum(map(is_numeral, values)) > len(values)


def _require_header(names: list[str], cells: np.ndarray, line: int, saved: SavedAs) -> None:
    """A file with no header would lose its first row."""
    columns = list(zip(names, cells.T, strict=False))
    over_numbers = [name for name, column in columns if _holds_numbers(column)]
    if any(name and not (is_numeral(name) or is_gap_mark(name)) for name in over_numbers):
        return
    recurring = [name for name, column in columns if name and (column == name).any()]
    numerals = list(filter(is_numeral, names))
    # pandas names columns 0, 1, 2 and so on.
    are_counted = len(numerals) > 1 and numerals == list(map(str, range(len(numerals))))
    if are_counted and set(recurring) < set(numerals):
        return
    if like_data := [*numerals, *recurring, *filter(None, over_numbers)]:
        cause = f"has {quoted(like_data[0])}, as a row of data would"
    elif saved.has_places:
        cause = "could be names or data"
    else:
        return
    raise InputError(
        f"the header may be missing, since line {line} {cause}; pass --no-header to name the "
        "columns 1, 2 and so on, or --header if that line names them"
    )


def _require_width(cells: np.ndarray, lines: pd.Index, width: int) -> None:
    short = pd.isna(cells[:, max(width - 1, 0)])
    beyond = np.flatnonzero(pd.notna(cells[:, width : width + 1]).any(axis=1))
    wrong = [*np.flatnonzero(short)[:1], *beyond[_filled(cells[beyond, width:]).any(axis=1)][:1]]
    if wrong:
        row = [cell for cell in cells[min(wrong)] if cell is not None]
        remedy = "it may be cut off" if len(row) < width else "quote cells that hold a separator"
        raise InputError(
            f"line {lines[min(wrong)]} has {len(row)} cells and the table has {width}; "
            f"mend or remove it ({remedy}): {quoted(', '.join(row))}"
        )


def _stands_apart(cells: np.ndarray) -> bool:
    """Whether the first row is all words, and so new in every column that chance hardly does it."""
    first, below = cells[0], cells[1:_SAMPLE_ROWS]
    if len(below) < 3 or any(not c or is_numeral(c) or is_gap_mark(c.strip()) for c in first):
        return False
    chance = 1.0
    for place, cell in enumerate(first):
        if (cells[1:, place] == cell).any():
            return False
        # Good and Turing's estimate that the next value is a new one.
        once = (pd.Series(below[:, place]).value_counts() == 1).sum()
        chance *= 0 if _holds_numbers(below[:, place]) else (once + 1) / (len(below) + 1)
    return len(first) > 1 and chance < _UNLIKELY


def _refuse_totals(cells: np.ndarray, lines: pd.Index) -> None:
    filled = np.flatnonzero(_filled(cells[-1]))
    if not len(filled) or not _TOTAL.fullmatch(fold(label := cells[-1, filled[0]])):
        return
    if (cells[:, filled[0]] == label).sum() > 1 or not all(map(is_numeral, cells[-1, filled[1:]])):
        return
    numbers = pd.DataFrame(cells[:, filled[1:]]).apply(pd.to_numeric, errors="coerce").to_numpy()
    above, last = numbers[:-1].astype(float), numbers[-1].astype(float)
    sums = above.sum(axis=0)
    is_summary = np.isclose([sums, sums / max(len(above), 1)], last, rtol=0.005).all(axis=1).any()
    if len(filled) < cells.shape[1] or (len(filled) > 1 and is_summary):
        raise InputError(f"line {lines[-1]} sums up the rows ({label!r}); remove it, {OR_LITERAL}")
