"""Straight-through Gumbel-Softmax (Jang et al., 2017)."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from emcom.envs.channel import END, UNTOUCHED
from emcom.envs.rounds import Role

from ..networks.base import gumbel_noise, one_hot
from ..settings.gumbel import GumbelSettings
from ..tensors.objectives import ending_log_probs, entropy, expected_length, odds_of_going_on
from .batch import Agents, Batch, Figures, Speech
from .estimator import Estimator
from .step import Step

_SHARE_IF_GARBLED = 0.25


def straight_through(
    logits: Tensor,
    position: int = 0,
    *,
    temperature: float,
    exploration: float = 0.0,
    noise: Tensor | None = None,
    is_hard: bool = True,
) -> Tensor:
    """A one-hot draw from softmax(logits), with the gradient of its relaxation; or that itself.

    `noise` is Gumbel noise that was drawn ahead, for every position.
    """
    if exploration:
        logits = torch.log((1 - exploration) * logits.softmax(-1) + exploration / logits.shape[-1])
    noisy = logits + (gumbel_noise(logits) if noise is None else noise[position])
    soft = (noisy / temperature).softmax(-1)
    if not is_hard:
        return soft
    return one_hot(noisy.argmax(-1), logits.shape[-1]) + (soft - soft.detach())


class GumbelStep(Step):
    """The listener's loss reaches the speaker as a gradient through the message."""

    settings: GumbelSettings

    def loss(self, agents: Agents, batch: Batch) -> tuple[Tensor, Figures]:
        figures: Figures
        if self.rules.channel.is_real:  # The gradient goes back through the channel itself.
            speech, gradient, figures = self.speaker_move(agents, batch), None, {}
            mask = self.medium.mask(speech.symbols)
        else:
            speech, gradient, mask, figures = self._relaxed_move(agents, batch)
        played = self.play_out(agents, batch, speech, gradient)
        assert played.reply.logits is not None
        errors = self.rules.cross_entropy(played.reply.logits, batch.answer)
        figures |= {"loss": errors.mean(), "reward": played.reward.mean()}
        length = self._length_loss(batch, speech, mask, errors.detach())
        own = self.own_loss(agents, batch, speaker=speech, listener=played.reply)
        added = self.added_losses(agents, batch, played, relaxed=True)
        return figures["loss"] + length + own + sum(added.values()), figures | added

    def _relaxed_move(
        self, agents: Agents, batch: Batch
    ) -> tuple[Speech, Tensor | None, Tensor, Figures]:
        """The speech, what ties the listener's one-hots to it, its mask, and figures."""
        temperature, is_hard = batch.coefficients["temperature"], self.settings.straight_through
        relax = partial(straight_through, temperature=temperature, is_hard=is_hard)
        choose = partial(relax, exploration=self.settings.exploration, noise=batch.speaker_noise)
        speech = self.speaker_move(agents, batch, choose)
        figures = {"temperature": torch.ones((), device=self.rules.device) * temperature}
        gradient, mask = None, self.medium.mask(speech.symbols)
        if speech.logits is not None and (said := speech.one_hots) is not None:
            # The listener gets exactly what the game delivers; these zeros only carry a gradient.
            weights = mask * self._shares_of_gradient(speech.symbols, batch.channel_noise)
            gradient = (said - said.detach()) * weights[:, :, None]
            if not is_hard:
                blur = said.detach() - self.medium.as_input(speech.symbols)
                gradient = gradient + blur * (weights > 0)[:, :, None]
            figures["speaker_entropy"] = (entropy(speech.logits.detach()) * mask).sum(1).mean()
        return speech, gradient, mask, figures

    def _shares_of_gradient(self, symbols: Tensor, noise: Tensor | None) -> Tensor | float:
        """Where noise redraws a symbol, what the speaker chose has no effect, and gets none.

        The rest of that message gets only a part. The listener is then sure and wrong, and its
        large gradient would drown that of whole messages, so that objects come to share one. With
        no part at all, a speaker would learn less well to use spare symbols against the noise.
        """
        if noise is None or self.settings.garbled_gradient:
            return 1.0
        is_kept = (noise == UNTOUCHED) | ~self.medium.content(symbols)
        return is_kept * torch.where(is_kept.all(dim=1, keepdim=True), 1.0, _SHARE_IF_GARBLED)

    def _length_loss(
        self, batch: Batch, speech: Speech, mask: Tensor, errors: Tensor
    ) -> Tensor | float:
        """The cost of the messages, and what the speaker loses by ending them where it did.

        A relaxed symbol cannot show what the listener would gain from the positions that an end
        has cut off. Against a cost, nothing else would keep the speaker from falling silent.
        """
        logits, settings = speech.logits, self.settings
        is_used = self.rules.channel.has_end and (batch.has_cost or settings.ending_gradient)
        if logits is None or not (is_used and settings.charges_length(batch.number)):
            return 0.0
        odds = odds_of_going_on(logits)
        loss = batch.length_cost * expected_length(odds).mean() if batch.has_cost else 0.0
        if not settings.ending_gradient:
            return loss
        goes_on = speech.symbols != END
        log_probs = ending_log_probs(odds, goes_on, settings.exploration, logits.shape[-1]) * mask
        return loss + ((errors - errors.mean()) * log_probs.sum(dim=1)).mean()


class Gumbel(Estimator):
    Settings = GumbelSettings
    settings: GumbelSettings
    step_class = GumbelStep
    fixable_seats = ("speaker",)

    def why_not_fixable(self, role: Role) -> str:
        others = "" if self.game.channel.is_real else "reinforce, ratio-pg or "
        return (
            "gumbel trains the speaker by the gradient of the listener's loss, and a fixed "
            f"listener gives none; use {others}sb3-ppo"
        )

    def step_coefficients(self, number: int) -> dict[str, Any]:
        temperature = {"temperature": self.settings.temperature_at(number)}
        return super().step_coefficients(number) | temperature
