"""What happens to a message between the speaker and the listener."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

END = 0
UNTOUCHED = -1


@dataclass(frozen=True)
class Channel:
    """The medium `symbols`: what a message can be, and the noise that it meets on its way.

    `content`, `trim` and `transmit` take a NumPy array from an environment, and a tensor from a
    learner, so the two cannot come to differ.
    """

    vocab_size: int
    """How many content symbols there are."""
    length: int
    """The most content symbols in a message."""
    has_end: bool = False
    """Whether symbol 0 ends a message, so that the content symbols count from 1."""
    noise: float = 0.0
    """The chance that a content symbol is redrawn at random."""

    is_real: ClassVar[bool] = False
    """Whether a position holds a real number, and not a symbol."""
    has_codebook: ClassVar[bool] = False
    """Whether a speaker finds each symbol as the nearest of its own learned vectors."""

    @property
    def symbols(self) -> int:
        """How many values a position can take."""
        return self.vocab_size + self.has_end

    @property
    def capacity(self) -> int:
        """How many different messages can arrive."""
        if self.has_end:
            return sum(self.vocab_size**length for length in range(self.length + 1))
        return self.vocab_size**self.length

    def space(self) -> spaces.Space:
        """The speaker's action space."""
        return spaces.MultiDiscrete([self.symbols] * self.length)

    def space_on_arrival(self) -> spaces.Space:
        """The space of the message in the listener's observation."""
        return self.space()

    def content(self, messages: Any) -> Any:
        """True at each position that comes before the message's end."""
        return ((messages == END) & self.has_end).cumsum(-1) == 0

    def lengths(self, messages: np.ndarray) -> np.ndarray:
        """How many content symbols each message has."""
        return self.content(messages).sum(axis=-1)

    def heard(self, messages: np.ndarray) -> np.ndarray:
        """True at each position whose choice matters: the content and the end symbol itself."""
        return np.arange(self.length) <= self.lengths(messages)[..., None]

    def trim(self, messages: Any) -> Any:
        """The messages as they leave the speaker: everything after the end symbol is 0."""
        return messages * self.content(messages) if self.has_end else messages

    def deliver(self, messages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The messages as they arrive."""
        noise = self.draw_noise(rng, messages.shape) if self.noise else None
        return self.transmit(self.trim(messages), noise, np)

    def transmit(self, messages: Any, noise: Any, xp: Any) -> Any:
        """What arrives of trimmed messages. Noise redraws content symbols, and keeps the length.

        `noise` is from `draw_noise`, or None where there is none. `xp` is numpy or torch.
        """
        if noise is None:
            return messages
        return xp.where((noise != UNTOUCHED) & self.content(messages), noise, messages)

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """For each position, the symbol that noise will put there, or `UNTOUCHED`."""
        hit = rng.random(shape) < self.noise
        return np.where(hit, rng.integers(self.has_end, self.symbols, shape), UNTOUCHED)

    def spell(self, numbers: np.ndarray) -> np.ndarray:
        """Write numbers in base `vocab_size`, lowest digit first. Past the capacity they wrap."""
        digits = []
        for _ in range(self.length):
            numbers, digit = np.divmod(numbers, self.vocab_size)
            digits.append(digit + self.has_end)
        return np.stack(digits, axis=-1)

    def from_symbols(self, symbols: np.ndarray) -> np.ndarray:
        """A scripted language's messages in this medium."""
        return symbols

    def to_symbols(self, messages: np.ndarray) -> np.ndarray:
        """How a scripted listener reads them back."""
        return messages

    def text(self, message: np.ndarray) -> str:
        """One message, as it is printed."""
        return " ".join(map(str, message[self.content(message)])) or "(empty)"

    def __str__(self) -> str:
        limit = "up to " if self.has_end else ""
        return f"{limit}{self.length} symbols from a vocabulary of {self.vocab_size}"
