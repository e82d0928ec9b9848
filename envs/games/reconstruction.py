"""The capacity paper's game: the speaker sees an object, and the listener names it."""

import math
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, model_validator

from ..game import Game
from ..rounds import SEEN, UNSEEN, Role, Rounds, Split
from ..settings import Seed

MAX_OBJECTS = 1_000_000


class ReconstructionGame(Game):
    """An object is one value of each attribute, and every object is a concept.

    Speaker: sees `object`, and says `message_length` symbols. There is no end symbol.
    Listener: sees `message`, and picks the object's row-major index.
    Reward: +1 for the right object, and -1 otherwise.
    """

    attributes: Annotated[
        tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=1, max_length=32)
    ] = (3, 3)
    """How many values each attribute has."""
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Share of the objects that only the test split deals."""
    data_seed: Seed = 0
    """Seed that picks the held-out objects."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.object_count > MAX_OBJECTS:
            raise ValueError(
                f"attributes {self.attributes} make {self.object_count:,} objects, too many for "
                f"memory: the limit is {MAX_OBJECTS:,}; use fewer attributes or values"
            )
        if self.holdout and not 0 < len(self.unseen_objects) < self.object_count:
            raise ValueError(
                f"holdout {self.holdout} reserves {len(self.unseen_objects)} of the "
                f"{self.object_count} objects; it must reserve at least one and leave at least one"
            )
        return self

    @property
    def object_count(self) -> int:
        return math.prod(self.attributes)

    @cached_property
    def unseen_objects(self) -> np.ndarray:
        order = np.random.default_rng(self.data_seed).permutation(self.object_count)
        return np.sort(order[: round(self.holdout * self.object_count)])

    @cached_property
    def seen_objects(self) -> np.ndarray:
        return np.flatnonzero(self._groups == SEEN)

    @cached_property
    def concept_names(self) -> list[str]:
        return [f"({', '.join(map(str, values))})" for values in np.ndindex(*self.attributes)]

    def view_spaces(self, role: Role) -> dict[str, spaces.Space]:
        return {"object": spaces.MultiDiscrete(list(self.attributes))} if role == "speaker" else {}

    def guess_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.object_count)

    def deal(self, rng: np.random.Generator, count: int, split: Split = "train") -> Rounds:
        objects = self.unseen_objects if split == "test" and self.holdout else self.seen_objects
        return self.rounds_about(objects[rng.integers(len(objects), size=count)])

    def exam(self, rng: np.random.Generator, count: int, split: Split) -> Rounds:
        """Every object equally often, so that chance does not tilt the scores."""
        objects = np.arange(self.object_count) if split == "test" else self.seen_objects
        if len(objects) > count:
            return self.rounds_about(rng.choice(objects, count, replace=False))
        return self.rounds_about(np.tile(objects, count // len(objects)))

    def rounds_about(self, objects: np.ndarray) -> Rounds:
        view = {"object": self.meanings(objects)}
        return Rounds(objects, objects, view, group=self._groups[objects])

    def meanings(self, concepts: np.ndarray) -> np.ndarray:
        strides, sizes = self._digits
        return concepts[:, None] // strides % sizes

    def ideal_messages(self, concepts: np.ndarray) -> np.ndarray:
        """One symbol for each attribute, where the channel has room for that."""
        spare = self.message_length - len(self.attributes)
        if spare < 0 or self.vocab_size < max(self.attributes):
            return super().ideal_messages(concepts)
        return np.pad(self.meanings(concepts), [(0, 0), (0, spare)])

    def loggable(self, guesses: np.ndarray) -> np.ndarray:
        return self.meanings(guesses)

    def log_info(self) -> dict[str, Any]:
        return {"guess": "meaning"}

    def guess_text(self, guess: np.ndarray) -> str:
        return self.concept_names[int(guess)]

    @cached_property
    def _groups(self) -> np.ndarray:
        groups = np.full(self.object_count, SEEN)
        groups[self.unseen_objects] = UNSEEN
        return groups

    @cached_property
    def _digits(self) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.array(self.attributes)
        return self.object_count // np.cumprod(sizes), sizes
