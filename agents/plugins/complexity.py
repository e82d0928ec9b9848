"""A loss term for the information in a message, as in the information bottleneck."""

import math

import torch
from torch import Tensor

from emcom.envs.settings import Settings as BaseSettings
from emcom.metrics.errors import InputError

from ..settings.base import Weight
from .losses import Trace


class Complexity:
    """The bits that a message carries about the speaker's input, times `complexity_weight`.

    They are summed over the positions, as if each told something new. That is exact for one
    symbol, up to the batch's sample of inputs, and otherwise an upper bound.
    """

    class Settings(BaseSettings):
        complexity_weight: Weight = 0.05
        """complexity: the loss for each bit that the message carries."""

    def __call__(self, trace: Trace) -> Tensor:
        assert trace.game is not None
        if trace.speaker_logits is None:
            raise InputError("the loss complexity trains the speaker, which is a fixed partner")
        if trace.game.channel.is_real:
            nats = _of_reals(trace.message, trace.game.channel.noise)
        else:
            nats = _of_symbols(trace.speaker_logits, trace.mask)
        return trace.settings.complexity_weight * nats / math.log(2)


def _of_symbols(logits: Tensor, mask: Tensor) -> Tensor:
    """The divergence of each round's policy from the batch's mean one, as it is said."""
    log_chances = logits.log_softmax(dim=2)
    chances = log_chances.exp() * mask[:, :, None]
    usual = chances.sum(dim=0) / mask.sum(dim=0).clamp(min=1)[:, None]
    return (chances * (log_chances - usual.clamp(min=1e-30).log())).sum(dim=(1, 2)).mean()


def _of_reals(message: Tensor, noise: float) -> Tensor:
    """What a Gaussian of the same variance would get through the noise, which is the most."""
    if not noise:
        raise InputError(
            "without noise, real numbers carry infinitely many bits, so the loss complexity has no "
            "value; set noise"
        )
    return torch.log1p(message.var(dim=0, correction=0) / noise**2).sum() / 2
