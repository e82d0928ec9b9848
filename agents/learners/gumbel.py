"""Straight-through Gumbel-Softmax (Jang et al., 2017)."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from emcom.envs import Rounds
from emcom.envs.rounds import Role

from ..networks.base import gumbel_noise, one_hot
from ..settings.gumbel import GumbelSettings
from ..settings.part_names import overrides
from ..tensors.devices import mixed_precision
from ..tensors.objectives import entropy, expected_length
from .batch import Batch, Exchange, Figures
from .estimator import Estimator
from .retired import RetiredGumbel


def straight_through(
    logits: Tensor,
    position: int = 0,
    *,
    temperature: float,
    exploration: float = 0.0,
    noise: Tensor | None = None,
) -> Tensor:
    """A one-hot draw from softmax(logits), with the gradient of its relaxation.

    `noise` is Gumbel noise that was drawn ahead, for every position.
    """
    if exploration:
        logits = torch.log((1 - exploration) * logits.softmax(-1) + exploration / logits.shape[-1])
    noisy = logits + (gumbel_noise(logits) if noise is None else noise[position])
    soft = (noisy / temperature).softmax(-1)
    return one_hot(noisy.argmax(-1), logits.shape[-1]) + (soft - soft.detach())


class Gumbel(RetiredGumbel, Estimator):
    """The listener's loss reaches the speaker as a gradient through the message."""

    Settings = GumbelSettings
    settings: GumbelSettings
    fixable_seats = ("speaker",)

    def why_not_fixable(self, role: Role) -> str:
        return (
            "gumbel trains the speaker by the gradient of the listener's loss, and a fixed "
            "listener gives none; use reinforce, ratio-pg or sb3-ppo"
        )

    def step(self, number: int) -> dict[str, float]:
        return {"temperature": self.settings.temperature_at(number)} | super().step(number)

    def step_coefficients(self, number: int) -> dict[str, Any]:
        temperature = {"temperature": self.settings.temperature_at(number)}
        return super().step_coefficients(number) | temperature

    def learn_from_batch(self, batch: Batch) -> Figures:
        temperature = self.step_coefficients(batch.number)["temperature"]
        with mixed_precision(self.device):
            loss, _, figures = self.batch_loss(batch, temperature)
        self.descend_on(loss, batch.number)
        return {"temperature": loss.new_ones(()) * temperature} | figures

    def train_on(self, rounds: Rounds, number: int) -> Figures:
        size = self.settings.rounds_at_once(self.device.type) or len(rounds)
        temperature, totals = self.settings.temperature_at(number), Figures()
        for start in range(0, len(rounds), size):
            part = rounds[start : start + size]
            with mixed_precision(self.device):
                if overrides(self, "play"):
                    loss, figures = self._loss_through_play(part, number, temperature)
                else:
                    loss, _, figures = self.batch_loss(
                        self.prepare_batch(part, number), temperature
                    )
            share = len(part) / len(rounds)
            (share * loss).backward()
            for name, value in figures.items():
                totals[name] = totals.get(name, 0.0) + share * value.detach()
        for role in self.learning_roles:
            self.descend(role, number)
        return totals

    def batch_loss(self, batch: Batch, temperature: float) -> tuple[Tensor, Exchange, Figures]:
        settings, figures = self.settings, Figures()
        relax = partial(straight_through, temperature=temperature, exploration=settings.exploration)
        speech = self.speaker_move(batch, partial(relax, noise=batch.speaker_noise))
        gradient, cost = None, torch.zeros((), device=self.device)
        if speech.logits is not None and speech.one_hots is not None:
            mask = self.rules.mask(speech.symbols)
            # The listener gets exactly what the game delivers; these zeros only carry a gradient.
            gradient = (speech.one_hots - speech.one_hots.detach()) * mask[:, :, None]
            figures["speaker_entropy"] = (entropy(speech.logits.detach()) * mask).sum(1).mean()
            if self.rules.has_cost and settings.charges_length(batch.number):
                cost = self.rules.symbol_cost * expected_length(speech.logits).mean()

        played = self.play_out(batch, speech, gradient)
        assert played.reply.logits is not None
        figures["loss"] = self.rules.cross_entropy(played.reply.logits, batch.answer).mean()
        figures["reward"] = played.reward.mean()
        own = self.own_loss("speaker", batch, speech) + self.own_loss(
            "listener", batch, played.reply
        )
        added = self.added_losses(batch, played, relaxed=True)
        return figures["loss"] + cost + own + sum(added.values()), played, figures | added
