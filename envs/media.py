"""The media beside plain symbols, and how the setting `medium` names one."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from emcom.metrics.errors import InputError, unknown_name

from .channel import Channel
from .parts import find_part, is_outside


@dataclass(frozen=True)
class ContinuousChannel(Channel):
    """`length` real numbers with a mean square of at most 1, and Gaussian noise of width `noise`.

    A message therefore carries at most `length / 2 * log2(1 + 1 / noise**2)` bits.
    """

    is_real: ClassVar[bool] = True

    @property
    def symbols(self) -> int:
        """How many numbers a position holds."""
        return 1

    @property
    def capacity(self) -> Any:
        """There is no end to the different messages."""
        return math.inf

    def space(self) -> spaces.Box:
        """The speaker's action space. `trim` scales down what is too loud, within it or not."""
        return spaces.Box(-math.sqrt(self.length), math.sqrt(self.length), (self.length,))

    def space_on_arrival(self) -> spaces.Box:
        """Noise has no bound."""
        return spaces.Box(-np.inf, np.inf, (self.length,))

    def trim(self, messages: Any) -> Any:
        """A message whose mean square is over 1 is scaled down to that."""
        return messages / (messages**2).mean(-1)[..., None].clip(min=1) ** 0.5

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """What is added to each number."""
        return self.noise * rng.standard_normal(shape, dtype=np.float32)

    def transmit(self, messages: Any, noise: Any, xp: Any) -> Any:
        """What arrives of trimmed messages. A learner's gradient goes back through this."""
        return messages if noise is None else messages + noise

    def from_symbols(self, symbols: np.ndarray) -> np.ndarray:
        """`vocab_size` evenly spaced levels, from -1 to 1."""
        return np.linspace(-1, 1, self.vocab_size, dtype=np.float32)[symbols]

    def to_symbols(self, messages: np.ndarray) -> np.ndarray:
        """The nearest level."""
        return np.rint((messages.clip(-1, 1) + 1) / 2 * (self.vocab_size - 1)).astype(np.int64)

    def text(self, message: np.ndarray) -> str:
        """One message, as it is printed."""
        return " ".join(f"{number:.2f}" for number in message)

    def __str__(self) -> str:
        return f"{self.length} real numbers"


@dataclass(frozen=True)
class QuantizedChannel(Channel):
    """Each position names one of the speaker's `vocab_size` vectors, by its index."""

    has_codebook: ClassVar[bool] = True

    def __str__(self) -> str:
        return f"{self.length} vectors from a codebook of {self.vocab_size}"


MEDIA = {"symbols": Channel, "continuous": ContinuousChannel, "quantized": QuantizedChannel}


def find_medium(name: str) -> type[Channel]:
    if ":" not in name and name not in MEDIA:
        raise unknown_name("medium", name, [*MEDIA, "module:Class"])
    found = MEDIA.get(name) or find_part(name, "medium", {})
    if not (isinstance(found, type) and issubclass(found, Channel)):
        raise InputError(
            f"the medium {name} must be a subclass of emcom.envs.Channel, for symbols, or of "
            "emcom.envs.ContinuousChannel, for real numbers"
        )
    return found


def check_bound(channel: Channel) -> None:
    """A speaker, a log and the channel each trim a message, so that must be safe to repeat."""
    once = channel.trim(np.random.default_rng(0).normal(0, 3, (8, channel.length)))
    if not np.allclose(once, channel.trim(once)):
        raise InputError(
            f"{type(channel).__name__}.trim changes a message that it has already trimmed; let it "
            "only bound messages, and squash them in `transmit`"
        )


def needs_numpy(channel: Channel) -> bool:
    """No gradient goes through a symbol, so a user's channel of them may be written in NumPy."""
    return is_outside(type(channel)) and not channel.is_real
