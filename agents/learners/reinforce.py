"""The speaker learns by REINFORCE (Williams, 1992), and the listener by cross-entropy."""

import math
from typing import Any

import torch
from torch import Tensor

from emcom.envs.rounds import ROLES

from ..settings.reinforce import ReinforceSettings
from ..tensors.objectives import entropy, less_other_repeats, log_prob
from .batch import Agents, Batch, Figures
from .estimator import Estimator
from .step import Step


class ReinforceStep(Step):
    """The speaker is paid minus the listener's loss, or against a fixed listener the reward."""

    settings: ReinforceSettings

    def loss(self, agents: Agents, batch: Batch) -> tuple[Tensor, Figures]:
        settings = self.settings
        played = self.play_out(agents, batch, self.speaker_move(agents, batch))
        speech, reply = played.speech, played.reply
        loss, figures = torch.zeros((), device=self.rules.device), {"reward": played.reward.mean()}
        cost = self.rules.cost(batch, speech.symbols)
        gains = played.reward + cost
        if reply.logits is not None:
            errors = self.rules.cross_entropy(reply.logits, batch.answer)
            loss = figures["loss"] = errors.mean()
            gains = -errors.detach()
        if speech.logits is not None:
            mask = self.medium.mask(speech.symbols)
            gains = gains - cost if settings.charges_length(batch.number) else gains
            gains = less_other_repeats(gains, settings.repeats)
            log_probs = (log_prob(speech.logits, speech.symbols) * mask).sum(dim=1)
            entropies = entropy(speech.logits) * mask
            paid = entropies
            if settings.entropy_cap < 1:
                paid = paid.clamp(max=settings.entropy_cap * math.log(speech.logits.shape[2]))
            # A mean over the positions, since their sum would pay the speaker for long messages.
            weight = batch.coefficients["speaker_entropy"]
            bonus = weight * paid.sum(dim=1) / mask.sum(dim=1)
            loss = loss - (gains * log_probs + bonus).mean()
            figures["speaker_entropy"] = entropies.sum(dim=1).mean()
        own = self.own_loss(agents, batch, speaker=speech, listener=reply)
        added = self.added_losses(agents, batch, played)
        return loss + own + sum(added.values()), figures | added


class Reinforce(Estimator):
    Settings = ReinforceSettings
    settings: ReinforceSettings
    step_class = ReinforceStep
    fixable_seats = ROLES

    def step_coefficients(self, number: int) -> dict[str, Any]:
        bonus = {"speaker_entropy": self.settings.entropy_at(number)}
        return super().step_coefficients(number) | bonus
