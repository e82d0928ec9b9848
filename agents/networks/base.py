"""What every speaker and listener network offers a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from emcom.envs.rounds import View

from ..tensors.devices import mixed_precision
from ..tensors.mapping import is_mapped

# Given one position's logits and its index, returns the one-hot symbols to say there.
Chooser = Callable[[Tensor, int], Tensor]


class Agent(nn.Module, ABC):
    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def perceive(self, view: View) -> Any:
        """Encode the agent's own view of a batch of rounds, for `forward` and `self_loss`."""

    def prepare_view(self, view: View) -> Any:
        """The part of `perceive` that needs no weights, and so happens before the step."""
        return view

    def encode_prepared(self, prepared: Any) -> Any:
        """The rest of `perceive`."""
        return self.perceive(prepared)

    def self_loss(self, percept: Any, labels: Tensor) -> Tensor:
        """How badly the agent labels its own objects, if it has any, given their true labels."""
        return torch.zeros((), device=self.device)


class Speaker(Agent):
    @abstractmethod
    def forward(self, percept: Any, choose: Chooser) -> tuple[Tensor, Tensor]:
        """Logits and chosen one-hots, both (rounds, positions, symbols)."""


class Listener(Agent):
    by_attribute = False
    """Whether `guess_logits` has a row of values for each attribute."""

    @abstractmethod
    def forward(self, percept: Any, message: Tensor) -> Tensor:
        """A logit for each choice or each object, given one-hot messages."""

    def guess_logits(self, percept: Any, message: Tensor) -> Tensor:
        """As `forward`, or if `by_attribute` of shape (rounds, attributes, most values)."""
        return self(percept, message)


def one_hot(symbols: Tensor, size: int) -> Tensor:
    if is_mapped():  # One tensor of zeros cannot take every seed's ones in place.
        zeros = torch.zeros((), device=symbols.device).expand(*symbols.shape, size)
        return zeros.scatter(-1, symbols.unsqueeze(-1), 1.0)
    return torch.zeros(*symbols.shape, size, device=symbols.device).scatter_(
        -1, symbols.unsqueeze(-1), 1.0
    )


def choose_likeliest(logits: Tensor, position: int) -> Tensor:
    return one_hot(logits.argmax(-1), logits.shape[-1])


def choose_at_random(logits: Tensor, position: int) -> Tensor:
    return choose_likeliest(logits + gumbel_noise(logits), position)


def choose_each(logits: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
    """The result of a speaker that has the logits of all positions at once."""
    symbols = [choose(head, position) for position, head in enumerate(logits.unbind(1))]
    return logits, torch.stack(symbols, dim=1)


def gumbel_noise(like: Tensor) -> Tensor:
    """The largest of logits plus this noise is a draw from their softmax."""
    return draw_gumbel(like.shape, like.device)


def draw_gumbel(shape: tuple[int, ...], device: torch.device) -> Tensor:
    uniform = torch.rand(shape, device=device).clamp_(min=1e-10)
    return uniform.log_().neg_().log_().neg_()


@contextmanager
def frozen(agent: Agent, device: torch.device) -> Iterator[None]:
    """No gradient, no dropout and no change to batch statistics."""
    agent.eval()
    try:
        with torch.no_grad(), mixed_precision(device):
            yield
    finally:
        agent.train()
