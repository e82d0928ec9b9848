"""Turn a table's columns into the vectors that agents see."""

from typing import TYPE_CHECKING

import numpy as np

from emcom.metrics.errors import InputError

if TYPE_CHECKING:
    from .columns import Column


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


def row_hashes(columns: list["Column"]) -> np.ndarray:
    """Equal for rows with the same values, whatever table or kind of file they are from."""
    import pandas as pd

    parts = [
        column.texts()[:, None] if column.categories else column.values.astype(np.float32) + 0
        for column in columns
    ]
    frame = pd.concat(map(pd.DataFrame, parts), axis=1, ignore_index=True)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _standardised(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    # A constant's computed deviation may be a rounding error, and not 0.
    deviation = np.where((known != known[0]).any(axis=0), known.std(axis=0, dtype=float), 1)
    centred = values - known.mean(axis=0, dtype=float)
    return np.divide(centred, deviation, out=centred)
