"""Algorithm 1 of the capacity paper: each agent in turn maximises E[r * pi / pi_old]."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from emcom.envs.rounds import ROLES, Role

from ..networks.base import frozen
from ..settings.ratio_pg import BASELINE_RATE, RatioSettings
from ..tensors.devices import mixed_precision
from ..tensors.mapping import is_mapped
from ..tensors.objectives import divergence, entropy, less_other_repeats, log_prob, ratio_objective
from .batch import Agents, Batch, Exchange, Figures
from .estimator import Estimator
from .step import Step
from .updating import Update

# The KL is only logged, and costs a pass. A mapped step takes it for each agent once in so many.
_KL_EVERY = 20


class RatioStep(Step):
    """Nothing passes between the agents but messages and rewards."""

    settings: RatioSettings

    def learn(self, agents: Agents, batch: Batch, update: Update) -> Figures:
        return self.learn_from_moves(agents, batch, self.sample_moves(agents, batch), update)

    def sample_moves(self, agents: Agents, batch: Batch) -> Exchange:
        """Play the batch with each agent sampling from its policy."""
        if is_mapped():  # No mapped network plays otherwise than it trains, so this pass can serve.
            return self.play_out(agents, batch, self.speaker_move(agents, batch))
        with frozen(agents.speaker, self.rules.device), frozen(agents.listener, self.rules.device):
            return self.play_out(agents, batch, self.speaker_move(agents, batch))

    def learn_from_moves(
        self, agents: Agents, batch: Batch, played: Exchange, update: Update
    ) -> Figures:
        roles, length = list(update.lineup), self.settings.turn_length
        figures = {"reward": played.reward.mean()}
        for role in [roles[batch.number // length % len(roles)]] if length else roles:
            figures |= self._improve(role, agents, batch, played, update)
        return figures

    def replay_moves(self, role: Role, agents: Agents, batch: Batch, played: Exchange) -> Exchange:
        """The same moves, with the logits that one agent gives them now."""
        if role == "listener":
            reply = self.listener_move(agents, replace(batch, listener_noise=None), played.received)
            return replace(played, reply=replace(reply, guess=played.reply.guess))
        said = self.medium.as_input(played.speech.symbols)
        speech = self.speaker_move(agents, batch, lambda _, position: said[:, position])
        return replace(played, speech=speech)

    def _improve(
        self, role: Role, agents: Agents, batch: Batch, played: Exchange, update: Update
    ) -> Figures:
        settings, gains = self.settings, self._gains(role, batch, played)
        bonus = batch.coefficients[f"{role}_entropy"]
        for count in range(settings.updates_per_batch):
            with mixed_precision(self.rules.device):
                is_fresh = count == 0 and is_mapped()
                again = played if is_fresh else self.replay_moves(role, agents, batch, played)
                log_probs, entropies, own_loss = self._policy(role, agents, batch, again)
                added = self.added_losses(agents, batch, again)
            if count == 0:
                old_log_probs = log_probs.detach()
            objective = ratio_objective(log_probs, old_log_probs, gains, settings.clip).mean()
            loss = own_loss - objective - bonus * entropies.mean() + sum(added.values())
            # A term on the other agent's weights counts in that agent's own update.
            update(loss, only=role)
        figures = {"loss": loss, "entropy": entropies.mean()}
        if not is_mapped() or batch.number % settings.eval_every % _KL_EVERY < len(ROLES):
            with frozen(getattr(agents, role), self.rules.device):
                after = self.replay_moves(role, agents, batch, played)
                figures["kl"] = self._divergence(role, played, after).mean()
        return {f"{role}_{name}": value for name, value in figures.items()} | added

    @property
    def _credits_labels(self) -> bool:
        return self.settings.label_credit and self.rules.has_parts

    def _gains(self, role: Role, batch: Batch, played: Exchange) -> Tensor:
        rewards, settings = played.reward, self.settings
        if role == "listener" and self._credits_labels:
            rewards = self.rules.credit(batch.rounds, batch.answer, played.reply.guess)
        elif batch.has_cost and not settings.charges_length(batch.number):
            rewards = rewards + self.rules.cost(batch, played.speech.symbols)
        if settings.baseline == "repeats":
            return less_other_repeats(rewards, settings.repeats)
        if settings.baseline == "failure":  # As in papers whose reward is 1 or 0.
            return rewards + 1
        if settings.baseline == "none":
            return rewards
        # In double precision where there is one, as the running mean is kept.
        precise = rewards if self.rules.device.type == "mps" else rewards.double()
        return (precise - batch.coefficients["mean_reward"][0]).float()

    def _policy(
        self, role: Role, agents: Agents, batch: Batch, played: Exchange
    ) -> tuple[Tensor, Tensor, Tensor | float]:
        """The log-probability and the entropy of each move, and the agent's own loss."""
        speech, reply, logits = played.speech, played.reply, _logits(role, played)
        if role == "speaker":
            mask = self.medium.mask(speech.symbols)
            log_probs, entropies = log_prob(logits, speech.symbols) * mask, entropy(logits) * mask
            return log_probs.sum(1), entropies.sum(1), self.own_loss(agents, batch, speaker=speech)
        log_probs, entropies = self.rules.log_probs(logits, reply.guess), self.rules.entropy(logits)
        if self._credits_labels:
            # Each label's reward tells the listener the true label, so it may learn from that.
            return log_probs, entropies, self.own_loss(agents, batch, listener=reply)
        return log_probs.sum(1) if self.rules.has_parts else log_probs, entropies, 0.0

    def _divergence(self, role: Role, before: Exchange, after: Exchange) -> Tensor:
        old, new = _logits(role, before), _logits(role, after)
        if role == "speaker":
            return (divergence(old, new) * self.medium.mask(before.speech.symbols)).sum(1)
        return self.rules.divergence(old, new)


class RatioPG(Estimator):
    Settings = RatioSettings
    settings: RatioSettings
    step_class = RatioStep
    fixable_seats = ROLES
    samples_guesses = True
    carried_arrays = ("mean_reward",)

    def build(self) -> None:
        super().build()
        self.mean_reward = np.zeros(1)

    def step_coefficients(self, number: int) -> dict[str, Any]:
        bonuses = {f"{role}_entropy": getattr(self.settings, f"{role}_entropy") for role in ROLES}
        return super().step_coefficients(number) | bonuses

    def carry_over(self, arrays: Mapping[str, Any], figures: Mapping[str, Any]) -> None:
        mean = arrays["mean_reward"]
        mean += BASELINE_RATE * (figures["reward"] - mean)


def _logits(role: Role, played: Exchange) -> Tensor:
    logits = played.speech.logits if role == "speaker" else played.reply.logits
    assert logits is not None
    return logits
