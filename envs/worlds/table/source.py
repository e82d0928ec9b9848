"""A user's array, data frame or file, as named columns of untouched cells."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from emcom.metrics.errors import InputError

if TYPE_CHECKING:
    from emcom.metrics.io.saved_as import SavedAs

MAX_ROWS = 1_000_000
MAX_FEATURES = 10_000
MAX_VALUES = 100_000_000
MAX_BYTES = 1_000_000_000
MAX_TEXT_BYTES = 100_000_000
_PICKLED = (
    "it is damaged, or holds pickled objects, which are never loaded; save arrays of numbers or "
    "strings with numpy.save, or a data frame as Parquet"
)

_DECIMAL_COMMA = re.compile(r"(?m)^-?(0,\d+|\d+,(\d\d?|\d{4,}))$")
_POINTED = re.compile(r"(?m)^-?[\d,]*\.[\d,]+$")


@dataclass(frozen=True, eq=False)
class Source:
    """A column has a cell for each row, or a vector for each. A nameless one is an index."""

    names: list[str]
    columns: list[np.ndarray]
    categorical: frozenset[str] = frozenset()
    """Columns whose own type says that they are categories."""
    unit: str = "row"
    numbers: np.ndarray | None = None
    """What the file calls each row, in `unit`s. In memory and in arrays, rows count from 0."""
    notes: list[str] = field(default_factory=list)
    index: Any = None
    """The index of the pandas object that it came from."""
    has_decimal_commas: bool = False

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __repr__(self) -> str:
        return f"<{len(self):,} rows in memory>"

    def take(self, rows: np.ndarray) -> "Source":
        numbers = np.arange(len(self)) if self.numbers is None else self.numbers
        index = None if self.index is None else self.index[rows]
        columns = [cells[rows] for cells in self.columns]
        return replace(self, columns=columns, numbers=numbers[rows], index=index)

    def place(self, row: int) -> str:
        return f"{self.unit} {row if self.numbers is None else self.numbers[row]}"


def check_size(rows: int, features: int) -> None:
    if rows > MAX_ROWS or features > MAX_FEATURES or rows * features > MAX_VALUES:
        raise InputError(
            f"the table has {rows:,} rows of {features:,} numbers, and the limits are "
            f"{MAX_ROWS:,} rows, {MAX_FEATURES:,} numbers a row and {MAX_VALUES:,} in all; "
            "use a sample of the rows, or fewer columns"
        )


def from_memory(data: Any) -> Source:
    """A copy of a data frame, an array, a tensor, a list of rows or a dict of columns."""
    import pandas as pd

    if isinstance(data, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(data)
        check_size(*frame.shape)
        if frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.nlevels > 1:
            return replace(_from_frame(frame), index=frame.index)
        named = frame.rename_axis("").reset_index(allow_duplicates=True)
        return replace(_from_frame(named), index=frame.index)
    is_pair = isinstance(data, tuple) and len(data) == 2
    if is_pair or (isinstance(data, dict) and "DESCR" in data):  # as scikit-learn loads its sets
        raise InputError("it holds more than a table; give the rows as data, and classes as label")
    if isinstance(data, dict):
        return _from_arrays({str(name): as_array(values) for name, values in data.items()})
    return _from_array(as_array(data))


def is_npy(value: Any) -> bool:
    return isinstance(value, str | PathLike) and str(value).endswith(".npy")


def from_labels(labels: Any) -> Source:
    import pandas as pd

    index = labels.index if isinstance(labels, pd.DataFrame | pd.Series) else None
    return replace(_from_array(as_array(labels)), index=index)


def from_file(path: Path, saved: "SavedAs", chosen: Sequence[str] = ()) -> Source:
    """Of a .npz file that has several tables, the one with the `chosen` arrays is read."""
    from emcom.metrics.io.json_records import ABSENT
    from emcom.metrics.io.names import split_names
    from emcom.metrics.io.parquet import is_parquet
    from emcom.metrics.io.tables import table_at

    if path.suffix.lower() in (".npy", ".npz"):
        return _from_numpy_file(path, split_names(",".join(chosen)))
    if path.suffix.lower() in (".pt", ".pth", ".pkl", ".pickle"):
        raise InputError(_PICKLED.replace("is damaged, or ", ""))
    if is_parquet(path):
        _check_parquet_size(path)
    else:
        check_bytes(path.stat().st_size, MAX_TEXT_BYTES)
    frame = table_at(path, saved)
    check_size(*frame.shape)
    facts, frame.attrs = frame.attrs, {}
    source = _from_frame(frame)
    for cells in source.columns:
        if cells.dtype == object:
            cells[[cell is ABSENT for cell in cells]] = None
    return replace(
        source,
        unit=frame.index.name,
        numbers=frame.index.to_numpy(),
        notes=facts["emcom"]["notes"],
        has_decimal_commas=facts["delimiter"] in (";", "\t") and _has_decimal_commas(source),
    )


def _has_decimal_commas(source: Source) -> bool:
    """Whether numbers have commas that cannot part thousands, and none has a point."""
    cells = "\n".join("\n".join(column) for column in source.columns)
    return bool(_DECIMAL_COMMA.search(cells)) and not _POINTED.search(cells)


def check_bytes(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"the table takes {size:,} bytes, and the limits are {MAX_TEXT_BYTES:,} for text and "
            f"{MAX_BYTES:,} for Parquet, .npy and .npz; use a sample of the rows"
        )


def as_array(data: Any) -> np.ndarray:
    if hasattr(data, "toarray"):  # SciPy's sparse matrices
        check_size(*data.shape)
        return data.toarray()
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        if data.is_floating_point() and data.element_size() < 4:  # NumPy has no bfloat16.
            data = data.float()
    try:
        return np.asarray(data)
    except (TypeError, ValueError):
        raise InputError("the rows do not make an array; give each the same length") from None


def _from_frame(frame: Any) -> Source:
    names = [str(name) for name in frame.columns]
    typed = (name for name, kind in zip(names, frame.dtypes, strict=True) if kind == "category")
    return Source(
        names, [cells.to_numpy(copy=True) for _, cells in frame.items()], frozenset(typed)
    )


def _from_array(array: np.ndarray) -> Source:
    if array.dtype.names:
        return _from_arrays({name: array[name] for name in array.dtype.names})
    (rows,) = _from_arrays({"data": array}).columns
    columns = list(rows.T) if rows.ndim == 2 else [rows]
    return Source([str(number) for number in range(len(columns))], columns)


def _from_arrays(arrays: dict[str, np.ndarray], remedy: str = "") -> Source:
    lengths = {name: len(array) if array.ndim else 0 for name, array in arrays.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length:,}" for name, length in list(lengths.items())[:20])
        raise InputError(
            f"the arrays differ in their rows ({found}); {remedy}keep only those of one table"
        )
    if not (rows := max(lengths.values(), default=0)):
        raise InputError("there are no rows; give an array, a data frame, or the path of a file")
    check_size(rows, sum(array.size // rows for array in arrays.values()))
    columns = [np.array(a if a.ndim == 1 else a.reshape(rows, -1)) for a in arrays.values()]
    return Source(list(arrays), columns)


def _from_numpy_file(path: Path, chosen: list[str]) -> Source:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _from_array(loaded)
        with loaded:
            check_bytes(sum(member.file_size for member in loaded.zip.infolist()))
            arrays = {name: np.asarray(loaded[name]) for name in loaded.files}
        if rows := {arrays[name].shape[:1] for name in chosen if name in arrays}:
            arrays = {name: array for name, array in arrays.items() if array.shape[:1] in rows}
        return _from_arrays(arrays, "name the features in columns, or ")
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(_PICKLED) from None


def _check_parquet_size(path: Path) -> None:
    """A small file can hold a huge table, and its footer tells."""
    import pyarrow.parquet as pq
    from pyarrow import ArrowException

    with suppress(ArrowException, OSError):  # The reader explains a damaged file.
        footer = pq.read_metadata(path)
        groups = map(footer.row_group, range(footer.num_row_groups))
        values = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
        check_size(footer.num_rows, values // max(footer.num_rows, 1))
