"""The answer and the reward on tensors, as a game declares them. Tests compare the two."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emcom.envs import Game, Rounds

from ..networks.base import draw_gumbel
from ..tensors.devices import to_device
from ..tensors.objectives import divergence, entropy, log_prob
from .batch import Batch
from .media import medium_of

_WIDTH_OF_A_GUESS = 0.5


class TensorRules:
    """A game with a reward of its own is asked itself, which leaves the device."""

    dtype = torch.int64
    """Of an answer."""

    def __init__(self, game: Game, device: torch.device) -> None:
        self.game, self.device = game, device
        self.channel, self.answer = game.channel, game.declare().answer
        self.medium = medium_of(self.channel, device)
        self.has_labels = self.answer.kind == "labels"
        self.has_parts = self.answer.kind in ("labels", "values")
        sizes = np.array(self.answer.values or [self.answer.size])
        self._sizes = torch.as_tensor(sizes, device=device)
        self._strides = torch.as_tensor(self.answer.size // sizes.cumprod(), device=device)

    def draw_guess_noise(self, shape: tuple[int, ...]) -> Tensor:
        return draw_gumbel(shape, self.device)

    def options_shape(self, by_attribute: bool) -> tuple[int, ...]:
        if by_attribute:
            return len(self.answer.values), max(self.answer.values)
        return (self.answer.size, 2) if self.has_labels else (1, self.answer.size)

    def options(self, logits: Tensor) -> Tensor:
        """Any listener's logits as (rounds, decisions, options). A label's "no" has logit 0."""
        if self.has_labels:
            return functional.pad(logits.unsqueeze(2), (1, 0))
        return logits if logits.ndim == 3 else logits.unsqueeze(1)

    def guess(self, logits: Tensor, noise: Tensor | None = None) -> Tensor:
        """The likeliest guess, or with Gumbel noise in the shape of the options a sampled one."""
        if self.has_labels and noise is None:
            return (logits > 0).long()
        options = self.options(logits.detach())
        picked = (options if noise is None else options + noise).argmax(dim=2)
        if self.has_labels:
            return picked
        return (picked * self._strides).sum(dim=1) if logits.ndim == 3 else picked[:, 0]

    def log_probs(self, logits: Tensor, guesses: Tensor) -> Tensor:
        """Of each round's guess, or of each of its labels."""
        if self.has_labels:
            return -functional.binary_cross_entropy_with_logits(
                logits, guesses.to(logits.dtype), reduction="none"
            )
        if logits.ndim == 3:
            return log_prob(logits, self._attributes(guesses)).sum(dim=1)
        return log_prob(logits, guesses)

    def cross_entropy(self, logits: Tensor, answers: Tensor) -> Tensor:
        """Each round's, in nats; of labels, their mean."""
        log_probs = self.log_probs(logits, answers)
        return -(log_probs.mean(dim=1) if self.has_labels else log_probs)

    def over_guess(self, by_decision: Tensor) -> Tensor:
        """A round's entropy or divergence from those of its decisions; of labels, their mean."""
        return by_decision.mean(dim=1) if self.has_parts else by_decision.sum(dim=1)

    def entropy(self, logits: Tensor) -> Tensor:
        return self.over_guess(entropy(self.options(logits)))

    def divergence(self, old_logits: Tensor, logits: Tensor) -> Tensor:
        return self.over_guess(divergence(self.options(old_logits), self.options(logits)))

    def credit(self, rounds: Rounds, answers: Tensor, guesses: Tensor) -> Tensor:
        if self.answer.reward == "own":
            return self._tensor(self.game.credit(rounds, guesses.cpu().numpy())).float()
        if self.answer.reward == "parts" and not self.has_labels:
            right = self._attributes(guesses) == self._attributes(answers)
            return 2 * right.float().mean(dim=1) - 1
        return 2 * (guesses == answers).float() - 1

    def payoff(self, batch: Batch, symbols: Tensor, guesses: Tensor) -> Tensor:
        if self.answer.reward == "own":
            paid = self.game.payoff(batch.rounds, symbols.cpu().numpy(), guesses.cpu().numpy())
            return self._tensor(paid).float()
        credit = self.credit(batch.rounds, batch.answer, guesses)
        reward = credit.mean(dim=1) if self.has_parts else credit
        return reward - self.cost(batch, symbols) if batch.has_cost else reward

    def cost(self, batch: Batch, symbols: Tensor) -> Tensor:
        return batch.length_cost * self.medium.content(symbols).sum(dim=1)

    def _attributes(self, objects: Tensor) -> Tensor:
        return objects[:, None] // self._strides % self._sizes

    def _tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)


class ValueRules(TensorRules):
    """The listener's outputs are its guess. To explore, it adds Gaussian noise of a fixed width."""

    dtype = torch.float32

    def draw_guess_noise(self, shape: tuple[int, ...]) -> Tensor:
        return _WIDTH_OF_A_GUESS * torch.randn(shape, device=self.device)

    def options_shape(self, by_attribute: bool) -> tuple[int, ...]:
        return self.answer.size, 1

    def guess(self, logits: Tensor, noise: Tensor | None = None) -> Tensor:
        return logits.detach() if noise is None else logits.detach() + noise[:, :, 0]

    def log_probs(self, logits: Tensor, guesses: Tensor) -> Tensor:
        """Up to a constant."""
        return -((guesses - logits) ** 2) / (2 * _WIDTH_OF_A_GUESS**2)

    def cross_entropy(self, logits: Tensor, answers: Tensor) -> Tensor:
        """The mean squared error stands in for it."""
        return ((logits - answers) ** 2).mean(dim=1)

    def entropy(self, logits: Tensor) -> Tensor:
        return logits.new_zeros(len(logits))

    def divergence(self, old_logits: Tensor, logits: Tensor) -> Tensor:
        return -self.log_probs(logits, old_logits).mean(dim=1)

    def credit(self, rounds: Rounds, answers: Tensor, guesses: Tensor) -> Tensor:
        if self.answer.reward == "own":
            return super().credit(rounds, answers, guesses)
        return -((guesses - answers) ** 2)


def rules_of(game: Game, device: torch.device) -> TensorRules:
    return (ValueRules if game.declare().answer.kind == "values" else TensorRules)(game, device)
