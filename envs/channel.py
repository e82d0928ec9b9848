"""What happens to a message between the speaker and the listener."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

END = 0
UNTOUCHED = -1


@dataclass(frozen=True)
class Channel:
    """What a message can be, and the noise that it meets on its way."""

    vocab_size: int
    """How many content symbols there are."""
    length: int
    """The most content symbols in a message."""
    has_end: bool = False
    """Whether symbol 0 ends a message, so that the content symbols count from 1."""
    noise: float = 0.0
    """The chance that a content symbol is redrawn at random."""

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

    def space(self) -> spaces.MultiDiscrete:
        """The speaker's action space."""
        return spaces.MultiDiscrete([self.symbols] * self.length)

    def content(self, messages: np.ndarray) -> np.ndarray:
        """True at each position that comes before the message's end."""
        if not self.has_end:
            return np.ones(messages.shape, dtype=bool)
        return np.logical_and.accumulate(messages != END, axis=-1)

    def lengths(self, messages: np.ndarray) -> np.ndarray:
        """How many content symbols each message has."""
        return self.content(messages).sum(axis=-1)

    def heard(self, messages: np.ndarray) -> np.ndarray:
        """True at each position whose choice matters: the content and the end symbol itself."""
        return np.arange(self.length) <= self.lengths(messages)[..., None]

    def trim(self, messages: np.ndarray) -> np.ndarray:
        """The messages with everything after the end symbol set to 0."""
        return messages * self.content(messages) if self.has_end else messages

    def deliver(self, messages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The messages as they arrive. Noise redraws content symbols, and keeps the length."""
        messages = self.trim(messages)
        if not self.noise:
            return messages
        redrawn = self.draw_noise(rng, messages.shape)
        return np.where((redrawn != UNTOUCHED) & self.content(messages), redrawn, messages)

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

    def text(self, message: np.ndarray) -> str:
        """One message, as it is printed."""
        return " ".join(map(str, message[self.content(message)])) or "(empty)"

    def __str__(self) -> str:
        limit = "up to " if self.has_end else ""
        return f"{limit}{self.length} symbols from a vocabulary of {self.vocab_size}"
