"""How a learner speaks and hears in the game's medium. What happens on the way is the channel's."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emcom.envs import Channel
from emcom.envs.media import needs_numpy
from emcom.metrics.errors import InputError

from ..networks.base import Chooser, choose_at_random, choose_likeliest, draw_gumbel, one_hot
from ..tensors.devices import to_device
from ..tensors.objectives import log_prob


class Symbols:
    """A message is (rounds, positions) of integers, which networks say and hear as one-hots."""

    dtype = torch.int64

    def __init__(self, channel: Channel, device: torch.device) -> None:
        self.channel, self.device = channel, device

    def draw_choices(self, count: int) -> Tensor | None:
        """The noise by which a speaker samples that many messages."""
        return draw_gumbel((self.channel.length, count, self.channel.symbols), self.device)

    def sampler(self, noise: Tensor | None) -> Chooser:
        assert noise is not None
        return lambda logits, position: choose_likeliest(logits + noise[position], position)

    def chooser(self, sample: bool) -> Chooser:
        """For play outside training."""
        return choose_at_random if sample else choose_likeliest

    def message_of(self, chosen: Tensor) -> Tensor:
        return chosen.argmax(dim=2)

    def as_input(self, messages: Tensor) -> Tensor:
        return one_hot(messages, self.channel.symbols)

    def check_chosen(self, speaker: torch.nn.Module, chosen: Tensor) -> None:
        if not torch.allclose(chosen, one_hot(chosen.argmax(dim=2), chosen.shape[2]).to(chosen)):
            raise InputError(
                f"{type(speaker).__name__} says real values, and the channel carries only "
                "symbols; return the one-hot vectors that `choose` gives, or set medium to "
                "continuous"
            )

    def imitation_errors(self, outputs: Tensor, messages: Tensor) -> Tensor:
        """At each position, how far a speaker's outputs are from saying those messages."""
        return -log_prob(outputs, messages) * self.mask(messages)

    def content(self, messages: Tensor) -> Tensor:
        """True at each position that comes before the message's end."""
        return Channel.content(self.channel, messages)

    def mask(self, messages: Tensor) -> Tensor:
        """1 at each position whose choice matters: the content and the end symbol itself."""
        return functional.pad(self.content(messages)[:, :-1].float(), (1, 0), value=1.0)

    def draw_noise(self, rng: np.random.Generator, count: int) -> Tensor | None:
        if needs_numpy(self.channel) or not self.channel.noise:
            return None
        return to_device(self.channel.draw_noise(rng, (count, self.channel.length)), self.device)

    def deliver(self, messages: Tensor, noise: Tensor | None, rng: np.random.Generator) -> Tensor:
        if needs_numpy(self.channel):
            arrived = self.channel.deliver(messages.cpu().numpy(), rng)
            return to_device(np.ascontiguousarray(arrived), self.device)
        return self.channel.transmit(self.channel.trim(messages), noise, torch)


class Reals(Symbols):
    """A network's one output at each position is the number that it says. It draws no lots."""

    dtype = torch.float32

    def draw_choices(self, count: int) -> None:
        return None

    def sampler(self, noise: Tensor | None) -> Chooser:
        return _as_it_is

    def chooser(self, sample: bool) -> Chooser:
        return _as_it_is

    def message_of(self, chosen: Tensor) -> Tensor:
        return self.channel.trim(chosen[:, :, 0])

    def as_input(self, messages: Tensor) -> Tensor:
        return messages[:, :, None].float()

    def check_chosen(self, speaker: torch.nn.Module, chosen: Tensor) -> None:
        return None

    def imitation_errors(self, outputs: Tensor, messages: Tensor) -> Tensor:
        return (outputs[:, :, 0] - messages) ** 2

    def deliver(self, messages: Tensor, noise: Tensor | None, rng: np.random.Generator) -> Tensor:
        arrived = self.channel.transmit(self.channel.trim(messages), noise, torch)
        if not isinstance(arrived, Tensor) or arrived.requires_grad < messages.requires_grad:
            raise InputError(
                f"no gradient passes through the medium {type(self.channel).__name__}, so the "
                "speaker would not learn; write `transmit` with operators and functions of `xp`"
            )
        return arrived


def medium_of(channel: Channel, device: torch.device) -> Symbols:
    return (Reals if channel.is_real else Symbols)(channel, device)


def _as_it_is(outputs: Tensor, position: int) -> Any:
    return outputs
