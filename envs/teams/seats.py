"""A seat in a team: what its agent sees, does, says and hears."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from emcom.metrics.errors import InputError

MOST_VALUES_IN_A_VIEW = 65_536
MOST_OPTIONS = 10_000
_PLAIN = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


@dataclass(frozen=True)
class Seat:
    """One agent's place in a game of several turns."""

    view: spaces.Space
    """What it sees, apart from messages."""
    action: spaces.Space | None = None
    """What it can do, if anything."""
    vocabulary: int = 0
    """How many symbols it can choose from; 0 if it never speaks."""
    hears: tuple[str, ...] = ()
    """The agents whose messages reach it, one turn after they are said."""
    knows_sender: bool = True
    """Without this, it hears one message and not who said it. Only one may speak at a time."""
    remembers: bool = True
    """Without this, it begins each turn with no memory."""

    @cached_property
    def options(self) -> tuple[int, ...]:
        """How many values each part of its action has. An action of real numbers has none."""
        match self.action:
            case spaces.Discrete():
                return (int(self.action.n),)
            case spaces.MultiDiscrete():
                return tuple(self.action.nvec.ravel().tolist())
            case spaces.MultiBinary():
                return (2,) * spaces.flatdim(self.action)
        return ()

    @cached_property
    def reals(self) -> int:
        """How many real numbers its action has."""
        return spaces.flatdim(self.action) if isinstance(self.action, spaces.Box) else 0

    @property
    def rows(self) -> int:
        """The rows of what it hears. An agent that hears nobody has one, which is silent."""
        return max(1, len(self.hears)) if self.knows_sender else 1

    def action_of(self, parts: np.ndarray) -> np.ndarray:
        """Actions in their own space, from a row each of options from 0, or of reals around 0."""
        space: Any = self.action
        parts = parts.reshape(len(parts), *space.shape)
        if not self.reals:
            return (parts + getattr(space, "start", 0)).astype(space.dtype)
        # Where a bound is missing, the reals from -1 to 1 cover a range of 2.
        low = np.where(
            space.bounded_below, space.low, np.where(space.bounded_above, space.high - 2, -1)
        )
        high = np.where(space.bounded_above, space.high, low + 2)
        scaled = (high / 2 + low / 2) + parts * (high / 2 - low / 2)
        return np.clip(scaled, space.low, space.high).astype(space.dtype)

    def options_of(self, actions: np.ndarray) -> np.ndarray:
        """The reverse of `action_of`, for actions that are choices."""
        return (actions - getattr(self.action, "start", 0)).reshape(len(actions), -1).astype(int)


class Observed(NamedTuple):
    """All that a player is given at one turn. Each array has a row for each episode."""

    view: Any
    """In the seat's space. For a `Dict` or a `Tuple` it holds an array for each entry."""
    messages: np.ndarray
    """(episodes, senders, symbols), with the game's `silence` where nothing arrived."""
    present: np.ndarray
    """Where this is False, the episode is over or the turn is not this agent's."""
    acts: np.ndarray
    """Where its action counts."""
    speaks: np.ndarray
    """Where its message counts."""
    mask: np.ndarray | None
    """Which options are allowed, with those of all the action's parts in one row."""
    turn: int
    """Counted from 0."""


class Move(NamedTuple):
    """What a player gives back. It may leave out what it is not asked for."""

    action: Any = None
    """An action for each episode, in the seat's space."""
    message: Any = None
    """(episodes, symbols), or for a message of one symbol a number for each episode."""
    memory: Any = None
    """Anything. The player gets it back at its next turn."""


def is_relaxed(messages: np.ndarray) -> bool:
    """Whether each symbol is a real vector, as while `dial` trains, and no whole number."""
    return messages.dtype.kind == "f"


def routed(seat: Seat, said: Mapping[str, Any], present: Any, nothing: Any) -> list[Any]:
    """A row for each sender that the seat hears, of arrays or of tensors.

    `said` has the last turn's messages, with zeros wherever an agent did not speak.
    """
    rows = [said[name] * present[:, None] if name in said else nothing for name in seat.hears]
    return rows if rows and seat.knows_sender else [sum(rows, nothing)]


def flattened(space: spaces.Space, values: Any) -> np.ndarray:
    """A row of floats for each of a batch of values, with a one-hot for each discrete one."""
    if isinstance(space, spaces.Dict):
        return np.hstack([flattened(part, values[key]) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return np.hstack(list(map(flattened, space, values)))
    rows = np.reshape(values, (len(values), -1))
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return rows.astype(np.float32)
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    places = np.clip(rows - np.ravel(space.start), 0, sizes - 1) + (sizes.cumsum() - sizes)
    return one_hots(places, int(sizes.sum()))


def one_hots(places: np.ndarray, size: int) -> np.ndarray:
    """For each row of `places`, a row of `size` floats with a 1 at each of them."""
    rows = np.zeros((len(places), size), np.float32)
    rows[np.arange(len(places))[:, None], places] = 1
    return rows


def leaves(space: spaces.Space) -> list[spaces.Space]:
    """The plain spaces within a `Dict` or a `Tuple`, in the order of `flattened`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.values() if isinstance(space, spaces.Dict) else space
        return [leaf for part in parts for leaf in leaves(part)]
    return [space]


def check_seats(seats: Mapping[str, Seat]) -> None:
    """Refuse what no learner can take."""
    for name, seat in seats.items():
        parts: list[Any] = [*leaves(seat.view)] or ["nothing"]
        if odd := [part for part in parts if not isinstance(part, _PLAIN)]:
            raise InputError(
                f"the observation of {name} holds {odd[0]}, and a network "
                "needs numbers of a fixed size; use Box, Discrete, MultiDiscrete or MultiBinary, "
                "alone or in a Dict or a Tuple"
            )
        if not all(map(spaces.flatdim, parts)):
            raise InputError(f"the observation of {name} has an empty part; make that Discrete(1)")
        if (size := spaces.flatdim(seat.view)) > MOST_VALUES_IN_A_VIEW:
            raise InputError(
                f"the observation of {name} has {size:,} values, past the limit of "
                f"{MOST_VALUES_IN_A_VIEW:,}; shrink it, as SuperSuit's resize_v1 does for images"
            )
        is_whole_box = seat.reals and seat.action.dtype.kind != "f"  # type: ignore[union-attr]
        if is_whole_box or not isinstance(seat.action, _PLAIN | None):
            raise InputError(
                f"the action of {name} is {seat.action}; use one Discrete, MultiDiscrete or "
                "MultiBinary, or a Box of real numbers"
            )
        if (most := len(seat.options) * max(seat.options, default=0)) > MOST_OPTIONS:
            raise InputError(
                f"the action of {name} has {most:,} options, past the limit of {MOST_OPTIONS:,}; "
                "divide it into parts with MultiDiscrete"
            )
        for sender in seat.hears:
            if not (sender in seats and seats[sender].vocabulary):
                raise InputError(f"{name} hears {sender!r}, who is no agent with a vocabulary")
    if all(seat.action is None for seat in seats.values()):
        raise InputError("no agent has an action, so nothing could change the return; give one")
