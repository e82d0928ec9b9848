"""What a game tells the rest of emcom about itself, so that nobody has to ask for its class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from gymnasium import spaces

from .rounds import Role

if TYPE_CHECKING:
    from .world import World

ObjectKind = Literal["vectors", "rows", "images", "sprites", "photos"]


@dataclass(frozen=True)
class Sight:
    """What one seat sees of a round, apart from the message."""

    kind: Literal["nothing", "attributes", "vectors", "images"]
    in_set: bool = False

    @classmethod
    def of(cls, view: dict[str, spaces.Space], in_set: bool = False) -> "Sight":
        """The richest kind of thing among a view's entries."""
        if any(map(holds_images, view.values())):
            return cls("images", in_set)
        if any(isinstance(space, spaces.Box) for space in view.values()):
            return cls("vectors", in_set)
        return cls("attributes" if view else "nothing", in_set)


@dataclass(frozen=True)
class Answer:
    """The listener gives an object's attributes, one of `size`, or `size` labels or reals."""

    kind: Literal["attributes", "choice", "labels", "values"]
    size: int
    values: tuple[int, ...] = ()
    """For attributes, how many values each has. The guess is the object's row-major index."""
    among: str | None = None
    """The entry of the listener's view that holds an object for each choice or label."""
    reward: Literal["whole", "parts", "own"] = "whole"
    """+1 or -1 for the whole answer, the mean of that over its parts, or the game's own rule.

    A real value's part is minus its squared error.
    """


@dataclass(frozen=True)
class Declaration:
    speaker: Sight
    listener: Sight
    answer: Answer
    objects: ObjectKind | None = None
    """Set games: what the objects are. Sprites are images of one small figure on black."""
    load_world: "Callable[[], World] | None" = None
    one_target: bool = False
    """Set games: a round is about one object, which both seats see."""
    holds_out: bool = False
    """Some concepts are kept from training."""
    is_tabulable: bool = False
    """The rules are exactly those of `RefGame-v0`, so a table of objects can stand in for them."""
    target_only: bool = False
    """Set games: the speaker's set is the one target, with no distractors."""

    @property
    def world(self) -> "World | None":
        """Set games: the views' `objects` are ids in this world. Asking for it loads its data."""
        return self.load_world() if self.load_world else None

    def sight(self, role: Role) -> Sight:
        return self.speaker if role == "speaker" else self.listener


def holds_images(space: spaces.Space) -> bool:
    """Three or more axes, or two of bytes: a gray image with no axis of channels."""
    axes = len(space.shape or ())
    return isinstance(space, spaces.Box) and (axes > 2 or (axes == 2 and space.dtype == np.uint8))


def is_stack_of(space: spaces.Space, count: int) -> bool:
    """Whether the space holds that many objects, and not one image with that many channels."""
    shape = space.shape or ()
    if not isinstance(space, spaces.Box | spaces.MultiDiscrete) or len(shape) < 2:
        return False
    is_one_image = holds_images(space) and (len(shape) == 2 or (len(shape) == 3 and count <= 4))
    return shape[0] == count and not is_one_image
