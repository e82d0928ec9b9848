"""A game of several turns whose rules are pure NumPy functions of a batch of states."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..rounds import Split
from .team_game import Copies, Cue, TeamGame

State = dict[str, np.ndarray]
"""Each array has a row for each episode."""


class EpisodicGame(TeamGame):
    """A new game fills in `seats`, `turns`, `start`, `view` and `advance`.

    Messages never change the state: they only reach other agents, one turn after they are said.
    Where a method says who takes part, it gives one bool for all episodes or an array of them.
    """

    @abstractmethod
    def start(self, rng: np.random.Generator, count: int, split: Split) -> State:
        """The first states of new episodes. They hold all the luck of the turns to come."""

    @abstractmethod
    def view(self, state: State, turn: int, agent: str) -> Any:
        """What the agent sees of each episode, in its seat's space."""

    @abstractmethod
    def advance(self, state: State, turn: int, actions: dict[str, Any]) -> tuple[State, Any, Any]:
        """The next states, the rewards, and which episodes are over. It leaves `state` as it is.

        `actions` has those of the agents that act in any episode. The rewards are the team's, or
        a dict with each agent's. Episodes that are over may be advanced again, to no effect.
        """

    def is_present(self, state: State, turn: int, agent: str) -> Any:
        """Whether the agent takes part in this turn. If not, it sees and hears nothing."""
        return True

    def acts(self, state: State, turn: int, agent: str) -> Any:
        """Whether an agent that is present, and has an action, is asked for one."""
        return True

    def speaks(self, state: State, turn: int, agent: str) -> Any:
        """Whether an agent that is present, and has a vocabulary, is asked for a message."""
        return True

    def allowed(self, state: State, turn: int, agent: str) -> np.ndarray | None:
        """A mask of the options that the agent may take, if not all."""
        return None

    def answer(self, state: State, turn: int, agent: str) -> np.ndarray | None:
        """The right action, if there is one. The setting `supervised` learns from it."""
        return None

    def won(self, state: State) -> np.ndarray | None:
        """From each episode's last state, whether it was won. The accuracy is the share of them."""
        return None

    def is_unseen(self, state: State) -> np.ndarray | None:
        """Which episodes are about something that training never deals."""
        return None

    def exam(self, rng: np.random.Generator, count: int, split: Split) -> State:
        """The first states of about `count` episodes to evaluate a team on."""
        return self.start(rng, count, split)

    def describe(self, state: dict[str, Any], turn: int) -> str:
        """One episode's state, as people read it."""
        return ", ".join(f"{name} {np.asarray(value).tolist()}" for name, value in state.items())

    def picture(self, state: dict[str, Any], turn: int) -> np.ndarray | None:
        """The same as an RGB image, if the game can draw it."""
        return None

    def begin(self, rng: np.random.Generator, count: int, split: Split, repeats: int = 1) -> Copies:
        state = self.start(rng, count, split)
        return States(self, {name: each.repeat(repeats, axis=0) for name, each in state.items()})

    def begin_exam(self, rng: np.random.Generator, count: int, split: Split) -> Copies:
        return States(self, self.exam(rng, count, split))


class States(Copies):
    def __init__(self, game: EpisodicGame, state: State) -> None:
        self.game, self.state = game, state
        self.live = np.ones(len(next(iter(state.values()))), bool)

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> "States":
        names = parts[0].state
        return cls(parts[0].game, {n: np.concatenate([p.state[n] for p in parts]) for n in names})

    def cue(self, agent: str) -> Cue | None:
        game, now = self.game, (self.state, self.turn, agent)
        seat, present = game.seats[agent], self.live & game.is_present(*now)
        if not present.any():
            return None
        acts = present & (seat.action is not None and game.acts(*now))
        speaks = present & (seat.vocabulary > 0 and game.speaks(*now))
        choices = (game.allowed(*now), game.answer(*now)) if acts.any() else (None, None)
        return Cue(game.view(*now), present, acts, speaks, *choices)

    def advance(self, actions: dict[str, Any], said: dict[str, Any]) -> dict[str, np.ndarray]:
        live, game = self.live, self.game
        state, rewards, over = game.advance(self.state, self.turn, actions)
        self.state = state if live.all() else _where(live, state, self.state)
        self.turn += 1
        self.live = live & np.logical_not(over) & (self.turn < game.turns)
        if isinstance(rewards, dict):
            return {agent: np.where(live, rewards.get(agent, 0.0), 0.0) for agent in game.seats}
        return dict.fromkeys(game.seats, np.where(live, rewards, 0.0))

    def outcome(self) -> dict[str, np.ndarray]:
        found = {"won": self.game.won(self.state), "unseen": self.game.is_unseen(self.state)}
        return {name: flags for name, flags in found.items() if flags is not None}

    def describe(self, episode: int) -> str:
        return self.game.describe(self._one(episode), self.turn)

    def picture(self, episode: int) -> np.ndarray | None:
        return self.game.picture(self._one(episode), self.turn)

    def _one(self, episode: int) -> dict[str, Any]:
        return {name: values[episode] for name, values in self.state.items()}


def _where(live: np.ndarray, new: State, old: State) -> State:
    def kept(name: str, values: np.ndarray) -> np.ndarray:
        if values is old.get(name, values):
            return values
        return np.where(live.reshape(-1, *[1] * (values.ndim - 1)), values, old[name])

    return {name: kept(name, values) for name, values in new.items()}
