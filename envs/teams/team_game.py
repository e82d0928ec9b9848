"""What every game of several turns offers, whether its rules are ours or another library's."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..rounds import Split
from ..rules import Rules
from .seats import Seat


class Cue(NamedTuple):
    """What a game shows one agent at one turn. The fields are those of `Observed`."""

    view: Any
    present: np.ndarray
    acts: np.ndarray
    speaks: np.ndarray
    mask: np.ndarray | None = None
    answer: np.ndarray | None = None
    """The right action, if the game has one. No player is shown it."""


class Copies(ABC):
    """A batch of episodes under way, all at the same turn. None starts again as it ends."""

    live: np.ndarray
    """Which have not ended."""
    turn: int = 0

    @abstractmethod
    def cue(self, agent: str) -> Cue | None:
        """None if the agent is present in none of the episodes."""

    @abstractmethod
    def advance(self, actions: dict[str, Any], said: dict[str, Any]) -> dict[str, np.ndarray]:
        """Play a turn, and return each agent's rewards. Messages are only passed on."""

    def outcome(self) -> dict[str, np.ndarray]:
        """Of `won`, `unseen` and `cut_short`, those that the game can tell for each episode."""
        return {}

    def describe(self, episode: int) -> str:
        return ""

    def picture(self, episode: int) -> np.ndarray | None:
        return None


class TeamGame(Rules):
    """A game of several turns. To write one, subclass `EpisodicGame`."""

    family: ClassVar[str] = "own"
    """The word by which the presets know the game."""
    most_at_once: ClassVar[int] = 20_000
    """Episodes in a batch of an exam."""

    @property
    @abstractmethod
    def seats(self) -> dict[str, Seat]:
        """Each agent's seat, by its name."""

    @property
    @abstractmethod
    def turns(self) -> int:
        """The most turns in an episode."""

    @abstractmethod
    def begin(self, rng: np.random.Generator, count: int, split: Split, repeats: int = 1) -> Copies:
        """`count` new episodes, each `repeats` times in a row with the same luck."""

    def begin_exam(self, rng: np.random.Generator, count: int, split: Split) -> Copies:
        """About `count` episodes to evaluate a team on."""
        return self.begin(rng, count, split)

    def begin_shown(self, rng: np.random.Generator) -> Copies:
        """One test episode, which can be drawn if any can."""
        return self.begin(rng, 1, "test")

    @property
    def symbols(self) -> int:
        """Symbols in a message: the game's `message_length`, or else 1."""
        return getattr(self, "message_length", 1)

    @cached_property
    def silence(self) -> int:
        """What an agent hears where nothing arrives: the size of the largest vocabulary."""
        return max(seat.vocabulary for seat in self.seats.values())

    @property
    def has_channel(self) -> bool:
        """Whether anyone hears anyone."""
        return any(seat.hears for seat in self.seats.values())

    def oracle_return(self) -> float | None:
        """The mean return of a team that sees everything, if that is known."""
        return None
