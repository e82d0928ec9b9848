"""Refuse a row that is no round and no object: a second header, a row of totals, or a broken one.

`cells` holds text, and None where a row has no such cell. `lines` says where each row stands.
"""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from .doubts import OR_LITERAL, is_gap_mark, is_numeral, quoted
from .names import fold

SAMPLE_ROWS = 200

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average|all):?")
_MOST_TOTALS, _COLUMNS_TO_ADD, _MOST_ROWS_TO_ADD = 3, 5, 100_000
_UNLIKELY = 0.005


def filled(cells: np.ndarray) -> np.ndarray:
    return np.vectorize(lambda cell: bool(cell and cell.strip()), otypes=[bool])(cells)


def holds_numbers(column: np.ndarray) -> bool:
    values = [cell for cell in column[:SAMPLE_ROWS] if cell and not is_gap_mark(cell.strip())]
    return 2 * sum(map(is_numeral, values)) > len(values)


def require_width(cells: np.ndarray, lines: pd.Index, width: int) -> None:
    short = pd.isna(cells[:, max(width - 1, 0)])
    beyond = np.flatnonzero(pd.notna(cells[:, width : width + 1]).any(axis=1))
    wrong = [*np.flatnonzero(short)[:1], *beyond[filled(cells[beyond, width:]).any(axis=1)][:1]]
    if wrong:
        row = [cell for cell in cells[min(wrong)] if cell is not None]
        remedy = "it may be cut off" if len(row) < width else "quote cells that hold a separator"
        raise InputError(
            f"line {lines[min(wrong)]} has {len(row)} cells and the table has {width}: "
            f"{quoted(', '.join(row))}; mend or remove it ({remedy}), or give --delimiter"
        )


def refuse_second_header(cells: np.ndarray, lines: pd.Index, by_words_alone: bool) -> None:
    """A first row of words, over numbers or over categories that hardly ever bring a new one."""
    first, below = cells[0], cells[1:SAMPLE_ROWS]
    are_words = all(cell and not (is_numeral(cell) or is_gap_mark(cell.strip())) for cell in first)
    if len(below) < 3 or len(first) < 2 or not are_words or (cells[1:] == first).any():
        return
    # Good and Turing's estimate that the next value of a column is a new one.
    new = [((pd.Series(c).value_counts() == 1).sum() + 1) / (len(c) + 1) for c in below.T]
    if any(map(holds_numbers, below.T)) or (by_words_alone and np.prod(new) < _UNLIKELY):
        raise InputError(
            f"line {lines[0]} is unlike the rows below it ({quoted(first[-1])}), as a header or a "
            f"title is; leave at most one row above the data, {OR_LITERAL}"
        )


def refuse_totals(cells: np.ndarray, lines: pd.Index) -> None:
    numeric = [at for at in range(min(cells.shape[1], 50)) if holds_numbers(cells[:, at])]
    for row in range(max(len(cells) - _MOST_TOTALS, 1), len(cells)):
        words = [(at, cell) for at, cell in enumerate(cells[row]) if cell and not is_numeral(cell)]
        is_labelled = len(words) == 1 and _TOTAL.fullmatch(fold(words[0][1]))
        if is_labelled and (cells[:, words[0][0]] == words[0][1]).sum() == 1:
            is_total = not filled(cells[row]).all() or _sums_up(cells, row, numeric, or_means=True)
        else:
            is_total = not words and _sums_up(cells, row, numeric, or_means=False)
        if is_total:
            raise InputError(f"line {lines[row]} sums up the rows; remove it, {OR_LITERAL}")


def _sums_up(cells: np.ndarray, row: int, columns: list[int], or_means: bool) -> bool:
    if not (columns and 3 < row < _MOST_ROWS_TO_ADD):
        return False
    part = pd.DataFrame(cells[: row + 1, columns[:_COLUMNS_TO_ADD]])
    numbers = part.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    above, own = numbers[:-1], numbers[-1]
    sums, is_given = np.nansum(above, axis=0), np.isfinite(own)
    if or_means:
        return bool(np.isclose([sums, sums / row], own, rtol=0.005).all(axis=1).any())
    # With no label, it takes more than a chance sum of a few small numbers.
    is_sum = np.isclose(sums, own, rtol=1e-9) & (np.abs(own) > 2 * np.abs(above).max(axis=0))
    return bool(is_given.any() and is_sum[is_given].all())
