"""Turn a table's columns into the vectors that agents see."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from emcom.metrics.errors import InputError

if TYPE_CHECKING:
    from .columns import Column


@dataclass(frozen=True)
class Encoding:
    """A category becomes a one-hot vector, and a number its distance from a centre, in units."""

    centres_and_units: dict[str, tuple[np.ndarray, np.ndarray]]

    @classmethod
    def fit(cls, columns: list["Column"], training: np.ndarray, scale: bool) -> Self:
        """With `scale`, the mean and the standard deviation of the training rows."""
        found = {}
        for column in columns:
            if scale and not column.categories:
                values = column.values[training]
                varies = (values != values[0]).any(axis=0)
                deviation = np.where(varies, values.std(axis=0, dtype=float), 1)
                found[column.name] = values.mean(axis=0, dtype=float), deviation
        return cls(found)

    def apply(self, columns: list["Column"]) -> np.ndarray:
        rows, edges = len(columns[0].values), np.cumsum([column.width for column in columns])
        features = np.zeros((rows, edges[-1]), np.float32)
        for column, part in zip(columns, np.split(features, edges[:-1], axis=1), strict=True):
            if column.categories:
                part[np.arange(rows), column.values] = 1
                continue
            centre, unit = self.centres_and_units.get(column.name, (0, 1))
            with np.errstate(all="ignore"):
                part[:] = (column.values - centre) / unit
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
