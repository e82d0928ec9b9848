"""Algorithm 1 of the capacity paper: each agent in turn maximises E[r * pi / pi_old]."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from emcom.envs.rounds import ROLES, Role

from ..networks.base import one_hot
from ..settings.part_names import overrides
from ..settings.ratio_pg import BASELINE_RATE, RatioSettings
from ..tensors.devices import mixed_precision
from ..tensors.mapping import is_mapped
from ..tensors.objectives import divergence, entropy, less_other_repeats, log_prob, ratio_objective
from .batch import Batch, Exchange, Figures
from .estimator import Estimator
from .retired import RetiredRatio

# The KL is only logged, and costs a pass. A mapped step takes it for each agent once in so many.
_KL_EVERY = 20


class RatioPG(RetiredRatio, Estimator):
    """Nothing passes between the agents but messages and rewards."""

    Settings = RatioSettings
    settings: RatioSettings
    fixable_seats = ROLES
    samples_guesses = True
    carried_arrays = ("mean_reward",)

    def build(self) -> None:
        super().build()
        self.mean_reward = np.zeros(1)
        self.credits_labels = self.settings.label_credit and self.guesses_labels

    def step(self, number: int) -> dict[str, float]:
        if overrides(self, "play", "learn", "update", "speak", "frozen_listener_logits"):
            return self.learn(self.play(self.deal_batch(number)), number)
        return super().step(number)

    def step_coefficients(self, number: int) -> dict[str, Any]:
        bonuses = {f"{role}_entropy": getattr(self.settings, f"{role}_entropy") for role in ROLES}
        return super().step_coefficients(number) | bonuses

    def carry_over(self, figures: dict[str, Any]) -> None:
        self.mean_reward += BASELINE_RATE * (figures["reward"] - self.mean_reward)

    def learn_from_batch(self, batch: Batch) -> Figures:
        played = self.sample_moves(batch)
        figures = {"reward": played.reward.mean()}
        for role in self.roles_in_turn(batch.number):
            figures |= self.improve_agent(role, batch, played)
        return figures

    def roles_in_turn(self, number: int) -> list[Role]:
        """The agents that learn from batch `number`."""
        roles, length = self.learning_roles, self.settings.turn_length
        return [roles[number // length % len(roles)]] if length else roles

    def sample_moves(self, batch: Batch) -> Exchange:
        """Play the batch with each agent sampling from its policy."""
        if is_mapped():  # No mapped network plays otherwise than it trains, so this pass can serve.
            return self.play_out(batch, self.speaker_move(batch))
        with self._frozen(self.speaker), self._frozen(self.listener):
            return self.play_out(batch, self.speaker_move(batch))

    def improve_agent(self, role: Role, batch: Batch, played: Exchange) -> Figures:
        settings, gains = self.settings, self._gains(role, batch, played)
        bonus = self.step_coefficients(batch.number)[f"{role}_entropy"]
        for update in range(settings.updates_per_batch):
            with mixed_precision(self.device):
                is_fresh = update == 0 and is_mapped()
                again = played if is_fresh else self.replay_moves(role, batch, played)
                log_probs, entropies, own_loss = self._policy(role, batch, again)
                added = self.added_losses(batch, again)
            if update == 0:
                old_log_probs = log_probs.detach()
            objective = ratio_objective(log_probs, old_log_probs, gains, settings.clip).mean()
            loss = own_loss - objective - bonus * entropies.mean() + sum(added.values())
            # A term on the other agent's weights counts in that agent's own update.
            self.add_gradient(loss, only=role if added else None)
            self.descend(role, batch.number)
        figures = {"loss": loss, "entropy": entropies.mean()}
        if not is_mapped() or batch.number % settings.eval_every % _KL_EVERY < len(ROLES):
            with self._frozen(getattr(self, role)):
                moved = self._divergence(role, played, self.replay_moves(role, batch, played))
            figures["kl"] = moved.mean()
        return {f"{role}_{name}": value for name, value in figures.items()} | added

    def replay_moves(self, role: Role, batch: Batch, played: Exchange) -> Exchange:
        """The same moves, with the logits that one agent gives them now."""
        if role == "listener":
            reply = self.listener_move(replace(batch, listener_noise=None), played.received)
            return replace(played, reply=replace(reply, guess=played.reply.guess))
        said = one_hot(played.speech.symbols, self.game.channel.symbols)
        return replace(
            played, speech=self.speaker_move(batch, lambda _, position: said[:, position])
        )

    def _gains(self, role: Role, batch: Batch, played: Exchange) -> Tensor:
        rewards, settings = played.reward, self.settings
        if role == "listener" and self.credits_labels:
            rewards = self.rules.credit(batch.rounds, batch.answer, played.reply.guess)
        elif self.rules.has_cost and not settings.charges_length(batch.number):
            rewards = rewards + self.rules.cost(played.speech.symbols)
        if settings.baseline == "repeats":
            return less_other_repeats(rewards, settings.repeats)
        if settings.baseline == "failure":  # As in papers whose reward is 1 or 0.
            return rewards + 1
        if settings.baseline == "none":
            return rewards
        # In double precision where there is one, as the running mean is kept.
        precise = rewards if self.device.type == "mps" else rewards.double()
        return (precise - self.mean_reward[0]).float()

    def _policy(
        self, role: Role, batch: Batch, played: Exchange
    ) -> tuple[Tensor, Tensor, Tensor | float]:
        """The log-probability and the entropy of each move, and the agent's own loss."""
        speech, reply, logits = played.speech, played.reply, _logits(role, played)
        if role == "speaker":
            mask = self.rules.mask(speech.symbols)
            log_probs, entropies = log_prob(logits, speech.symbols) * mask, entropy(logits) * mask
            return log_probs.sum(1), entropies.sum(1), self.own_loss(role, batch, speech)
        log_probs, entropies = self.rules.log_probs(logits, reply.guess), self.rules.entropy(logits)
        if self.credits_labels:
            # Each label's reward tells the listener the true label, so it may learn from that.
            return log_probs, entropies, self.own_loss(role, batch, reply)
        return log_probs.sum(1) if self.guesses_labels else log_probs, entropies, 0.0

    def _divergence(self, role: Role, before: Exchange, after: Exchange) -> Tensor:
        old, new = _logits(role, before), _logits(role, after)
        if role == "speaker":
            return (divergence(old, new) * self.rules.mask(before.speech.symbols)).sum(1)
        return self.rules.over_guess(divergence(self.rules.options(old), self.rules.options(new)))


def _logits(role: Role, played: Exchange) -> Tensor:
    logits = played.speech.logits if role == "speaker" else played.reply.logits
    assert logits is not None
    return logits
