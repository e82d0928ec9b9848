"""Read one column as numbers or as categories, and turn it into features."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from emcom.metrics.encoding import parsing
from emcom.metrics.encoding.inputs import is_sequence
from emcom.metrics.errors import InputError
from emcom.metrics.io.doubts import (
    NO_VALUE,
    gap_mark_among,
    is_gap_mark,
    loosely,
    measure_among,
    quoted,
    twins_among,
)

from .source import Source, check_size

_FOR_A_GAP = "fill it in, set drop_incomplete (--drop-incomplete) to leave such rows out"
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

    def refuse_doubts(self, is_a_feature: bool = True) -> None:
        """Categories that the user may not have meant as such."""
        categories, remedy = self.categories or [], "name it in categorical to take it as it is"
        if mark := gap_mark_among(categories):
            raise InputError(
                f"column {self.name!r} has {quoted(mark)}, which may mark a missing value; set "
                f"drop_incomplete to leave those rows out, or {remedy}"
            )
        if twins := twins_among(categories):
            raise InputError(f"in column {self.name!r}, {twins}; spell them alike, or {remedy}")
        if is_a_feature:
            self.refuse_measures()
        counts = np.bincount(self.values) if categories else np.zeros(0)
        if is_a_feature and len(self.values) > len(counts) > max(0.9 * len(self.values), 20):
            raise InputError(
                f"column {self.name!r} seems to name the rows, but has "
                f"{quoted(categories[counts.argmax()])} more than once; leave it out with ignore, "
                f"or {remedy}"
            )

    def refuse_measures(self) -> None:
        if measure := measure_among(self.categories or []):
            raise InputError(
                f"column {self.name!r} {measure}; write plain numbers, leave it out with ignore, "
                "or name it in categorical if each value is a category"
            )

    @property
    def counts_rows(self) -> bool:
        if self.categories or self.width > 1 or len(self.values) < 3:
            return False
        return self.values[0, 0] in (0, 1) and bool((np.diff(self.values.T) == 1).all())


@dataclass(frozen=True)
class ColumnReader:
    source: Source
    name: str
    decimal: str = "."
    fold_case: bool = False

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
        numbers, are_words = self._numbers(texts)
        if cells.ndim == 1 and are_words:
            return self.categories(cells)
        return self._finite(numbers.reshape(len(cells), -1), texts.to_numpy())

    def row_names(self, cells: np.ndarray) -> Column | None:
        """Words that all differ. Any of them may be a name, even `nan` among word vectors."""
        if cells.ndim > 1 or cells.dtype.kind not in "OUS" or _is_vector(cells[0]):
            return None
        texts = _texts(cells)
        is_named = texts.is_unique and (texts != "").all() and self._numbers(texts)[1]
        return Column(self.name, np.arange(len(texts)), texts.tolist()) if is_named else None

    def gaps(self, cells: np.ndarray, as_written: bool) -> np.ndarray:
        """The rows with a missing value. `as_written`, a mark such as NA is a category."""
        if cells.dtype.kind not in "OUS":
            return pd.isna(cells).reshape(len(cells), -1).any(axis=1)
        if any(map(is_sequence, cells)) and cells.ndim == 1:
            return np.array([np.any(pd.isna(cell)) for cell in cells])
        texts, marks = _texts(cells.ravel()), {"", "nan", "NaN"}
        if not (as_written or self._numbers(texts)[1]):
            marks |= {text for text in texts.unique() if text.casefold() in NO_VALUE}
        while not as_written and (mark := gap_mark_among(set(texts) - marks)):
            marks.add(mark)
        return texts.isin(marks).to_numpy().reshape(len(cells), -1).any(axis=1)

    def categories(self, cells: np.ndarray) -> Column:
        if cells.ndim == 2 and cells.shape[1] > 1:
            raise InputError(f"column {self.name!r} holds vectors; give one category a row")
        codes, distinct = pd.factorize(_texts(cells.ravel()))
        labels = np.array(
            [" ".join(parsing.label(text).split()) for text in distinct], dtype=object
        )
        if (missing := np.isin(labels, ["", "nan", "NaN"])[codes]).any():
            self._refuse(missing, "has no value", _FOR_A_GAP)
        if self.fold_case:
            labels = np.array([t if is_gap_mark(t) else loosely(t) for t in labels], dtype=object)
        names, merged = np.unique(labels, return_inverse=True)
        return Column(self.name, merged[codes], names.tolist())

    def _numbers(self, texts: pd.Series) -> tuple[np.ndarray, bool]:
        """Each text as a number or NaN, and whether most are words instead."""
        has_commas = self.decimal == "," or self.source.has_decimal_commas
        pointed = texts.str.translate(_SWAPPED if has_commas else _POINTED)
        numbers = pd.to_numeric(pointed, errors="coerce").to_numpy(float)
        others = texts[np.isnan(numbers)]
        missing = others.str.casefold().isin(["", *NO_VALUE]).sum()
        words = len(others) - missing - others.str.fullmatch(_PUNCTUATED_NUMBER).sum()
        return numbers, bool(2 * words > len(texts) - missing)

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
        if text.casefold() in ("", *NO_VALUE):
            self._refuse(rows, "has no value", _FOR_A_GAP)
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
