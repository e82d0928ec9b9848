"""Decide which columns are features, which gives the classes, and which only name the rows."""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile
from operator import not_
from pathlib import Path
from typing import Any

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
    drop_incomplete: bool = False
    fold_case: bool = False
    literal: bool = False
    weights: str | Source | None = None
    """The column of frequencies, or a source that has only those."""
    is_one_of_two: bool = False
    """Then `ignore` may name the other's columns, and the rows' names are needed to match them."""


@dataclass
class Table:
    features: list[Column] = field(default_factory=list)
    label: Column | None = None
    weights: Column | None = None
    row_names: Column | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    """Columns that were left out unasked, and why."""
    notes: list[str] = field(default_factory=list)
    lacks: set[str] = field(default_factory=set)
    """Of the columns that it was to ignore."""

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

        columns = filter(None, [*self.features, self.label, self.weights])
        kept = {column.name: cells(column) for column in columns}
        index = {"": self.row_names.texts()} if self.row_names else {}
        with atomic_path(path) as scratch:
            pd.DataFrame(index | kept).to_parquet(scratch, index=False)


def read_columns(source: Source, choices: Choices) -> Table:
    if not len(source):
        raise InputError("the table has no rows; give it some")
    lacks = _lacking(source, choices.ignore) if choices.is_one_of_two else set()
    choices = replace(
        choices, ignore=tuple(n for n in _parts(source, choices.ignore) if n not in lacks)
    )
    chosen, ignored, forced = (
        _find(source, getattr(choices, setting), setting)
        for setting in ("columns", "ignore", "categorical")
    )
    if choices.drop_incomplete:
        source, choices = _complete_rows(source, choices, chosen, ignored, forced)
    table = Table(label=_label(source, choices), notes=list(source.notes), lacks=lacks)
    table.weights = _weights(source, choices)
    if table.weights and isinstance(choices.weights, str):
        ignored.add(table.weights.name)
    as_written = {*forced, *source.categorical}
    if table.label and not (choices.literal or table.label.name in as_written):
        table.label.refuse_doubts(is_a_feature=False)
    if table.label and isinstance(choices.label, str):
        ignored.add(table.label.name)
    for name, cells in zip(source.names, source.columns, strict=True):
        if name in ignored:
            continue
        reader = ColumnReader(source, name, choices.decimal, choices.fold_case)
        if chosen and name not in chosen:
            if choices.is_one_of_two and not table.row_names:
                _leave_out(index := Table(), reader, cells, replace(choices, literal=True))
                table.row_names = index.row_names or reader.row_names(cells)
            continue
        is_asked_for = name in chosen | forced
        is_doubted = not (choices.literal or name in as_written)
        if not is_asked_for and _leave_out(table, reader, cells, choices):
            continue
        if not (is_asked_for or name in as_written) and (names := reader.row_names(cells)):
            if is_doubted:
                names.refuse_measures()
            table.row_names = names
            table.left_out[name] = "it differs in every row, so it names the rows"
            continue
        column = reader.categories(cells) if name in as_written else reader.read(cells)
        if name not in chosen and table.label and is_recoded(table.label, column):
            table.left_out[name] = "it repeats the label"
        elif is_doubted and not is_asked_for and column.counts_rows and len(source.names) > 1:
            table.left_out[name] = "it counts the rows"
        else:
            _take(table, column, is_doubted)
    if not table.features:
        reasons = "".join(f" ({name!r}: {why})" for name, why in table.left_out.items())
        raise InputError(f"no column is left as a feature{reasons}; name some in columns")
    check_size(len(table), table.width)
    return table


def _complete_rows(
    source: Source, choices: Choices, chosen: set[str], ignored: set[str], forced: set[str]
) -> tuple[Source, Choices]:
    """Without the rows that have a gap in a feature, in the label or in the weights."""
    apart, gaps = {"label": choices.label, "weights": choices.weights}, np.zeros(len(source), bool)
    own = _find(source, tuple(name for name in apart.values() if isinstance(name, str)), "label")
    for name, cells in zip(source.names, source.columns, strict=True):
        reader, is_asked_for = ColumnReader(source, name, choices.decimal), name in chosen | forced
        if name not in own and (name in ignored or (chosen and name not in chosen)):
            continue
        is_taken = name in own or is_asked_for
        if is_taken or not (_leave_out(Table(), reader, cells, choices) or reader.row_names(cells)):
            if (found := reader.gaps(cells, choices.literal or name in forced)).all():
                raise InputError(f"column {name!r} is empty; leave it out with ignore")
            gaps |= found
    sources = {k: v for k, v in apart.items() if isinstance(v, Source) and len(v) == len(source)}
    for setting, given in sources.items():
        gaps |= ColumnReader(given, setting).gaps(given.columns[0], choices.literal)
    rest: dict[str, Any] = {setting: given.take(~gaps) for setting, given in sources.items()}
    choices = replace(choices, **rest)
    if gaps.all():
        raise InputError("every row has a missing value; leave out a column with ignore")
    note = f"{gaps.sum():,} of {len(gaps):,} rows have a missing value, and are left out"
    notes = [*source.notes, *[f"{note}; {(~gaps).sum():,} rows remain"] * bool(gaps.any())]
    return replace(source.take(~gaps), notes=notes), choices


def _find(source: Source, names: tuple[str, ...], setting: str) -> set[str]:
    known = set(source.names)
    return {
        p if p in known else find_column(source.names, p, setting) for p in _parts(source, names)
    }


def _parts(source: Source, names: tuple[str, ...]) -> list[str]:
    """A name may be several, joined by commas."""
    return [part for n in names for part in ([n] if n in source.names else split_names(n))]


def _lacking(source: Source, names: tuple[str, ...]) -> set[str]:
    known = set(map(fold, source.names))
    return {part for part in _parts(source, names) if fold(part) not in known}


def _label(source: Source, choices: Choices) -> Column | None:
    label, reader = choices.label, partial(ColumnReader, fold_case=choices.fold_case)
    if isinstance(label, str):
        name = find_column(source.names, label, "label")
        return reader(source, name).categories(source.columns[source.names.index(name)])
    if label is None:
        return None
    name = _name_for(label, source, "label", "class")
    return reader(label, name).categories(label.columns[0])


def _weights(source: Source, choices: Choices) -> Column | None:
    if (given := choices.weights) is None:
        return None
    if isinstance(given, str):
        name = find_column(source.names, given, "frequencies")
        cells = source.columns[source.names.index(name)]
    else:
        name = _name_for(given, source, "frequencies", "weight")
        source, cells = given, given.columns[0]
    column = ColumnReader(source, name, choices.decimal).read(cells)
    if column.categories:
        raise InputError(f"frequencies must be numbers, and has {column.categories[0]!r}")
    return column


def _name_for(given: Source, source: Source, setting: str, thing: str) -> str:
    """A free name for a column that was given apart. It must have the table's rows."""
    if len(given) != len(source) or len(given.columns) > 1:
        raise InputError(
            f"{setting} has {len(given):,} rows of {len(given.columns)}, and the table has "
            f"{len(source):,} rows; give one {thing} for each row"
        )
    if _is_reordered(source.index, given.index):
        raise InputError(
            f"{setting}'s index has the table's rows in another order; match them with "
            f"{setting}.loc[data.index], or keep the order with {setting}.to_numpy()"
        )
    name = setting
    while name in map(fold, source.names):
        name += "_"
    return name


def _is_reordered(ours: pd.Index | None, theirs: pd.Index | None) -> bool:
    """pandas would match such rows by their index, and scikit-learn by their place."""
    if ours is None or theirs is None:
        return False
    return not ours.equals(theirs) and set(ours) == set(theirs)


def is_recoded(label: Column, column: Column) -> bool:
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
    # Only the first columns can be an index that has no name.
    if not (name or choices.literal) and "" in dropwhile(not_, reader.source.names):
        raise InputError("a column has no name; give it one, or give its place in ignore")
    codes, names = pd.factorize(pd.Series(cells.ravel()).astype(str).fillna(""))
    is_measured = names.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()  # as a body mass index is
    if not _INDEX.fullmatch(name) and name != "index" and (len(names) < len(codes) or is_measured):
        return False
    table.left_out[reader.name] = "it is an index"
    if len(names) == len(codes) and not table.row_names:
        table.row_names = Column(reader.name, codes, list(names))
    return True


def _take(table: Table, column: Column, is_doubted: bool) -> None:
    name = column.name
    if any(name == other.name for other in table.features):
        raise InputError(f"two columns are named {name!r}; rename one")
    if is_doubted:
        column.refuse_doubts()
    if column.categories and column.width > MAX_CATEGORIES:
        raise InputError(
            f"column {name!r} has {column.width:,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}; merge some, or leave it out with ignore"
        )
    table.features.append(column)


def _listed(names: list[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    if len(names) > _NAMES_SHOWN:
        return f"{len(names):,} columns ({', '.join([*shown[:2], '...', *shown[-2:]])})"
    return ", ".join(shown)
