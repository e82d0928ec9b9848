"""Settings and presets of the ratio policy-gradient learner."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import model_validator

from emcom.envs import Game
from emcom.envs.rounds import Role

from . import presets
from .base import (
    Count,
    CountOrOff,
    EstimatorSettings,
    Preset,
    Weight,
    check_repeats,
    fitting_repeats,
)
from .usage import because

BASELINE_RATE = 0.1

_FAST_SETS = {
    "batch_size": 512,
    "repeats": 8,
    "baseline": "repeats",
    "label_credit": True,
    "turn_length": 0,
    "learning_rate": 2e-3,
    "decay_share": 0.5,
    "max_grad_norm": 1.0,
    "speaker_entropy": 0.004,
    "listener_entropy": 0.15,
    "self_supervision": 1.0,
    "image_pool": 4,
    "steps": 2_000,
}
_FAST: dict[str, dict[str, Any]] = {
    "flat": {
        "learning_rate": 3e-3,
        "baseline": "running",
        "speaker_entropy": 0.15,
        "listener_entropy": 0.15,
    },
    "vectors": _FAST_SETS,
    "images": _FAST_SETS | {"steps": 1_500, "eval_every": 250},
    "photos": _FAST_SETS | {"steps": 600, "eval_every": 50},
}
_AT_SCALE = {
    "batch_size": 512,
    "repeats": 4,
    "baseline": "repeats",
    "turn_length": 0,
    "learning_rate": 1e-2,
    "label_credit": True,
    "cost_delay": 0.25,
}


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
    """Set games: credit each of the listener's labels with its own part of the reward."""

    @model_validator(mode="after")
    def _check_repeats(self) -> Self:
        if self.baseline == "repeats" and self.repeats < 2:
            raise ValueError("the 'repeats' baseline needs repeats of at least 2")
        check_repeats(self.batch_size, self.repeats)
        return self

    @classmethod
    def preset(cls, name: Preset, game: Game) -> dict[str, Any]:
        networks, kind = presets.fast_networks(game), presets.observed_as(game)
        if name == "paper":
            return networks | {"factored_guess": False}
        fast = networks | _FAST[kind]
        if kind == "flat" and not presets.is_small(game):
            # A first success is as rare as 1 in `answers`, and a larger bonus would drown it.
            answers = game.declare().answer.size
            bonus = min(0.1, 3 / answers)
            fast |= (
                presets.at_scale(game) | _AT_SCALE | {"steps": 3_000 if answers < 200 else 8_000}
            )
            fast |= {"speaker_entropy": bonus, "listener_entropy": bonus}
        return fast | presets.for_own_images(game)

    @classmethod
    def suited(cls, name: Preset, game: Game, given: dict[str, Any]) -> dict[str, Any]:
        values = super().suited(name, game, given)
        if values.get("baseline") != "repeats":
            return values
        choices = (values.get("repeats", 2), 2, *[1] * (given.get("baseline") != "repeats"))
        repeats = fitting_repeats(given, values, *choices)
        return values | {"repeats": repeats} | ({"baseline": "running"} if repeats == 1 else {})

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = super().idle_settings(game, learning)
        if self.updates_per_batch == 1:
            idle |= because("with updates_per_batch 1 the ratio is always 1", "clip")
        if len(learning) == 1:
            idle |= because("only one agent learns", "turn_length")
        if game.declare().answer.kind != "labels" or "listener" not in learning:
            idle |= because("no listener learns to give labels", "label_credit")
        return idle
