"""The protocol between a learner and the training loop."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch

from emcom.envs import Game, Pair, Rounds
from emcom.envs.partners import MixedPair
from emcom.envs.rounds import ROLES, Role
from emcom.metrics.errors import InputError

from .settings import LearnerSettings


class Learner(ABC):
    """A speaker, a listener, and a way to train them.

    A subclass builds its agents in `build`, and defines `step`, `speak` and `guess`. It resumes
    exactly if its state is in attributes that `state_dict` finds, and its chance comes from
    `self.rng` or from torch's or NumPy's global generator.
    """

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings
    fixable_seats: ClassVar[tuple[Role, ...]] = ()
    """Seats in which the learner can train against a player from `self.partners`."""

    def __init__(
        self,
        game: Game,
        settings: LearnerSettings,
        seed: int = 0,
        device: str = "cpu",
        partners: dict[Role, Pair] | None = None,
    ) -> None:
        self.game = game
        self.settings = settings
        self.seed = seed
        self.device = torch.device(device)
        self.partners = partners or {}
        self.learning_roles = [role for role in ROLES if role not in self.partners]
        self._check_partners()
        self.rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        np.random.seed(seed)
        self.build()

    @abstractmethod
    def build(self) -> None:
        """Make the agents and their optimisers."""

    @abstractmethod
    def step(self, number: int) -> dict[str, float]:
        """Train on batch `number`, counted from 0, and return figures to log."""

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

    def state_dict(self) -> dict[str, Any]:
        """The generator, and each attribute that is an array or has a `state_dict` of its own."""
        state: dict[str, Any] = {"rng": self.rng.bit_generator.state}
        for name, part in vars(self).items():
            if hasattr(part, "state_dict"):
                state[name] = part.state_dict()
            elif isinstance(part, np.ndarray | torch.Tensor):
                state[name] = part
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, saved in state.items():
            part = getattr(self, name)
            if name == "rng":
                part.bit_generator.state = saved
            elif hasattr(part, "load_state_dict"):
                part.load_state_dict(saved)
            else:
                with torch.no_grad():
                    part[...] = saved

    def _check_partners(self) -> None:
        if not self.learning_roles:
            raise InputError("both seats hold a fixed partner, so nobody would learn; free one")
        for role in self.partners:
            if role not in self.fixable_seats:
                raise InputError(self.why_not_fixable(role))

    def why_not_fixable(self, role: Role) -> str:
        return f"{type(self).__name__} cannot train against a fixed {role}; use ratio-pg or sb3-ppo"
