"""Meanings as rows of attributes, and concepts as whole labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..undefined import Undefined
from . import layouts
from .counting import first_rows, row_codes
from .inputs import distinct_items, first_row_with, is_numeric, is_sequence


class UnequalLengths(InputError):
    """The meanings are no rows of attributes, though they may be formulas."""


@dataclass(frozen=True)
class Meanings:
    """Row r means `values[index[r]]`; `codes[i, m]` numbers attribute i of distinct meaning m."""

    values: np.ndarray
    codes: np.ndarray
    index: np.ndarray

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, index=self.index[rows])

    def present(self) -> np.ndarray:
        """The distinct meanings that some row has."""
        return np.flatnonzero(np.bincount(self.index))

    def varying(self) -> np.ndarray:
        """The attributes that take more than one value. The others say nothing about a language."""
        codes = self.codes[:, self.present()]
        return np.flatnonzero((codes != codes[:, :1]).any(axis=1))

    def attributes_to_compare(self) -> np.ndarray:
        varying = self.varying()
        if len(varying) < 2:
            found = "a single attribute varies" if len(varying) else "no attribute varies"
            raise Undefined(f"{found}, and the score compares two or more")
        return varying


def encode_meanings(meanings: Any, name: str = "meanings", magnitudes: bool = False) -> Meanings:
    """Encode meanings. Axes after the first are flattened, and a scalar is one attribute.

    With `magnitudes`, the text "12" is a number, and not two attributes.
    """
    items, index = distinct_items(meanings, name)
    if is_numeric(items):
        values = items.reshape(len(items), -1)
    else:
        values = _stack(items, index, name, magnitudes)
    codes = np.zeros(values.T.shape, np.int32)
    for attribute, column in enumerate(values.T):
        codes[attribute] = pd.factorize(column)[0]
    _require_present(codes.min(axis=0, initial=0) < 0, index, name)
    if is_numeric(items):
        return Meanings(values, codes, index)
    # Equal meanings may have come in different containers.
    merged = row_codes(codes.T)
    kept = first_rows(merged)
    return Meanings(values[kept], codes[:, kept], merged[index])


def encode_concepts(concepts: Any) -> np.ndarray:
    """A code for each row's concept, which may be a label or a sequence."""
    items, index = distinct_items(concepts, "concepts")
    if is_numeric(items):
        missing = np.isnan(items.reshape(len(items), -1)).any(axis=1)
    else:
        labels = (tuple(np.ravel(item).tolist()) if is_numeric(item) else item for item in items)
        items, merged = distinct_items(list(labels), "concepts")
        index = merged[index]
        missing = np.array(list(map(_is_missing, items)))
    _require_present(missing, index, "concepts")
    return index


def _is_missing(item: Any) -> bool:
    return not isinstance(item, str | list | tuple | np.ndarray) and pd.isna(item) is True


def _require_present(missing: np.ndarray, index: np.ndarray, name: str) -> None:
    if missing.any():
        row = first_row_with(index, missing)
        raise InputError(f"row {row} of the {name} has a missing value; fill it in or drop the row")


def _stack(items: list[Any], index: np.ndarray, name: str, magnitudes: bool) -> np.ndarray:
    _require_present(np.array(list(map(_is_missing, items))), index, name)
    if all(isinstance(item, str) for item in items):
        items = layouts.attributes(items, magnitudes)
    rows = [_attributes_of(item) for item in items]
    widths = np.array([len(row) for row in rows])
    if (widths != widths[0]).any():
        row = first_row_with(index, widths != widths[0])
        raise UnequalLengths(
            f"row {row} of the {name} has {widths[index[row]]} attributes and row 0 has "
            f"{widths[0]}; give every row the same attributes"
        )
    return np.stack(rows)


def _attributes_of(item: Any) -> np.ndarray:
    if is_numeric(item):
        return item.ravel()
    return np.array(item if is_sequence(item) else [item], dtype=object).ravel()
