"""The set games over a table."""

import copy
import os
import re
from dataclasses import replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, InstanceOf, field_serializer, field_validator

from emcom.envs.declaration import Declaration
from emcom.envs.game import Game
from emcom.envs.games.set_game import DistractorCount, ObjectCount
from emcom.envs.rounds import Role
from emcom.envs.rules import MessageLength, VocabSize
from emcom.envs.worlds.rows.game import RowGame, row_weights
from emcom.metrics.errors import InputError

from .features import encode
from .source import Source, from_labels, from_memory, is_npy
from .world import TableWorld

if TYPE_CHECKING:
    from .table import Table

SAVED_TABLE, SAVED_LISTENERS_TABLE = "table.parquet", "listener-table.parquet"
_BY_RULE = ("uniform", "zipf")
_MOST_WEIGHTS_IN_A_CONFIG = 10_000


class TableGame(RowGame):
    """A set game over the rows of a table. Distractors are other rows, or of other classes."""

    vocab_size: VocabSize = 10
    """Number of content symbols."""
    message_length: MessageLength = 4
    """Most content symbols in a message."""
    targets: ObjectCount = 5
    """Targets that each agent sees."""
    distractors: DistractorCount = 5
    """Distractors that each agent sees: up to 200, or 10,000 where there is one target."""
    data: Path | InstanceOf[Source] | None = None
    """A text, .xlsx, Parquet, .npy or .npz file; from Python, also an array or a data frame."""
    label: str | InstanceOf[Source] | None = None
    """The column of classes, or a .npy file of them; from Python, also a class for each row."""
    listener_data: Path | InstanceOf[Source] | None = None
    """A second table with the same rows, which is what the listener sees of each."""
    frequencies: str | tuple[float, ...] | InstanceOf[Source] = "uniform"
    """How often a row is the target: uniform, zipf, a column, a .npy file, or a weight for each."""
    columns: tuple[str, ...] = ()
    """The columns to take as features. Default: all but an index, names of rows, and classes."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out."""
    categorical: tuple[str, ...] = ()
    """Columns to take as categories, though they hold numbers."""
    scale: bool = True
    """Give each column of numbers mean 0 and deviation 1 over the training rows."""
    holdout: Annotated[float, Field(ge=0, le=0.9)] = 0.2
    """Share of the rows, or of the classes, that only the test deals."""
    holdout_by: Literal["rows", "classes"] = "rows"
    """What is held out."""
    meaning_distance: Literal["auto", "euclidean", "cosine", "hamming"] = "auto"
    """Between rows, for rho. auto is hamming if every column holds categories, else euclidean."""
    decimal: Literal[".", ","] = "."
    """The decimal mark in numbers that are written as text."""
    encoding: str | None = None
    """Of a text file. Default: UTF-8."""
    header: bool | None = None
    """Whether a line of the file names the columns. Without one they are 1, 2 and so on."""
    delimiter: str | None = None
    """Between the cells of a text file: a character, tab, space or none. Default: as it shows."""
    drop_incomplete: bool = False
    """Leave out the rows that have a missing value."""
    fold_case: bool = False
    """Categories that differ only in letter case, width or a full stop are one."""
    literal: bool = False
    """Take every row and cell as it is written, though it looks like a gap, a slip or a date."""

    listener_sees_rows: ClassVar[bool] = True
    """Whether the listener is shown rows, so that those which it sees as alike count as one."""
    reading_settings: ClassVar[tuple[str, ...]] = (
        "label",
        "frequencies",
        "columns",
        "ignore",
        "categorical",
    )
    """Those that `self_contained` may rewrite to suit its copy."""

    @field_validator("data", "listener_data", mode="before")
    @classmethod
    def _take_data(cls, data: Any) -> Path | Source | None:
        if isinstance(data, str | os.PathLike):
            return Path(data).expanduser().absolute()
        return data if data is None or isinstance(data, Source) else from_memory(data)

    @field_validator("label", mode="before")
    @classmethod
    def _take_label(cls, label: Any) -> str | Source | None:
        if label is None or isinstance(label, Source):
            return label
        if is_npy(label):
            return str(Path(label).expanduser().absolute())
        return str(label) if np.isscalar(label) or isinstance(label, Path) else from_labels(label)

    @field_validator("frequencies", mode="before")
    @classmethod
    def _take_frequencies(cls, given: Any) -> Any:
        if isinstance(given, str) and re.fullmatch(
            r"[\[(]?[-+.\deE]+([ ,]+[-+.\deE]+){2,}[\])]?", given
        ):
            return tuple(re.findall(r"[-+.\deE]+", given))
        if isinstance(given, list | tuple) and len(given) <= _MOST_WEIGHTS_IN_A_CONFIG:
            is_plain = all(isinstance(each, str | Real) and each == each for each in given)
            return tuple(given) if is_plain else from_labels(given)
        return cls._take_label(given)

    @field_validator("columns", "ignore", "categorical", mode="before")
    @classmethod
    def _take_names(cls, names: Any) -> tuple[str, ...]:
        return (str(names),) if np.ndim(names) == 0 else tuple(map(str, names))

    @field_serializer("data", "listener_data", "label", "frequencies", when_used="json-unless-none")
    def _as_text(self, value: Any) -> Any:
        return value if isinstance(value, tuple) else str(value)

    @cached_property
    def world(self) -> TableWorld:
        if self.data is None:
            raise InputError("this game needs a table; give one as data, as in --data digits.csv")
        table, listeners = self._tables()
        by_class = self.holdout_by == "classes"
        if not table.label and (by_class or self.kind != "ref"):
            likely = [name for name, why in table.left_out.items() if "classes" in why]
            raise InputError(
                f"{'holding out classes' if self.kind == 'ref' else 'this game'} needs classes; "
                f"name their column in label, as in --label {[*likely, 'species'][0]}"
            )
        given: Any = table.weights.values if table.weights else self.frequencies
        dealing, distance = self.dealing(row_weights(given, len(table))), self.meaning_distance
        return TableWorld(
            table,
            self.holdout,
            by_class,
            self.scale,
            distance,
            self.data_seed,
            dealing,
            listeners,
            self.listener_sees_rows,
        )

    def declare(self) -> Declaration:
        plain = super().declare()
        by_concept = self.label is None or self.holdout_by == "classes"
        return replace(plain, holds_out=plain.holds_out and by_concept)

    def encode_objects(self, objects: Any) -> np.ndarray:
        return self._encoded("speaker", objects)

    def encode_candidates(self, objects: Any) -> np.ndarray:
        return self._encoded("listener", objects)

    def fingerprint(self) -> dict[str, Any]:
        return self.world.fingerprint()

    def as_seen_by(self, trained: Game) -> Self:
        """Another split would scale the columns otherwise than the agents learned them."""
        ours, theirs = self.fingerprint(), trained.fingerprint()
        keys = ("columns", "order of columns", "listener_data")
        is_same = all(ours.get(key) == theirs.get(key) for key in keys)
        if not (is_same and isinstance(trained, TableGame)):
            raise InputError(
                "the agents were trained on another table, or on other columns of it; "
                "use runs and games over the same rows"
            )
        game, world = self.model_copy(), copy.copy(self.world)
        world.features, world.listeners = trained.world.features, trained.world.listeners
        vars(game)["world"] = world
        return game

    def self_contained(self, folder: Path) -> Self:
        apart = (self.label, self.frequencies)
        in_memory = [isinstance(each, Source) for each in (self.data, self.listener_data, *apart)]
        if not (any(in_memory) or any(map(is_npy, apart))):
            return self
        table = self.world.table
        folder.mkdir(parents=True, exist_ok=True)
        table.save(folder / SAVED_TABLE)
        saved: dict[str, Any] = {"data": folder / SAVED_TABLE}
        saved["label"] = table.label and table.label.name
        saved["frequencies"] = table.weights.name if table.weights else self.frequencies
        # Settings may name only columns that were saved.
        saved |= {"ignore": (), "columns": [c.name for c in table.features if self.columns]}
        if self.categorical:
            saved["categorical"] = [c.name for c in table.features if c.categories]
        if listeners := self.world.listeners:
            saved["listener_data"] = folder / SAVED_LISTENERS_TABLE
            listeners.table.save(saved["listener_data"])
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | saved)

    def brought_by(self, changes: dict[str, Any]) -> dict[str, Any]:
        """A column of weights that is no longer used must not become a feature."""
        is_a_column = isinstance(self.frequencies, str) and self.frequencies not in _BY_RULE
        if is_a_column and "frequencies" in changes:
            return {"ignore": (*self.ignore, self.frequencies)}
        return {}

    def ideal_messages(self, concepts: np.ndarray) -> np.ndarray:
        if self.label is None:  # Unlike a trained pair, the scripted one names each row.
            super().warn_if_channel_is_narrow()
        return super().ideal_messages(concepts)

    def warn_if_channel_is_narrow(self) -> None:
        """Picking a row from a few takes far fewer messages than there are rows."""
        if self.label is not None or self.channel.capacity < self.set_size:
            super().warn_if_channel_is_narrow()

    def _tables(self) -> tuple["Table", "Table | None"]:
        """The speaker's, and the listener's if it has its own."""
        # Making another game should not wait for pandas.
        from emcom.metrics.io.saved_as import SavedAs

        from .loading import load, load_column
        from .table import Choices
        from .two_tables import matched

        given: Any = None if self.frequencies in _BY_RULE else self.frequencies
        given = from_labels(given) if isinstance(given, tuple) else given
        for_both = Choices(decimal=self.decimal, fold_case=self.fold_case, literal=self.literal)
        choices = replace(
            for_both,
            label=load_column(self.label, "label", "classes"),
            weights=load_column(given, "frequencies", "weights"),
            columns=self.columns,
            ignore=self.ignore,
            categorical=self.categorical,
            drop_incomplete=self.drop_incomplete,
        )
        saved = SavedAs((), self.encoding, self.header, self.delimiter, self.literal)
        assert self.data is not None
        if self.listener_data is None:
            return load(self.data, choices, saved), None
        if self.drop_incomplete:
            raise InputError(
                "with drop_incomplete the rows of data and listener_data would no longer match; "
                "take those rows out of both yourself"
            )
        table = load(self.data, replace(choices, is_one_of_two=True), saved)
        no_features = (*self.ignore, *(c.name for c in (table.label, table.weights) if c))
        choices = replace(for_both, ignore=no_features, is_one_of_two=True)
        return table, matched(table, load(self.listener_data, choices, saved, "listener_data"))

    def _encoded(self, role: Role, rows: Any) -> np.ndarray:
        from .new_rows import read_like

        known = self.world.shown_to(role).table.features
        given = read_like(rows, known, self.decimal, self.fold_case)
        return encode(known, self.world.trained_objects, self.scale, given)
