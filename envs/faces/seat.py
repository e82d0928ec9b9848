"""One seat at a batch of rounds, with a partner in the other."""

import copy
from typing import Any

import numpy as np

from emcom.metrics.errors import InputError, unknown_name

from ..actions import checked_actions
from ..game import Game
from ..observations import observations
from ..partners import as_pair
from ..rounds import ROLES, Role, Rounds, View


class Seat:
    """What the Gymnasium faces and the Stable-Baselines3 adapter share: a round is one step."""

    def __init__(self, game: Game, role: Role, partner: Any = None) -> None:
        if role not in ROLES:
            raise unknown_name("role", str(role), ROLES)
        self.game = game
        self.role = role
        self.partner = as_pair(game, partner)
        self.observation_space = game.observation_space(role)
        self.action_space = game.action_space(role)
        self.rounds: Rounds | None = None
        self.messages: np.ndarray | None = None
        self.received: np.ndarray | None = None
        self.guesses: np.ndarray | None = None

    def start(self, rounds: Rounds, rng: np.random.Generator) -> None:
        self.rounds, self.messages, self.received, self.guesses = rounds, None, None, None
        if self.role == "listener":
            self._send(self.partner.speak(rounds), rng)

    def observe(self) -> View:
        return observations(self.game, self._started(), self.role, self.received)

    def act(self, actions: Any, rng: np.random.Generator) -> tuple[Rounds, np.ndarray]:
        """Finish the rounds, and return them with the guesses made."""
        rounds = self._started()
        if self.guesses is not None:
            raise InputError("the round is over; call reset() first")
        guesses = checked_actions(actions, self.action_space, self.role, len(rounds))
        if self.role == "speaker":
            guesses = self.partner.guess(rounds, self._send(guesses, rng))
        self.guesses = guesses
        return rounds, guesses

    def payoffs(self) -> np.ndarray:
        """What the finished rounds pay."""
        if self.messages is None or self.guesses is None:
            raise InputError("the round is not over; call act() first")
        return self.game.payoff(self._started(), self.messages, self.guesses)

    def only(self, rows: np.ndarray | slice) -> "Seat":
        """Another seat, at some of the same rounds."""
        seat = copy.copy(self)
        for name in ("rounds", "messages", "received", "guesses"):
            if (batch := getattr(self, name)) is not None:
                setattr(seat, name, batch[rows])
        return seat

    def _send(self, messages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        self.messages, self.received = messages, self.game.channel.deliver(messages, rng)
        return self.received

    def _started(self) -> Rounds:
        if self.rounds is None:
            raise InputError("no round is in progress; call reset() first")
        return self.rounds
