"""A run's agents and critics, and the way to run them for one seed or for a stack of many."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from torch import nn

from emcom.envs import TeamGame
from emcom.envs.teams.survey import survey

from ..learners.updating import Trainable
from ..settings.team import TeamPPOSettings, kinds_of_seats
from .agent import Agent, Critic


class Team(nn.Module):
    def __init__(self, game: TeamGame, settings: TeamPPOSettings) -> None:
        super().__init__()
        names, views = list(game.seats), survey(game).views
        kinds = kinds_of_seats(game) if settings.share_weights else {a: a for a in names}
        groups = [[a for a in names if kinds[a] == kind] for kind in dict.fromkeys(kinds.values())]
        self._places = {name: place for place, group in enumerate(groups) for name in group}
        self.members = nn.ModuleList(
            Agent(game, game.seats[group[0]], settings, np.vstack([views[a] for a in group]))
            for group in groups
        )
        self.judged = [names] if settings.central_critic else [[name] for name in names]
        """For each critic, the agents that it sees and judges."""
        if settings.repeats > 1:
            self.judged = []
        self.critics = nn.ModuleList(
            Critic(list(map(self.agent, s)), settings) for s in self.judged
        )

    def agent(self, name: str) -> Agent:
        agent: Any = self.members[self._places[name]]
        return agent

    def parts(self) -> dict[str, nn.Module]:
        """Each has an optimiser of its own."""
        lists = {"members": self.members, "critics": self.critics}
        return {f"{kind}.{n}": part for kind, each in lists.items() for n, part in enumerate(each)}

    def forward(self, work: Callable[..., Any], *tensors: Any) -> Any:
        return work(self, *tensors)


class Runner(Protocol):
    """A `TeamPPO` for its one seed, or `StackedTeams` for many."""

    @property
    def learners(self) -> Sequence[Any]: ...

    @property
    def trainables(self) -> Sequence[Trainable]: ...

    def run(self, work: Callable[..., Any], *tensors: Any) -> Any:
        """`work(team, *tensors)`, which is written for one seed.

        Along the first axis of every tensor that goes in or comes out, the seeds follow each other.
        """
