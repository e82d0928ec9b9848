"""What goes into a step, and what the two agents do in it."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from emcom.envs import Rounds
from emcom.envs.rounds import Role

Figures = dict[str, Tensor]


@dataclass(frozen=True)
class Batch:
    """Dealt rounds and drawn noise on the device: all that a step needs apart from the weights."""

    number: int
    views: dict[Role, Any]
    """What each learning agent's `prepare_view` made of its view."""
    concept: Tensor
    answer: Tensor
    speaker_noise: Tensor | None
    """Gumbel noise, (positions, rounds, symbols)."""
    listener_noise: Tensor | None
    """Gumbel noise for a listener that samples its guess."""
    channel_noise: Tensor | None
    said: Tensor | None
    """A fixed speaker's messages."""
    own_labels: dict[Role, Tensor]
    """For `self_supervision`."""
    rounds: Rounds
    """On the host. Only a fixed listener and a game's own reward look at them."""


@dataclass(frozen=True)
class Speech:
    symbols: Tensor
    """(rounds, positions)"""
    logits: Tensor | None = None
    one_hots: Tensor | None = None
    percept: Any = None


@dataclass(frozen=True)
class Reply:
    guess: Tensor
    logits: Tensor | None = None
    percept: Any = None


@dataclass(frozen=True)
class Exchange:
    speech: Speech
    received: Tensor
    reply: Reply
    reward: Tensor


def as_numbers(figures: Figures) -> dict[str, float]:
    return {name: float(value.detach()) for name, value in figures.items()}
