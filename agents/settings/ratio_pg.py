"""Settings of the ratio policy-gradient learner."""

from collections.abc import Collection
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from emcom.envs import Game
from emcom.envs.rounds import Role

from .base import (
    Count,
    CountOrOff,
    EstimatorSettings,
    Weight,
)
from .usage import because

BASELINE_RATE = 0.1


class RatioSettings(EstimatorSettings):
    """The defaults are Algorithm 1 of the capacity paper, with no additions."""

    turn_length: CountOrOff = 1
    """Batches that an agent trains on before it is the other's turn; 0 trains both on each."""
    updates_per_batch: Count = 1
    """Gradient steps on each batch. With one, the ratio is 1 and this is REINFORCE."""
    clip: Weight = 0.0
    """PPO's clipping range for the ratio; 0 does not clip."""
    baseline: Literal["none", "running", "repeats", "failure"] = "none"
    """Subtract the running mean, the mean of a round's other repeats, or a failure's reward, -1."""
    repeats: Count = 1
    """Times that each dealt round is played within a batch."""
    speaker_entropy: Weight = 0.0
    """Weight of the bonus for the entropy of a message."""
    listener_entropy: Weight = 0.0
    """Weight of the bonus for the entropy of a guess, or the mean entropy of its labels."""
    label_credit: bool = False
    """Set games: credit each of the listener's labels or values with its own part of the reward."""

    @model_validator(mode="after")
    def _check_repeats(self) -> Self:
        if self.baseline == "repeats" and self.repeats < 2:
            raise ValueError(
                "the baseline `repeats` needs repeats of at least 2; raise those, or set baseline "
                "to running"
            )
        return self

    preset_file: ClassVar[str] = "ratio-pg"

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = super().idle_settings(game, learning)
        if self.updates_per_batch == 1:
            idle |= because("with updates_per_batch 1 the ratio is always 1", "clip")
        if len(learning) == 1:
            idle |= because("only one agent learns", "turn_length")
        if game.declare().answer.kind not in ("labels", "values") or "listener" not in learning:
            idle |= because("no listener learns to give labels", "label_credit")
        if game.declare().answer.kind == "values":
            idle |= because("a guess of real values has a fixed width", "listener_entropy")
        return idle
