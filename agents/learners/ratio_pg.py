"""Algorithm 1 of the capacity paper: each agent in turn maximises E[r * pi / pi_old]."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emcom.envs import Rounds
from emcom.envs.log import Played
from emcom.envs.rounds import ROLES, Role

from ..devices import mixed_precision
from ..networks.base import gumbel_noise
from ..objectives import entropy, log_prob, ratio_objective
from .gradient import GradientLearner
from .ratio_settings import BASELINE_RATE, RatioSettings


class RatioPG(GradientLearner):
    """Nothing passes between the agents but messages and rewards."""

    Settings = RatioSettings
    settings: RatioSettings
    fixable_seats = ROLES

    def build(self) -> None:
        super().build()
        self.mean_reward = np.zeros(1)
        self.credits_labels = self.settings.label_credit and self.guesses_labels

    def step(self, number: int) -> dict[str, float]:
        repeats = self.settings.repeats
        rounds = self.deal(self.settings.batch_size // repeats, number)
        return self.learn(self.play(rounds[np.arange(len(rounds)).repeat(repeats)]), number)

    def play(self, rounds: Rounds) -> Played:
        """Play the rounds with each agent sampling from its policy."""
        messages = self.pair.speak(rounds, sample=True)
        received = self.game.channel.deliver(messages, self.rng)
        if "listener" in self.partners:
            return Played(rounds, messages, received, self.pair.guess(rounds, received))
        logits = self._choice_logits(self.frozen_listener_logits(rounds, received))
        guesses = (logits + gumbel_noise(logits)).argmax(dim=-1)
        return Played(rounds, messages, received, guesses.cpu().numpy())

    def learn(self, played: Played, number: int) -> dict[str, float]:
        """Update the agents whose turn it is."""
        figures = {"reward": float(self.game.reward(played.rounds, played.guesses).mean())}
        roles = self.learning_roles
        if self.settings.turn_length:
            roles = [roles[number // self.settings.turn_length % len(roles)]]
        for role in roles:
            figures |= self.update(role, played, number)
        self.mean_reward += BASELINE_RATE * (figures["reward"] - self.mean_reward)
        return figures

    def update(self, role: Role, played: Played, number: int) -> dict[str, float]:
        settings = self.settings
        by_label = role == "listener" and self.credits_labels
        score = self.game.credit if by_label else self.game.reward
        gains = self.tensor(self._less_baseline(score(played.rounds, played.guesses)))
        policy = self._speaker_policy if role == "speaker" else self._listener_policy
        bonus = settings.speaker_entropy if role == "speaker" else settings.listener_entropy

        for update in range(settings.updates_per_batch):
            with mixed_precision(self.device):
                log_probs, entropies, self_loss = policy(played)
            if update == 0:
                old_log_probs = log_probs.detach()
            objective = ratio_objective(log_probs, old_log_probs, gains, settings.clip).mean()
            loss = self_loss - objective - bonus * entropies.mean()
            loss.backward()
            self.descend(role, number)
        return {
            f"{role}_loss": loss.item(),
            f"{role}_entropy": entropies.mean().item(),
            f"{role}_kl": (old_log_probs - log_probs).mean().item(),
        }

    def _less_baseline(self, rewards: np.ndarray) -> np.ndarray:
        if self.settings.baseline == "running":
            return rewards - self.mean_reward
        if self.settings.baseline == "repeats":
            repeats = self.settings.repeats
            by_round = rewards.reshape(-1, repeats, *rewards.shape[1:])
            others = (by_round.sum(axis=1, keepdims=True) - by_round) / (repeats - 1)
            return (by_round - others).reshape(rewards.shape)
        return rewards

    def _speaker_policy(self, played: Played) -> tuple[Tensor, Tensor, Tensor | float]:
        """The log-probability and the entropy of each message, and the agent's own loss."""
        said = self.one_hots(played.messages)
        percept = self.speaker.perceive(played.rounds.speaker)
        logits, _ = self.speaker(percept, lambda _, position: said[:, position])
        matters = self.tensor(self.game.channel.heard(played.messages))
        log_probs = log_prob(logits, self.tensor(played.messages, torch.int64))
        self_loss = self.self_loss("speaker", percept, played.rounds)
        return (log_probs * matters).sum(1), (entropy(logits) * matters).sum(1), self_loss

    def _listener_policy(self, played: Played) -> tuple[Tensor, Tensor, Tensor | float]:
        percept = self.listener.perceive(played.rounds.listener)
        logits = self._choice_logits(self.listener(percept, self.one_hots(played.received)))
        log_probs = log_prob(logits, self.tensor(played.guesses, torch.int64))
        if self.credits_labels:
            # Each label's reward tells the listener the true label, so it may learn from that.
            return log_probs, entropy(logits), self.self_loss("listener", percept, played.rounds)
        return log_probs.sum(1) if self.guesses_labels else log_probs, entropy(logits), 0.0

    def _choice_logits(self, logits: Tensor) -> Tensor:
        """A label is a choice between no, with logit 0, and yes."""
        return functional.pad(logits.unsqueeze(-1), (1, 0)) if self.guesses_labels else logits
