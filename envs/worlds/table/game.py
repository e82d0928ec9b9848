"""The set games over a table."""

import copy
import os
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, InstanceOf, field_serializer, field_validator

from emcom.envs.declaration import Declaration
from emcom.envs.game import Game, MessageLength, VocabSize
from emcom.envs.games.set_game import ObjectCount, SetGame
from emcom.envs.rounds import Rounds
from emcom.metrics.errors import InputError

from .features import encode
from .source import Source, from_labels, from_memory, is_npy
from .world import TableWorld

SAVED_TABLE = "table.parquet"


class TableGame(SetGame):
    """A set game over the rows of a table. Distractors are other rows, or of other classes."""

    vocab_size: VocabSize = 10
    """Number of content symbols."""
    message_length: MessageLength = 4
    """Most content symbols in a message."""
    targets: ObjectCount = 5
    """Targets that each agent sees."""
    distractors: ObjectCount = 5
    """Distractors that each agent sees."""
    data: Path | InstanceOf[Source] | None = None
    """A text, .xlsx, Parquet, .npy or .npz file; from Python, also an array or a data frame."""
    label: str | InstanceOf[Source] | None = None
    """The column of classes, or a .npy file of them; from Python, also a class for each row."""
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

    reading_settings: ClassVar[tuple[str, ...]] = ("label", "columns", "ignore", "categorical")
    """Those that `self_contained` may rewrite to suit its copy."""

    @field_validator("data", mode="before")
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

    @field_validator("columns", "ignore", "categorical", mode="before")
    @classmethod
    def _take_names(cls, names: Any) -> tuple[str, ...]:
        return (str(names),) if np.ndim(names) == 0 else tuple(map(str, names))

    @field_serializer("data", "label", when_used="json-unless-none")
    def _as_text(self, value: Any) -> str:
        return str(value)

    @cached_property
    def world(self) -> TableWorld:
        # Making another game should not wait for pandas.
        from emcom.metrics.io.saved_as import SavedAs

        from .loading import load, load_label
        from .table import Choices

        if self.data is None:
            raise InputError("this game needs a table; give one as data, as in --data digits.csv")
        label = load_label(self.label)
        choices = Choices(label, *(getattr(self, each.name) for each in fields(Choices)[1:]))
        saved = SavedAs((), self.encoding, self.header, self.delimiter, self.literal)
        table = load(self.data, choices, saved)
        by_class = self.holdout_by == "classes"
        if not table.label and (by_class or self.kind != "ref"):
            likely = [name for name, why in table.left_out.items() if "classes" in why]
            raise InputError(
                f"{'holding out classes' if self.kind == 'ref' else 'this game'} needs classes; "
                f"name their column in label, as in --label {[*likely, 'species'][0]}"
            )
        distance = self.meaning_distance
        return TableWorld(table, self.holdout, by_class, self.scale, distance, self.data_seed)

    @property
    def object_kind(self) -> Literal["rows"]:
        return "rows"

    def declare(self) -> Declaration:
        plain = super().declare()
        by_concept = self.label is None or self.holdout_by == "classes"
        return replace(plain, holds_out=plain.holds_out and by_concept)

    def held_out_exam(self, rng: np.random.Generator, most: int) -> tuple[Rounds, int] | None:
        if self.kind != "ref" or not self.holdout:
            return None
        self.check_split("test")
        hand = self.world.held_out_hand(rng, most, self.distractors)
        return self.arrange(rng, hand), len(self.world.held_out.objects)

    def encode_objects(self, objects: Any) -> np.ndarray:
        from .new_rows import read_like

        known, training = self.world.table.features, self.world.trained_objects
        assert training is not None
        return encode(
            known, training, self.scale, read_like(objects, known, self.decimal, self.fold_case)
        )

    def fingerprint(self) -> dict[str, Any]:
        return self.world.fingerprint()

    def as_seen_by(self, trained: Game) -> Self:
        """Another split would scale the columns otherwise than the agents learned them."""
        ours, theirs = self.fingerprint(), trained.fingerprint()
        is_same = all(ours[key] == theirs.get(key) for key in ("columns", "order of columns"))
        if not (is_same and isinstance(trained, TableGame)):
            raise InputError(
                "the agents were trained on another table, or on other columns of it; "
                "use runs and games over the same rows"
            )
        game, world = self.model_copy(), copy.copy(self.world)
        world.features = trained.world.features
        vars(game)["world"] = world
        return game

    def self_contained(self, folder: Path) -> Self:
        if not (any(isinstance(v, Source) for v in (self.data, self.label)) or is_npy(self.label)):
            return self
        table = self.world.table
        table.save(folder / SAVED_TABLE)
        saved: dict[str, Any] = {"data": folder / SAVED_TABLE}
        saved |= {"label": table.label and table.label.name}
        # Settings may name only columns that were saved.
        saved |= {"ignore": (), "columns": [c.name for c in table.features if self.columns]}
        if self.categorical:
            saved["categorical"] = [c.name for c in table.features if c.categories]
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | saved)

    def ideal_messages(self, concepts: np.ndarray) -> np.ndarray:
        if self.label is None:  # Unlike a trained pair, the scripted one names each row.
            super().warn_if_channel_is_narrow()
        return super().ideal_messages(concepts)

    def warn_if_channel_is_narrow(self) -> None:
        """Picking a row from a few takes far fewer messages than there are rows."""
        if self.label is not None or self.channel.capacity < self.set_size:
            super().warn_if_channel_is_narrow()
