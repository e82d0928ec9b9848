"""Turn lists, arrays, pandas objects and tensors into distinct items and an index into them.

Logs repeat themselves, so every later step works on the distinct items only.
"""

from collections import defaultdict
from collections.abc import Hashable, Sized
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .counting import first_rows, row_codes


def plain(values: Any) -> Any:
    """A tensor or pandas object as a NumPy array, without importing torch."""
    if isinstance(values, pd.DataFrame | pd.Series | pd.Index):
        return values.to_numpy()
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        # NumPy has no bfloat16.
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    return values


def is_numeric(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


def is_sequence(cell: Any) -> bool:
    return isinstance(cell, list | tuple | range) or getattr(cell, "ndim", 0) > 0


def distinct_items(values: Any, name: str) -> tuple[Any, np.ndarray]:
    """The distinct entries of `values` (an array if it is numeric, else a list), and each row's."""
    values = plain(values)
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise InputError(f"{name} is a single {type(values).__name__}; give one entry for each row")
    if len(values) == 0:
        raise InputError(f"there are no {name}; give at least one row")
    if is_numeric(values):
        array = np.asarray(values)
        index = row_codes(array.reshape(len(array), -1))
        return array[first_rows(index)], index
    cells = list(values)
    if isinstance(cells[0], str) and set(map(type, cells)) == {str}:
        texts = dict(zip(dict.fromkeys(cells), count()))
        return list(texts), np.fromiter(map(texts.__getitem__, cells), int, len(cells))
    try:
        key: Any = np.ndarray.tobytes if _are_like_vectors(cells) else _key
        seen: dict[Hashable, int] = defaultdict(count().__next__)
        index = np.fromiter(map(seen.__getitem__, map(key, cells)), int, len(cells))
    except TypeError as error:
        raise InputError(f"{name} cannot be compared ({error}); give numbers or text") from None
    return [_plain_cell(cells[row]) for row in first_rows(index).tolist()], index


def require_equal_lengths(**columns: Sized) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        counts = ", ".join(f"{len(column)} {name}" for name, column in columns.items())
        raise InputError(f"the inputs differ in length ({counts}); give one of each for every row")


def first_row_with(index: np.ndarray, flagged: np.ndarray) -> int:
    """The first row whose distinct item is flagged."""
    return int(np.argmax(flagged[index]))


def _are_like_vectors(cells: list[Any]) -> bool:
    """As a column of Parquet lists is. Their bytes alone then tell them apart."""
    if not is_numeric(cells[0]) or set(map(type, cells)) != {np.ndarray}:
        return False
    return set(map(attrgetter("dtype", "ndim"), cells)) == {(cells[0].dtype, 1)}


def _is_nested(cell: list | tuple) -> bool:
    return len(cell) > 0 and (isinstance(cell[0], list | np.ndarray) or hasattr(cell[0], "detach"))


def _plain_cell(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | str):
        return cell
    if isinstance(cell, list | tuple):
        return [_plain_cell(part) for part in cell] if _is_nested(cell) else cell
    cell = plain(cell)
    return cell[()] if isinstance(cell, np.ndarray) else cell


def _key(cell: Any) -> Hashable:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, np.ndarray):
        if cell.dtype.hasobject:
            return _key(cell.tolist())
        return cell.tobytes(), cell.dtype.char, cell.shape
    if isinstance(cell, list | tuple):
        return tuple(map(_key, cell)) if _is_nested(cell) else tuple(cell)
    if isinstance(cell, set):
        return frozenset(cell)
    converted = plain(cell)
    return cell if converted is cell else _key(converted)
