"""What the trainer asks of a kind of game. It does not itself know what a round is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd


class Standing(NamedTuple):
    """How the agents did in one validation, for each group of rounds."""

    accuracy: dict[str, float]
    payoff: dict[str, float] | None = None
    """Only where it, and not the accuracy, picks the checkpoint."""


@dataclass
class Progress:
    """All that the training loop remembers. A checkpoint holds it."""

    step: int = 0
    seconds: float = 0.0
    streak: int = 0
    best_step: int = 0
    best_accuracy: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    unlogged: dict[str, list[float]] = field(default_factory=dict)
    best_payoff: dict[str, float] | None = None

    @property
    def best(self) -> Standing:
        return Standing(self.best_accuracy, self.best_payoff)


class Task(ABC):
    """`learner` is of the kind that the game needs. `roster` is None unless there is a society."""

    @abstractmethod
    def validate(self, learner: Any, roster: Any) -> tuple[Standing, dict[str, float]]:
        """How the agents stand, and the figures for a row of the history."""

    @abstractmethod
    def merit(self, standing: Standing) -> float:
        """What the best checkpoint has most of."""

    @abstractmethod
    def is_converged(self, standing: Standing) -> bool: ...

    @abstractmethod
    def snapshot_log(self, learner: Any, step: int) -> pd.DataFrame:
        """What the agents say now. It is about the same rounds at every step."""

    @abstractmethod
    def test(self, learner: Any, roster: Any, progress: Progress, log_file: Path) -> dict[str, Any]:
        """Play the test, write its log, and return what the summary says of the result."""
