"""What a set game needs from its data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from .channel import Channel
from .rounds import Role, Split


class Hand(NamedTuple):
    """Concepts with objects to illustrate them, a row a round, before any are shown to anyone."""

    concept: np.ndarray
    group: np.ndarray
    targets: np.ndarray
    distractors: np.ndarray


class World(ABC):
    """Concepts and their objects. An object is an integer id until an agent looks at it."""

    concept_names: Sequence[str]
    """The name of each concept."""
    object_space: spaces.Box
    """The space of one object, as agents see it."""
    meanings: np.ndarray | None
    """A row of attributes for each concept, if concepts have any."""
    fixed_objects: int | None = None
    """How many objects there are, if their ids count from 0 over a fixed data set."""
    photographs: Sequence[Path] | None = None
    """Each object's file, if the objects are photographs."""
    draws_sprites: bool = False
    """Each image is one small figure on black."""
    object_meanings: np.ndarray | None = None
    """A meaning for each of the fixed objects, which a round about one object logs."""
    object_classes: np.ndarray | None = None
    """The one concept that each fixed object belongs to. It comes with `trained_objects`."""
    trained_concepts: np.ndarray | None = None
    """A mask of the concepts that training deals."""
    trained_objects: np.ndarray | None = None
    """A mask of the fixed objects that training deals."""
    summary: str = ""
    """What was made of the user's data, in a line."""

    @abstractmethod
    def draw(
        self, rng: np.random.Generator, count: int, split: Split, targets: int, distractors: int
    ) -> Hand:
        """`count` concepts, each with that many different members and non-members."""

    @abstractmethod
    def is_member(self, concepts: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """Whether each object in a row belongs to that row's concept."""

    @abstractmethod
    def observe(self, objects: np.ndarray) -> np.ndarray:
        """The objects as agents see them, in the shape `objects.shape + object_space.shape`."""

    @abstractmethod
    def pictures(self, objects: np.ndarray) -> np.ndarray:
        """The objects as people see them: RGB, channels first."""

    @abstractmethod
    def describe(self, object_id: int) -> str:
        """One object's name."""

    def check(self, split: Split, targets: int, distractors: int) -> None:  # noqa: B027
        """Raise an `InputError` if `draw` could not fill such a hand."""

    def shown_to(self, role: Role) -> "World":
        """The world with its objects as that seat sees them."""
        return self

    def pooled(self, objects: np.ndarray, size: int, salt: int) -> np.ndarray:
        """Swap objects for like ones from a small pool, in worlds that generate their objects."""
        return objects

    @property
    def can_pool(self) -> bool:
        """Whether the world overrides `pooled`."""
        return type(self).pooled is not World.pooled

    def ideal_messages(self, concepts: np.ndarray, channel: Channel) -> np.ndarray:
        """A true language. By default it spells out each concept's number."""
        return channel.spell(concepts)

    def log_info(self) -> dict[str, Any]:
        """What `emcom.metrics` needs to know of this world in order to score a log."""
        return {}

    def concept_families(self) -> dict[str, np.ndarray]:
        """Masks over the concepts whose accuracy is worth reporting apart."""
        return {}
