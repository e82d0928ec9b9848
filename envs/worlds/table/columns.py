"""Read one column as numbers or as categories, and turn it into features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from emcom.metrics.encoding import parsing
from emcom.metrics.encoding.inputs import is_sequence
from emcom.metrics.errors import InputError
from emcom.metrics.io.cells import loosely

from .source import Source, check_size

NO_VALUE = ("na", "n/a", "#n/a", "<na>", "null", "none", "?", "-")
"""Missing among numbers. Among words they may be meant, so there they are categories."""

_POINTED = str.maketrans({"\N{MINUS SIGN}": "-"})
_SWAPPED = _POINTED | str.maketrans(",.", ".,")
_PUNCTUATED_NUMBER = r"[-+(]?[$€£]?\s?[-+]?[.,]?\d[\d.,'\s\u00a0\u202f]*([eE][-+]?\d+)?\s?[-%$€£)]?"


@dataclass(frozen=True)
class Column:
    name: str
    values: np.ndarray
    """Numbers, as (rows, width); or with `categories`, each row's index into those."""
    categories: list[str] | None = None

    @property
    def width(self) -> int:
        return self.values.shape[1] if self.categories is None else len(self.categories)

    def texts(self) -> np.ndarray:
        """Each row's category."""
        return np.array(self.categories, dtype=object)[self.values]

    def doubts(self) -> Iterator[str]:
        """What the user may not have meant."""
        if not self.categories:
            if self.width == 1 and len(self.values) > 2 and (np.diff(self.values.T) == 1).all():
                yield f"column {self.name!r} counts the rows; if it is an index, name it in ignore"
            return
        spellings: dict[str, str] = {}
        for text in self.categories:
            if text.casefold() in NO_VALUE:
                yield f"{text!r} in column {self.name!r} is a category, not a missing value"
            if (twin := spellings.setdefault(loosely(text), text)) != text:
                yield f"{twin!r} and {text!r} in column {self.name!r} are two categories"


@dataclass(frozen=True)
class ColumnReader:
    source: Source
    name: str
    decimal: str = "."

    def read(self, cells: np.ndarray) -> Column:
        """Numbers if most cells hold one, and otherwise categories."""
        if cells.dtype.kind in "mMcV":
            raise InputError(
                f"column {self.name!r} holds {cells.dtype}; make numbers or text of it, or leave "
                "it out with ignore"
            )
        if cells.ndim == 1 and cells.dtype.kind in "OU" and _is_vector(cells[0]):
            cells = self._stacked(cells)
        if cells.dtype.kind in "iuf" or (cells.ndim == 2 and cells.dtype == bool):
            return self._finite(cells.reshape(len(cells), -1), cells)
        texts = _texts(cells.ravel())
        pointed = texts.str.translate(_SWAPPED if self.decimal == "," else _POINTED)
        numbers = pd.to_numeric(pointed, errors="coerce").to_numpy(float)
        others = texts[np.isnan(numbers)]
        missing = others.str.casefold().isin(["", "nan", *NO_VALUE]).sum()
        words = len(others) - missing - others.str.fullmatch(_PUNCTUATED_NUMBER).sum()
        if cells.ndim == 1 and 2 * words > len(texts) - missing:
            return self.categories(cells)
        return self._finite(numbers.reshape(len(cells), -1), texts.to_numpy())

    def categories(self, cells: np.ndarray) -> Column:
        if cells.ndim == 2 and cells.shape[1] > 1:
            raise InputError(f"column {self.name!r} holds vectors; give one category a row")
        codes, distinct = pd.factorize(_texts(cells.ravel()))
        labels = np.array(
            [" ".join(parsing.label(text).split()) for text in distinct], dtype=object
        )
        if (missing := np.isin(labels, ["", "nan", "NaN"])[codes]).any():
            self._refuse(missing, "has no value", "fill it in, or drop the row")
        names, merged = np.unique(labels, return_inverse=True)
        return Column(self.name, merged[codes], names.tolist())

    def _stacked(self, cells: np.ndarray) -> np.ndarray:
        """A column with a vector in each cell, as embeddings are kept in a data frame."""
        vectors: list[np.ndarray] = []
        for row, cell in enumerate(cells):
            try:
                vector = np.ravel(cell if isinstance(cell, np.ndarray) else parsing.split(cell))
            except InputError as error:
                raise InputError(f"{self._cell(row)} {error}") from None
            if not row:
                check_size(len(cells), len(vector))
            elif len(vector) != len(vectors[0]):
                raise InputError(
                    f"{self._cell(row)} has {len(vector)} values, and the first row has "
                    f"{len(vectors[0])}; give every row the same number"
                )
            vectors.append(vector)
        return np.stack(vectors)

    def _finite(self, numbers: np.ndarray, cells: np.ndarray) -> Column:
        # Agents compute in single precision, where anything larger is infinite.
        if not (bad := ~(np.abs(numbers) <= np.finfo(np.float32).max)).any():
            return Column(self.name, numbers)
        rows, first = bad.any(axis=1), bad.argmax()
        text = str(cells.flat[first])[:40]
        if not np.isnan(numbers.flat[first]):
            self._refuse(rows, f"is infinite or too large ({text})", "mend it, or drop the row")
        if text.casefold() in ("", "nan", *NO_VALUE):
            self._refuse(rows, "has no value", "fill it in, or drop the row")
        other_mark = "." if self.decimal == "," else ","
        remedy = "write a plain number, or name the column in categorical"
        if other_mark in text:
            remedy = f"set decimal to {other_mark!r} if that is the decimal mark, {remedy}"
        self._refuse(rows, f"has {text!r}, which is not a plain number", remedy)

    def _refuse(self, rows: np.ndarray, fault: str, remedy: str) -> NoReturn:
        count = f" (the first of {rows.sum():,} such rows)" if rows.sum() > 1 else ""
        raise InputError(
            f"{self._cell(int(rows.argmax()))} {fault}{count}; {remedy}, or leave the column out "
            "with ignore"
        )

    def _cell(self, row: int) -> str:
        return f"{self.source.place(row)}, column {self.name!r}"


def _texts(cells: np.ndarray) -> pd.Series:
    if cells.dtype.kind == "S":
        cells = np.char.decode(cells, "utf-8", "replace")
    return pd.Series(cells, dtype=object).fillna("").astype(str).str.strip()


def _is_vector(cell: object) -> bool:
    if not isinstance(cell, str):
        return is_sequence(cell)
    # "(0.5, 1.0]" is one of pandas' bins, and "[deleted]" a word.
    inside = cell.strip()[1:-1].split(",")[0].split()
    is_list = cell.strip().startswith("[") and cell.strip().endswith("]")
    return is_list and bool(inside) and pd.notna(pd.to_numeric(inside[0], errors="coerce"))
