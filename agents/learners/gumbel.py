"""Straight-through Gumbel-Softmax (Jang et al., 2017)."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emcom.envs import Rounds
from emcom.envs.log import Played
from emcom.envs.rounds import Role

from ..devices import mixed_precision
from ..networks.base import gumbel_noise, one_hot
from ..objectives import entropy
from .gradient import GradientLearner
from .gumbel_settings import GumbelSettings


def straight_through(
    logits: Tensor, position: int = 0, *, temperature: float, exploration: float = 0.0
) -> Tensor:
    """A one-hot draw from softmax(logits), with the gradient of its relaxation."""
    if exploration:
        logits = torch.log((1 - exploration) * logits.softmax(-1) + exploration / logits.shape[-1])
    noisy = logits + gumbel_noise(logits)
    soft = (noisy / temperature).softmax(-1)
    return one_hot(noisy.argmax(-1), logits.shape[-1]) + (soft - soft.detach())


class Gumbel(GradientLearner):
    """The listener's loss reaches the speaker as a gradient through the message."""

    Settings = GumbelSettings
    settings: GumbelSettings
    fixable_seats = ("speaker",)

    def why_not_fixable(self, role: Role) -> str:
        return (
            "gumbel trains the speaker by the gradient of the listener's loss, and a fixed "
            "listener gives none; use ratio-pg or sb3-ppo"
        )

    def step(self, number: int) -> dict[str, float]:
        rounds = self.deal(self.settings.batch_size, number)
        size = (self.device.type != "cuda" and self.settings.cpu_micro_batch) or len(rounds)
        totals = {"temperature": self.settings.temperature_at(number)}
        for start in range(0, len(rounds), size):
            part = rounds[start : start + size]
            with mixed_precision(self.device):
                loss, _, figures = self.play(part, totals["temperature"])
            share = len(part) / len(rounds)
            (share * loss).backward()
            for name, value in figures.items():
                totals[name] = totals.get(name, 0.0) + share * value
        for role in self.learning_roles:
            self.descend(role, number)
        return totals

    def play(self, rounds: Rounds, temperature: float) -> tuple[Tensor, Played, dict[str, float]]:
        """Play the rounds, and return the loss, what was played, and figures to log."""
        channel = self.game.channel
        self_loss: Any = 0.0
        figures = {}
        if "speaker" in self.partners:
            messages = self.partners["speaker"].speak(rounds, sample=True)
            received = channel.deliver(messages, self.rng)
            heard = self.one_hots(received)
        else:
            percept = self.speaker.perceive(rounds.speaker)
            explore = self.settings.exploration
            choose = partial(straight_through, temperature=temperature, exploration=explore)
            logits, symbols = self.speaker(percept, choose)
            messages = symbols.argmax(dim=2).cpu().numpy()
            received = channel.deliver(messages, self.rng)
            # The listener gets exactly what the game delivered; the rest only carries a gradient.
            matters = self.tensor(channel.heard(messages))
            heard = self.one_hots(received) + (symbols - symbols.detach()) * matters[:, :, None]
            self_loss = self.self_loss("speaker", percept, rounds)
            figures["speaker_entropy"] = (entropy(logits.detach()) * matters).sum(1).mean().item()

        percept = self.listener.perceive(rounds.listener)
        logits = self.listener(percept, heard)
        loss = self._guess_loss(logits, rounds.answer)
        played = Played(rounds, messages, received, self.likeliest_guesses(logits))
        figures["loss"] = loss.item()
        figures["reward"] = float(self.game.reward(rounds, played.guesses).mean())
        return loss + self_loss + self.self_loss("listener", percept, rounds), played, figures

    def _guess_loss(self, logits: Tensor, answers: np.ndarray) -> Tensor:
        if self.guesses_labels:
            return functional.binary_cross_entropy_with_logits(logits, self.tensor(answers))
        return functional.cross_entropy(logits, self.tensor(answers, torch.int64))
