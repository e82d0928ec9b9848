"""A table as a world: an object's id is its row's number."""

import copy
import hashlib
import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from emcom.envs.rounds import HELD_OUT, UNSEEN, Role, Split
from emcom.metrics.errors import InputError

from ...world import World
from ..by_class import Shelf
from ..rows.shelf import Dealing
from ..rows.world import RowWorld
from .features import encode, first_copies, first_linked, rows_among
from .split import FEWEST_CLASSES, held_out_classes, held_out_rows

if TYPE_CHECKING:
    from .table import Table

_PICTURE = 64
_MOST_DIGESTS = 200


class TableWorld(RowWorld):
    """A concept is a class or, with no label, a row. Rows that are alike count as one."""

    trained_objects: np.ndarray
    listeners: "TableWorld | None" = None
    """The same world with the listener's own columns, if it has any."""

    def __init__(
        self,
        table: "Table",
        holdout: float,
        by_class: bool,
        scale: bool,
        distance: str,
        seed: int,
        dealing: Dealing,
        listeners: "Table | None" = None,
        listener_sees_rows: bool = True,
    ) -> None:
        """Rows that either agent sees as alike are one concept, and are held out together."""
        self.table, self.holdout = table, holdout
        self.summary, self.fixed_objects = table.summary(), len(table)
        originals = copies = first_copies(table.features)
        if listeners:
            copies = first_copies([*table.features, *listeners.features])
            if listener_sees_rows:
                originals = first_linked(originals, first_copies(listeners.features))
        if table.label:
            self.classes, self.concept_names = table.label.values, table.label.categories or []
            dealt = np.arange(len(table))
        else:
            firsts, self.classes = np.unique(originals, return_inverse=True)
            self.concept_names = [self._row_name(row) for row in firsts.tolist()]
            dealt = np.unique(copies)

        rng = np.random.default_rng(seed)
        if by_class:
            held = held_out_classes(rng, len(self.concept_names), holdout)[self.classes]
        else:
            held = held_out_rows(rng, originals, self.classes if table.label else None, holdout)
        self.trained_objects = ~held
        self.trained_concepts = np.bincount(self.classes, ~held) > 0
        self.held_out_group = HELD_OUT if table.label and not by_class else UNSEEN
        self._show(table, scale)
        if distance == "auto":
            distance = "hamming" if all(c.categories for c in table.features) else "euclidean"
        self.distance = distance
        if distance == "hamming":
            self.object_meanings = np.column_stack([column.values for column in table.features])
        else:
            self.object_meanings = self.features
        self.meanings = self._class_meanings() if table.label else self.object_meanings[firsts]
        self._weights = dealing.weights
        if dealing.weights is not None and not table.label:  # A row stands for its copies too.
            dealing = replace(dealing, weights=np.bincount(copies, dealing.weights, len(table)))
        self.shelve(dealt[~held[dealt]], dealt[held[dealt]], dealing)
        if listeners:
            own = copy.copy(self)
            own._show(listeners, scale)
            self.listeners = own
            self.summary += f"; the listener sees {listeners.summary().partition('; ')[2]}"

    def shown_to(self, role: Role) -> "TableWorld":
        return self.listeners if self.listeners and role == "listener" else self

    def check(self, split: Split, targets: int, distractors: int) -> None:
        self._check(self.training, "training", "lower", targets, distractors)
        if split == "test" and self.holdout:
            self._check(self.held_out, "held-out", "raise", targets, distractors)
        super().check(split, targets, distractors)

    def pictures(self, objects: np.ndarray) -> np.ndarray:
        """A square of gray cells, one a feature, from black at its least to white at its most."""
        low, span = self._ranges
        side = math.isqrt(len(low) - 1) + 1
        cells = np.zeros((*objects.shape, side * side), np.uint8)
        cells[..., : len(low)] = 255 * ((self.features[objects] - low) / span)
        steps = np.arange(_PICTURE) * side // _PICTURE
        return np.stack([cells[..., side * steps[:, None] + steps]] * 3, axis=-3)

    def describe(self, object_id: int) -> str:
        label = f" ({self.concept_names[self.classes[object_id]]})" if self.table.label else ""
        return self._row_name(object_id) + label

    def log_info(self) -> dict[str, Any]:
        return {"meaning_distance": self.distance, "table": self.summary}

    def fingerprint(self) -> dict[str, Any]:
        """It follows the values, and not the format of the file that they came from."""
        columns = {
            column.name: _digest(column.values.astype(np.float32) + 0, column.categories)
            for column in self.table.features
        }
        found: dict[str, Any] = {"rows": len(self.table), "order of columns": _digest([*columns])}
        found["columns"] = columns if len(columns) <= _MOST_DIGESTS else _digest(columns)
        if label := self.table.label:
            found["label"] = _digest(label.values.astype(np.int32), label.categories)
        if self.listeners:
            found["listener_data"] = _digest(self.listeners.fingerprint()["columns"])
        if self._weights is not None:
            found["frequencies"] = _digest(self._weights.astype(np.float32))
        return found | {"split": _digest(self.trained_objects)}

    def trained_by(self, other: World | None) -> tuple[np.ndarray, np.ndarray] | None:
        """Masks of the concepts and rows here that training on another table dealt.

        None if `other` is no table, or is this one, however it is split.
        """
        unsplit = {"split": ""}
        if not isinstance(other, TableWorld) or (
            self.fingerprint() | unsplit == other.fingerprint() | unsplit
        ):
            return None
        assert other.trained_concepts is not None
        rows = rows_among(self.table.features, other.table.features, other.trained_objects)
        concepts = np.bincount(self.classes, rows) > 0
        if self.table.label and other.table.label:
            dealt = np.array(other.concept_names)[other.trained_concepts]
            concepts |= np.isin(self.concept_names, dealt)
        return concepts, rows

    def _show(self, table: "Table", scale: bool) -> None:
        self.table, self.features = table, encode(table.features, self.trained_objects, scale)
        self.object_space = spaces.Box(-np.inf, np.inf, self.features.shape[1:], np.float32)

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.features.min(axis=0).astype(float), self.features.max(axis=0)
        return low, np.where(high > low, high - low, 1)

    def _row_name(self, row: int) -> str:
        names = self.table.row_names
        name = names.categories[names.values[row]] if names and names.categories else str(row)
        return f"row {name}" if name.isdigit() else name

    def _class_meanings(self) -> np.ndarray:
        """Each class's mean row or, where values are only alike or not, its commonest values."""
        import pandas as pd

        by_class = pd.DataFrame(self.object_meanings).groupby(self.classes)
        if self.distance == "hamming":
            return by_class.agg(lambda values: values.mode()[0]).to_numpy()
        return by_class.mean().to_numpy()

    def _check(self, shelf: Shelf, part: str, turn: str, targets: int, distractors: int) -> None:
        remedies = "add rows, " + (f"{turn} holdout, " if self.holdout else "")
        remedies += "set holdout to 0, " * (shelf is self.held_out)
        sizes, label = shelf.sizes, self.table.label
        if not label:
            if len(sizes) <= distractors:
                raise InputError(
                    f"too few rows: the table has {len(self.concept_names):,} different ones, of "
                    f"which {len(sizes)} are {part} rows, and a round needs {distractors + 1}; "
                    f"{remedies}or lower distractors"
                )
            return
        if len(self.concept_names) < FEWEST_CLASSES:
            raise InputError(f"column {label.name!r} holds one class; a game needs two or more")
        if len(sizes) and sizes.min() < targets:
            name = self.concept_names[shelf.classes[sizes.argmin()]]
            raise InputError(
                f"too few rows: class {name!r} of column {label.name!r} has {sizes.min()} {part} "
                f"rows, and a round needs {targets}; {remedies}or lower targets"
            )
        if (others := sizes.sum() - sizes.max(initial=0)) < distractors:
            raise InputError(
                f"too few rows: {others} {part} rows lie outside the largest class of column "
                f"{label.name!r}, and a round needs {distractors}; {remedies}or lower distractors"
            )


def _digest(*parts: Any) -> str:
    content = (p.tobytes() if isinstance(p, np.ndarray) else repr(p).encode() for p in parts)
    return hashlib.sha256(b"".join(content)).hexdigest()[:12]
