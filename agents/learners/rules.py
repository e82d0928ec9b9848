"""The channel and the reward on tensors, as a game declares them. Tests compare the two."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emcom.envs import Game, Rounds
from emcom.envs.channel import END, UNTOUCHED, Channel

from ..tensors.devices import to_device
from ..tensors.objectives import entropy, log_prob
from .batch import Batch


class TensorRules:
    """A game with a channel or a reward of its own is asked itself, which leaves the device."""

    def __init__(self, game: Game, device: torch.device) -> None:
        self.game, self.device = game, device
        self.channel, self.answer = game.channel, game.declare().answer
        self.has_own_channel = type(self.channel) is not Channel
        self.has_labels = self.answer.kind == "labels"
        sizes = np.array(self.answer.values or [self.answer.size])
        self._sizes = torch.as_tensor(sizes, device=device)
        self._strides = torch.as_tensor(self.answer.size // sizes.cumprod(), device=device)

    def content(self, symbols: Tensor) -> Tensor:
        """True at each position that comes before the message's end."""
        if not self.channel.has_end:
            return torch.ones_like(symbols, dtype=torch.bool)
        return (symbols == END).cumsum(dim=1) == 0

    def mask(self, symbols: Tensor) -> Tensor:
        """1 at each position whose choice matters: the content and the end symbol itself."""
        return functional.pad(self.content(symbols)[:, :-1].float(), (1, 0), value=1.0)

    def draw_noise(self, rng: np.random.Generator, count: int) -> Tensor | None:
        if self.has_own_channel or not self.channel.noise:
            return None
        return self._tensor(self.channel.draw_noise(rng, (count, self.channel.length)))

    def deliver(self, symbols: Tensor, noise: Tensor | None, rng: np.random.Generator) -> Tensor:
        if self.has_own_channel:
            return self._tensor(self.channel.deliver(symbols.cpu().numpy(), rng))
        noisy = symbols if noise is None else torch.where(noise == UNTOUCHED, symbols, noise)
        return noisy * self.content(symbols) if self.channel.has_end else noisy

    def options_shape(self, by_attribute: bool) -> tuple[int, int]:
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
        return by_decision.mean(dim=1) if self.has_labels else by_decision.sum(dim=1)

    def entropy(self, logits: Tensor) -> Tensor:
        return self.over_guess(entropy(self.options(logits)))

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
        reward = credit.mean(dim=1) if self.has_labels else credit
        return reward - self.cost(batch, symbols) if batch.has_cost else reward

    def cost(self, batch: Batch, symbols: Tensor) -> Tensor:
        return batch.length_cost * self.content(symbols).sum(dim=1)

    def _attributes(self, objects: Tensor) -> Tensor:
        return objects[:, None] // self._strides % self._sizes

    def _tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)
