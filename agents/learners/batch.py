"""What goes into a step, and what the two agents do in it."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from emcom.envs import Rounds
from emcom.envs.rounds import Role

from ..networks.base import Listener, Speaker

Figures = dict[str, Tensor]


@dataclass(frozen=True)
class Agents:
    """The networks that play a batch. That of a seat with a fixed partner is not used."""

    speaker: Speaker
    listener: Listener


@dataclass(frozen=True)
class Batch:
    """Dealt rounds and drawn noise on the device: all that a step needs apart from the weights."""

    number: int
    views: dict[Role, Any]
    """What each learning agent's `prepare_view` made of its view."""
    concept: Tensor
    answer: Tensor
    speaker_noise: Tensor | None
    """Gumbel noise, (positions, rounds, symbols), where the medium has symbols."""
    listener_noise: Tensor | None
    """For a listener that samples its guess."""
    channel_noise: Tensor | None
    said: Tensor | None
    """A fixed speaker's messages."""
    own_labels: dict[Role, Tensor]
    """For `self_supervision`."""
    rounds: Rounds
    """On the host. Only a fixed listener and a game's own reward look at them."""
    coefficients: dict[str, Any] = field(default_factory=dict)
    """Numbers that may change from step to step, or from seed to seed, in which case as tensors."""

    @property
    def length_cost(self) -> Any:
        return self.coefficients["length_cost"]

    @property
    def has_cost(self) -> bool:
        return isinstance(self.length_cost, Tensor) or self.length_cost > 0


@dataclass(frozen=True)
class Speech:
    symbols: Tensor
    """(rounds, positions). Real numbers in their place carry the speaker's gradient."""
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
