"""The lazy speaker and the impatient listener (Rita et al., 2020), as loss terms."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from emcom.envs.channel import END
from emcom.envs.settings import Settings
from emcom.metrics.errors import InputError

from ..settings.base import Weight
from ..tensors.objectives import less_other_repeats, log_prob
from .losses import Trace

_GOLDEN = 0.6180339887498949  # Its multiples spread evenly over [0, 1).


class Lazy:
    """Each symbol costs `laziness * accuracy ** lazy_power`, so little until the pair succeeds."""

    class Settings(Settings):
        laziness: Weight = 0.1
        """lazy: the cost of a symbol, in nats, when the whole batch is right."""
        lazy_power: Weight = 45.0
        """lazy: the cost grows with the batch's accuracy to this power."""

    def __call__(self, trace: Trace) -> Tensor:
        lengths = _lengths(trace, "lazy")
        accuracy = (trace.guess == trace.answer).float().mean()
        price = trace.settings.laziness * accuracy**trace.settings.lazy_power
        return charged_to_speaker(trace, price * lengths)


class Impatient:
    """The listener's cross-entropy after each symbol, on average, which both agents learn from.

    A message is cut after a few of its symbols, at places that move evenly from step to step, so
    the cost in time does not grow with the square of the length.
    """

    class Settings(Settings):
        impatience: Weight = 1.0
        """impatient: the weight of the listener's mean loss over a message's beginnings."""
        impatient_cuts: Annotated[int, Field(ge=1, le=1_000)] = 2
        """impatient: beginnings of each message that are scored in a step."""

    def __call__(self, trace: Trace) -> Tensor:
        lengths = _lengths(trace, "impatient")
        if trace.listener_error is None:
            raise InputError("the loss impatient trains the listener, which is a fixed partner")
        (rounds, positions), device = trace.received.shape, lengths.device
        cuts, repeats = trace.settings.impatient_cuts, getattr(trace.settings, "repeats", 1)
        # The plays of one round share their places, since each is the others' baseline.
        dealt = torch.arange(rounds, device=device) // repeats
        offsets = (trace.step * _GOLDEN % 1 + dealt * _GOLDEN) % 1
        errors = []
        for cut in range(cuts):
            last = ((cut + offsets) / cuts * lengths).floor()
            heard = torch.arange(positions, device=device) <= last[:, None]
            errors.append(trace.listener_error(trace.received * heard))
        loss = trace.settings.impatience * torch.stack(errors).mean(dim=0)
        return charged_to_speaker(trace, loss)


def charged_to_speaker(trace: Trace, costs: Tensor) -> Tensor:
    """Each round's cost, with REINFORCE's gradient for the speaker added to its own."""
    if trace.speaker_logits is None:
        return costs
    repeats, known = getattr(trace.settings, "repeats", 1), costs.detach()
    # Without repeats, the rest of the batch is a round's baseline.
    among = repeats if repeats > 1 else len(costs)
    excess = less_other_repeats(known, among) if among > 1 else known
    symbols = trace.message.argmax(dim=2)
    log_probs = (log_prob(trace.speaker_logits, symbols) * trace.mask).sum(dim=1)
    return costs + excess * (log_probs - log_probs.detach())


def _lengths(trace: Trace, term: str) -> Tensor:
    if trace.game is None or not trace.game.channel.has_end:
        raise InputError(
            f"the loss {term} needs messages that can end early, and this game's all have one "
            "length; on RefGame-v0, set variable_length"
        )
    return (trace.mask * (trace.message.argmax(dim=2) != END)).sum(dim=1)
