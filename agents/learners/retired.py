"""Methods of earlier releases, which took NumPy rounds where the step now takes tensors.

Each is a wrapper around today's code. A subclass that overrides one still has it called.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from emcom.envs import Rounds
from emcom.envs.log import Played
from emcom.envs.rounds import Role

from ..networks.base import gumbel_noise, one_hot
from .batch import Exchange, Reply, Speech, as_numbers


class RetiredHelpers:
    def frozen_listener_logits(self: Any, rounds: Rounds, messages: np.ndarray) -> Tensor:
        with self._frozen(self.listener):
            return self.listener(self.listener.perceive(rounds.listener), self.one_hots(messages))

    def likeliest_guesses(self: Any, logits: Tensor) -> np.ndarray:
        guesses = (logits > 0).long() if self.guesses_labels else logits.argmax(dim=1)
        return guesses.cpu().numpy()

    def one_hots(self: Any, messages: np.ndarray) -> Tensor:
        return one_hot(self.tensor(messages, torch.int64), self.game.channel.symbols)

    def self_loss(self: Any, role: Role, percept: Any, rounds: Rounds) -> Tensor | float:
        if not (self.settings.self_supervision and self.game.declare().world):
            return 0.0
        loss = getattr(self, role).self_loss(percept, self._own_labels(role, rounds))
        return self.settings.self_supervision * loss


class RetiredGumbel:
    _number = 0

    def play(
        self: Any, rounds: Rounds, temperature: float
    ) -> tuple[Tensor, Played, dict[str, float]]:
        loss, played, figures = self.batch_loss(
            self.prepare_batch(rounds, self._number), temperature
        )
        return loss, _on_host(rounds, played), as_numbers(figures)

    def _loss_through_play(
        self, rounds: Rounds, number: int, temperature: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        self._number = number
        loss, _, figures = self.play(rounds, temperature)
        return loss, {name: torch.as_tensor(value) for name, value in figures.items()}


class RetiredRatio:
    def play(self: Any, rounds: Rounds) -> Played:
        said = self.pair.speak(rounds, sample=True)
        received = self.game.channel.deliver(said, self.rng)
        if "listener" in self.partners:
            return Played(rounds, said, received, self.pair.guess(rounds, received))
        logits = self.frozen_listener_logits(rounds, received)
        guesses = self.rules.guess(logits, gumbel_noise(self.rules.options(logits)))
        return Played(rounds, said, received, guesses.cpu().numpy())

    def learn(self: Any, played: Played, number: int) -> dict[str, float]:
        paid = self.game.payoff(played.rounds, played.messages, played.guesses)
        figures = {"reward": float(paid.mean())}
        for role in self.roles_in_turn(number):
            figures |= self.update(role, played, number)
        self.carry_over(figures)
        return figures

    def update(self: Any, role: Role, played: Played, number: int) -> dict[str, float]:
        batch = self.prepare_batch(played.rounds, number, draws=False)
        arrays = (played.messages, played.received, played.guesses)
        said, received, guesses = (self.tensor(array, torch.int64) for array in arrays)
        reward = self.rules.payoff(played.rounds, batch.answer, said, guesses)
        moves = Exchange(Speech(said), received, Reply(guesses), reward)
        with self._frozen(self.speaker), self._frozen(self.listener):
            for learns in self.learning_roles:
                moves = self.replay_moves(learns, batch, moves)
        return as_numbers(self.improve_agent(role, batch, moves))


def _on_host(rounds: Rounds, played: Exchange) -> Played:
    moves = (played.speech.symbols, played.received, played.reply.guess)
    return Played(rounds, *(move.cpu().numpy() for move in moves))
