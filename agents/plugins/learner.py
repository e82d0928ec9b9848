"""The protocol between a learner and the training loop."""

import random
import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch

from emcom.envs import Game, Pair, Rounds, TeamGame
from emcom.envs.partners import MixedPair
from emcom.envs.parts import overrides
from emcom.envs.rounds import ROLES, Role
from emcom.envs.teams.rollout import Player
from emcom.metrics.errors import InputError

from ..settings.base import LearnerSettings
from ..settings.team import TeamSettings
from .state import NESTED, gather_state, nested_modules, restore_state

_NOT_STATE = ("game", "settings", "partners", "learning_roles", "rng")


class LearnerBase(ABC):
    """What the training loop asks of a learner, whatever the kind of game."""

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings
    unsaved: ClassVar[tuple[str, ...]] = ()
    """Attributes that checkpoints leave out, such as data that `build` loads again."""

    def __init__(
        self, game: Any, settings: LearnerSettings, seed: int = 0, device: str = "cpu"
    ) -> None:
        self.game = game
        self.settings = settings
        self.seed = seed
        self.device = torch.device(device)
        self.rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        np.random.seed(seed)
        random.seed(seed)
        self.build()

    @abstractmethod
    def build(self) -> None:
        """Make the agents and their optimisers."""

    @abstractmethod
    def step(self, number: int) -> dict[str, float]:
        """Train on batch `number`, counted from 0, and return figures to log."""

    def state_dict(self) -> dict[str, Any]:
        """Generators, arrays, containers and all that has a `state_dict`, but no lone number."""
        found = gather_state(self, without=(*_NOT_STATE, *self.unsaved))
        return {"rng": self.rng.bit_generator.state} | found

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        if "rng" in state:
            self.rng.bit_generator.state = state["rng"]
        restore_state(self, {name: saved for name, saved in state.items() if name != "rng"})
        if NESTED not in state and not overrides(self, "load_state_dict"):
            for name in nested_modules(self, without=(*_NOT_STATE, *self.unsaved))[:1]:
                warnings.warn(
                    f"the checkpoint has no weights for {type(self).__name__}.{name}, so they are "
                    "untrained; train the run again",
                    stacklevel=2,
                )


class Learner(LearnerBase):
    """A speaker, a listener, and a way to train them.

    A subclass defines `speak` and `guess`, and the `build` and `step` of `LearnerBase`. It resumes
    exactly if its state is in attributes that `state_dict` finds, and its chance comes from
    `self.rng` or from the global generator of torch, NumPy or Python.
    """

    fixable_seats: ClassVar[tuple[Role, ...]] = ()
    """Seats in which the learner can train against a player from `self.partners`."""
    game: Game
    """The game that it trains on."""

    def __init__(
        self,
        game: Game,
        settings: LearnerSettings,
        seed: int = 0,
        device: str = "cpu",
        partners: dict[Role, Pair] | None = None,
    ) -> None:
        self.game, self.settings = game, settings  # A refusal may speak of them.
        self.partners = partners or {}
        self.learning_roles = [role for role in ROLES if role not in self.partners]
        self._check_partners()
        if refusal := settings.why_not_for(game, self.learning_roles):
            raise InputError(refusal)
        super().__init__(game, settings, seed, device)

    @abstractmethod
    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        """A message a round, from `rounds.speaker` alone: the likeliest, or a sampled one."""

    @abstractmethod
    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        """The likeliest guess a round, from `rounds.listener` and the messages alone."""

    @property
    def pair(self) -> Pair:
        """The two players, partners included."""
        return MixedPair(self.partners.get("speaker", self), self.partners.get("listener", self))

    def _check_partners(self) -> None:
        if not self.learning_roles:
            raise InputError("both seats hold a fixed partner, so nobody would learn; free one")
        for role in self.partners:
            if role not in self.fixable_seats:
                raise InputError(self.why_not_fixable(role))

    def why_not_fixable(self, role: Role) -> str:
        """What a user is told who gives this learner a fixed partner that it cannot take."""
        return f"{type(self).__name__} cannot train against a fixed {role}; use ratio-pg or sb3-ppo"


class TeamLearner(LearnerBase):
    """The agents of a game of several turns, and a way to train them.

    A subclass defines `build`, `step` and `players`. It resumes exactly as a `Learner` does.
    """

    Settings: ClassVar[type[LearnerSettings]] = TeamSettings
    game: TeamGame
    """The game that it trains on."""

    @abstractmethod
    def players(self, rng: np.random.Generator | None = None) -> dict[str, Player]:
        """A player for each agent. It makes its likeliest moves, or with `rng` draws them."""
