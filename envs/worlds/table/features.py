"""Turn a table's columns into the vectors that agents see."""

from typing import TYPE_CHECKING

import numpy as np

from emcom.metrics.errors import InputError

if TYPE_CHECKING:
    from .columns import Column

_ROUNDING = 1e-3  # Of a column's standard deviation.


def encode(
    columns: list["Column"], training: np.ndarray, scale: bool, others: list["Column"] | None = None
) -> np.ndarray:
    """Categories as one-hot vectors; with `scale`, numbers standardised by the `training` rows.

    With `others`, which are further rows of the same columns, those are encoded instead.
    """
    encoded = others or columns
    rows, edges = len(encoded[0].values), np.cumsum([column.width for column in columns])
    features = np.zeros((rows, edges[-1]), np.float32)
    parts = np.split(features, edges[:-1], axis=1)
    for known, column, part in zip(columns, encoded, parts, strict=True):
        if column.categories:
            part[np.arange(rows), column.values] = 1
            continue
        with np.errstate(all="ignore"):
            values = column.values
            part[:] = _standardised(values, known.values[training]) if scale else values
        if not np.isfinite(part).all():
            raise InputError(f"column {column.name!r} is too extreme to scale; rescale it")
    return features


def first_copies(columns: list["Column"]) -> np.ndarray:
    """For each row, the first row that has the same values."""
    import pandas as pd

    kinds = np.zeros(len(columns[0].values), dtype=np.int64)
    for column in columns:
        for values in column.values.reshape(len(kinds), -1).T:
            if kinds[-1] == len(kinds) - 1:  # They all differ already.
                return kinds
            kinds = pd.factorize(kinds * len(kinds) + pd.factorize(values)[0])[0]
    return np.unique(kinds, return_index=True)[1][kinds]


def first_linked(*copies: np.ndarray) -> np.ndarray:
    """From `first_copies` of several tables, the first row that any chain of copies leads to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(copies[0])
    ends = np.tile(np.arange(count), len(copies)), np.concatenate(copies)
    kinds = connected_components(coo_array((np.ones(len(ends[0])), ends), (count, count)))[1]
    return np.unique(kinds, return_index=True)[1][kinds]


def rows_among(ours: list["Column"], theirs: list["Column"], rows: np.ndarray) -> np.ndarray:
    """A mask of our rows that some of their `rows` equal, up to rounding, in the shared columns.

    Columns are paired by their names or, if none agree, by their places.
    """
    from scipy.spatial import KDTree

    by_name = {column.name: column for column in theirs}
    named = [(column, by_name[column.name]) for column in ours if column.name in by_name]
    count, parts = len(ours[0].values), []
    for one, other in named or zip(ours, theirs, strict=False):
        if one.categories and other.categories:
            texts = np.concatenate([one.texts(), other.texts()[rows]]).astype(str)
            parts.append(np.unique(texts, return_inverse=True)[1][:, None])
        elif one.values.shape[1:] == other.values.shape[1:]:
            values = np.concatenate([one.values, other.values[rows]])
            parts.append(_standardised(values, values))
    if not parts:
        return np.zeros(count, dtype=bool)
    points = np.hstack(parts)
    nearest = KDTree(points[count:]).query(points[:count], p=np.inf, distance_upper_bound=_ROUNDING)
    return np.isfinite(nearest[0])


def _standardised(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    # A constant's computed deviation may be a rounding error, and not 0.
    deviation = np.where((known != known[0]).any(axis=0), known.std(axis=0, dtype=float), 1)
    centred = values - known.mean(axis=0, dtype=float)
    return np.divide(centred, deviation, out=centred)
