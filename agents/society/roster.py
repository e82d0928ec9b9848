"""The agents of one run, who take turns in its learner's two seats."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from emcom.envs import Pair, Rounds
from emcom.envs.rounds import ROLES, Role

from ..learners.estimator import Estimator
from ..settings.society import SocietySettings
from .imitation import Lesson, record_lessons
from .schedule import Member, Turn


@dataclass(frozen=True)
class Occupant:
    network: nn.Module
    optimizer: torch.optim.Optimizer


class Roster:
    """Between steps, speaker 0 and listener 0 are in the seats, and the learner saves them."""

    def __init__(self, learner: Estimator, settings: SocietySettings) -> None:
        self.learner, self.settings = learner, settings
        self.lessons: list[Lesson] = []
        """The sample that the speaker is imitating, in batches."""
        self._waiting = {
            (role, index): newcomer(learner, role)
            for role in ROLES
            for index in range(1, settings.size(role))
        }

    def swap(self, role: Role, index: int) -> None:
        """A member changes places with the one who is seated. Doing so again undoes it."""
        if index:
            self._waiting[role, index] = _seat(self.learner, role, self._waiting[role, index])

    @contextmanager
    def seated(self, role: Role, index: int) -> Iterator[None]:
        self.swap(role, index)
        try:
            yield
        finally:
            self.swap(role, index)

    def replace(self, turn: Turn, number: int) -> None:
        """Put untrained agents in the places of those who leave before this turn."""
        if turn.phase == "imitate":
            self.lessons = record_lessons(self.learner, self.settings, number)
        for role, index in turn.replaced:
            with self.seated(role, index):
                self.learner.new_agent(role)
        if self.settings.reset_optimizers == "all":
            for agent in self.everyone().values():
                agent.optimizer.state.clear()

    def everyone(self) -> dict[Member, Occupant]:
        return {(role, 0): occupant(self.learner, role) for role in ROLES} | self._waiting

    def players(self, role: Role) -> list[Pair]:
        return [_Player(self, role, index) for index in range(self.settings.size(role))]

    def state_dict(self) -> dict[str, Any]:
        waiting = {
            member: [agent.network.state_dict(), agent.optimizer.state_dict()]
            for member, agent in self._waiting.items()
        }
        return {"waiting": waiting, "lessons": self.lessons}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for member, agent in self._waiting.items():
            weights, moments = state["waiting"][member]
            agent.network.load_state_dict(weights)
            agent.optimizer.load_state_dict(moments)
        self.lessons = state["lessons"]


def occupant(learner: Estimator, role: Role) -> Occupant:
    return Occupant(getattr(learner, role), getattr(learner, f"{role}_optimizer"))


def newcomer(learner: Estimator, role: Role) -> Occupant:
    """An untrained agent, while the seat keeps its own."""
    seated = occupant(learner, role)
    learner.new_agent(role)
    return _seat(learner, role, seated)


def _seat(learner: Estimator, role: Role, agent: Occupant) -> Occupant:
    """Returns the one who made way."""
    before = occupant(learner, role)
    setattr(learner, role, agent.network)
    setattr(learner, f"{role}_optimizer", agent.optimizer)
    return before


@dataclass(frozen=True)
class _Player:
    roster: Roster
    role: Role
    index: int

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        with self.roster.seated(self.role, self.index):
            return self.roster.learner.pair.speak(rounds, sample)

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        with self.roster.seated(self.role, self.index):
            return self.roster.learner.pair.guess(rounds, messages)
