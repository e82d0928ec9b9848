"""Decide which columns are features, which gives the classes, and which only name the rows."""

import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import atomic_path
from emcom.metrics.io.names import find_column, fold, split_names

from .columns import Column, ColumnReader
from .source import Source, check_size

MAX_CATEGORIES = 1_000
LABEL_NAMES = ("target", "targets", "label", "labels", "class")
_BESIDE_VECTORS = ("y", "y_train", "y_test", "arr_1")  # The last is np.savez(file, X, y).
_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|level_\d+")
_ID = re.compile(r"(.*[_ .-])?(id|idx|index)|row")
_NAMES_SHOWN = 6


@dataclass(frozen=True)
class Choices:
    """The game's settings that say how to read the table."""

    label: str | Source | None = None
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    decimal: str = "."


@dataclass
class Table:
    features: list[Column] = field(default_factory=list)
    label: Column | None = None
    row_names: Column | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    """Columns that were left out unasked, and why."""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.features[0].values)

    @property
    def width(self) -> int:
        return sum(column.width for column in self.features)

    def summary(self) -> str:
        parts = [f"{len(self):,} rows"]
        for kind, is_category in (("numbers", False), ("categories", True)):
            if names := [c.name for c in self.features if bool(c.categories) == is_category]:
                parts.append(f"{kind} from {_listed(names)}")
        if self.label:
            parts.append(f"{self.label.width:,} classes from {self.label.name!r}")
        return "; ".join(parts)

    def save(self, path: Path) -> None:
        """As Parquet, where a column of categories keeps its type."""

        def cells(column: Column) -> object:
            if column.categories:
                return pd.Categorical.from_codes(column.values, pd.Index(column.categories))
            return column.values[:, 0] if column.width == 1 else list(column.values)

        kept = {column.name: cells(column) for column in [*self.features, self.label] if column}
        index = {"": self.row_names.texts()} if self.row_names else {}
        with atomic_path(path) as scratch:
            pd.DataFrame(index | kept).to_parquet(scratch, index=False)


def read_columns(source: Source, choices: Choices) -> Table:
    if not len(source):
        raise InputError("the table has no rows; give it some")
    chosen, ignored, forced = (
        _find(source, getattr(choices, setting), setting)
        for setting in ("columns", "ignore", "categorical")
    )
    table = Table(label=_label(source, choices.label), notes=list(source.notes))
    if table.label and table.label.name not in forced:
        table.notes += islice(table.label.doubts(), 1)
    if table.label and isinstance(choices.label, str):
        ignored.add(table.label.name)
    for name, cells in zip(source.names, source.columns, strict=True):
        if name in ignored or (chosen and name not in chosen):
            continue
        reader = ColumnReader(source, name, choices.decimal)
        if name not in chosen | forced and _leave_out(table, reader, cells, choices):
            continue
        is_category = name in forced or name in source.categorical
        column = reader.categories(cells) if is_category else reader.read(cells)
        if name not in chosen and not is_category and column.categories and _differ(column):
            table.row_names = column
            table.left_out[name] = "it differs in every row, so it names the rows"
        elif name not in chosen and table.label and _is_recoded(table.label, column):
            table.left_out[name] = "it repeats the label"
        else:
            _take(table, column, doubt=name not in chosen | forced)
    if not table.features:
        reasons = "".join(f" ({name!r}: {why})" for name, why in table.left_out.items())
        raise InputError(f"no column is left as a feature{reasons}; name some in columns")
    check_size(len(table), table.width)
    return table


def _find(source: Source, names: tuple[str, ...], setting: str) -> set[str]:
    """A name may be several, joined by commas."""
    parts = (part for n in names for part in ([n] if n in source.names else split_names(n)))
    known = set(source.names)
    return {p if p in known else find_column(source.names, p, setting) for p in parts}


def _label(source: Source, label: str | Source | None) -> Column | None:
    if isinstance(label, str):
        name = find_column(source.names, label, "label")
        return ColumnReader(source, name).categories(source.columns[source.names.index(name)])
    if label is None:
        return None
    if len(label) != len(source) or len(label.columns) > 1:
        raise InputError(
            f"label has {len(label):,} rows of {len(label.columns)}, and the table has "
            f"{len(source):,} rows; give one class for each row"
        )
    if _is_reordered(source.index, label.index):
        raise InputError(
            "label's index has the table's rows in another order; match them with "
            "label.loc[data.index], or keep the order with label.to_numpy()"
        )
    name = "label"
    while name in map(fold, source.names):
        name += "_"
    return ColumnReader(label, name).categories(label.columns[0])


def _is_reordered(ours: pd.Index | None, theirs: pd.Index | None) -> bool:
    """pandas would match such rows by their index, and scikit-learn by their place."""
    if ours is None or theirs is None:
        return False
    return not ours.equals(theirs) and set(ours) == set(theirs)


def _is_recoded(label: Column, column: Column) -> bool:
    """Whether the column has one value for each class, as the classes' names or numbers do."""
    if column.values.size != len(label.values) or not 1 < label.width < len(label.values):
        return False
    codes, values = pd.factorize(column.values.ravel())
    return len(values) == label.width and bool((codes == pd.factorize(label.values)[0]).all())


def _leave_out(table: Table, reader: ColumnReader, cells: np.ndarray, choices: Choices) -> bool:
    """Whether the column's name shows that it is no feature. If so, the table records why."""
    name = fold(reader.name)
    if cells.ndim > 1 and cells.shape[1] > 1:
        return False
    # scikit-learn's X and y. Beside a plain x, y is a coordinate.
    has_vectors = any(column.ndim > 1 for column in reader.source.columns)
    if name in LABEL_NAMES or (name in _BESIDE_VECTORS and has_vectors):
        remedy = "" if choices.label else "; set label to use them"
        table.left_out[reader.name] = f"it seems to hold classes{remedy}"
        return True
    if not (_INDEX.fullmatch(name) or _ID.fullmatch(name)):
        return False
    codes, names = pd.factorize(pd.Series(cells.ravel()).astype(str).fillna(""))
    is_measured = names.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()  # as a body mass index is
    if not _INDEX.fullmatch(name) and name != "index" and (len(names) < len(codes) or is_measured):
        return False
    table.left_out[reader.name] = "it is an index"
    if len(names) == len(codes) and not table.row_names:
        table.row_names = Column(reader.name, codes, list(names))
    return True


def _take(table: Table, column: Column, doubt: bool) -> None:
    name = column.name
    if any(name == other.name for other in table.features):
        raise InputError(f"two columns are named {name!r}; rename one")
    if column.categories and column.width > MAX_CATEGORIES:
        raise InputError(
            f"column {name!r} has {column.width:,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}; merge some, or leave it out with ignore"
        )
    table.features.append(column)
    if doubt:
        table.notes += islice(column.doubts(), 1)


def _differ(column: Column) -> bool:
    return column.width == len(column.values)


def _listed(names: list[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    if len(names) > _NAMES_SHOWN:
        return f"{len(names):,} columns ({', '.join([*shown[:2], '...', *shown[-2:]])})"
    return ", ".join(shown)
