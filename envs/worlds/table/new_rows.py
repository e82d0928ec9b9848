"""Read further rows as the columns of a table that is already known."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics.errors import InputError, unknown_name

from .columns import Column, ColumnReader
from .source import Source, as_array, from_memory

_NAMES_SHOWN = 8


def read_like(rows: Any, known: list[Column], decimal: str, fold_case: bool) -> list[Column]:
    """One row or several: with named columns, or with the features' raw values in their order."""
    source = _source(rows, known)
    if missing := [column.name for column in known if column.name not in source.names]:
        raise InputError(f"the rows lack the column {missing[0]!r}; give them {_listed(known)}")
    return [
        _read(ColumnReader(source, column.name, decimal, fold_case), column) for column in known
    ]


def _source(rows: Any, known: list[Column]) -> Source:
    names = {column.name for column in known}
    if isinstance(rows, pd.Series) and names & set(map(str, rows.index)):
        rows = [rows]
    if isinstance(rows, Mapping):
        first: Any = next((rows[key] for key in rows if str(key) == known[0].name), None)
        is_one_row = np.ndim(first) <= (_cells(known[0]) > 1)
        rows = [rows] if is_one_row else pd.DataFrame({k: list(v) for k, v in rows.items()})
    if isinstance(rows, list | tuple) and rows and isinstance(rows[0], Mapping | pd.Series):
        rows = pd.DataFrame(list(rows)).reset_index(drop=True)
    if isinstance(rows, pd.DataFrame):
        if rows.empty:
            raise InputError("there are no rows; give at least one")
        return from_memory(rows)

    array, edges = as_array(rows), np.cumsum(list(map(_cells, known)))
    is_one_row = array.shape == (edges[-1],)
    if is_one_row or (array.size and np.prod(array.shape[1:]) == edges[-1]):
        parts = np.split(array.reshape(-1, edges[-1]), edges[:-1], axis=1)
        columns = [part[:, 0] if part.shape[1] == 1 else part for part in parts]
        return Source([column.name for column in known], columns)
    # The table was an array too, and some of its columns were left out.
    if all(name.isdecimal() for name in names) and len(names) <= max(map(int, names)):
        return from_memory(np.atleast_2d(array))
    raise InputError(
        f"the rows have the shape {array.shape}, and each needs {edges[-1]:,} raw values, for "
        f"{_listed(known)}; give those, or a data frame"
    )


def _read(reader: ColumnReader, known: Column) -> Column:
    source, name = reader.source, known.name
    cells = source.columns[source.names.index(name)]
    if known.categories:
        column = reader.categories(cells)
        for category in set(column.categories or ()) - set(known.categories):
            raise unknown_name(f"category of column {name!r}:", category, known.categories)
        places = pd.Index(known.categories).get_indexer(pd.Index(column.texts()))
        return Column(name, places, known.categories)
    column = reader.read(cells)
    if column.categories:
        raise InputError(f"column {name!r} takes numbers, not {column.categories[0]!r}")
    if column.width != known.width:
        raise InputError(f"column {name!r} takes {known.width} numbers a row, not {column.width}")
    return column


def _cells(column: Column) -> int:
    return 1 if column.categories else column.width


def _listed(columns: list[Column]) -> str:
    names = [repr(column.name) for column in columns]
    more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
    return ", ".join(names[:_NAMES_SHOWN]) + more
