"""Settings and presets of the REINFORCE learner."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.envs.settings import Share
from emcom.metrics.errors import InputError

from . import presets
from .base import EstimatorSettings, Preset, Weight, check_repeats, falling, fitting_repeats
from .usage import because

# For a batch that the usual repeats do not divide.
REPEATS = (2, 3, 5)
_FLAT = {"learning_rate": 6e-3, "weight_decay": 0.1, "speaker_entropy": 1.0, "entropy_fade": 0.7}
_SETS = presets.SUPERVISED_SETS | {
    "batch_size": 256,
    "learning_rate": 2e-3,
    "speaker_entropy": 0.02,
    "entropy_fade": 0.5,
}
_FAST: dict[str, dict[str, Any]] = {
    "flat": _FLAT,
    "vectors": _SETS | {"steps": 3_000},
    "images": _SETS | {"steps": 2_000},
    "photos": _SETS | {"steps": 600, "eval_every": 50, "dropout": 0.3},
}


class ReinforceSettings(EstimatorSettings):
    repeats: Annotated[int, Field(ge=2)] = 4
    """Times that each dealt round is played within a batch; the others are a play's baseline."""
    speaker_entropy: Weight = 0.0
    """Weight of the bonus for the entropy of a message's positions, on average."""
    entropy_cap: Share = 1.0
    """A position earns that bonus only up to this share of the most entropy that it can have."""
    entropy_fade: Share = 0.0
    """Last share of the steps, over which that weight falls linearly to zero."""

    @model_validator(mode="after")
    def _check_repeats(self) -> Self:
        check_repeats(self.batch_size, self.repeats)
        return self

    @classmethod
    def preset(cls, name: Preset, game: Game) -> dict[str, Any]:
        if name == "paper":
            raise InputError("neither paper uses reinforce, so it has no paper preset")
        kind = presets.observed_as(game)
        fast = presets.fast_networks(game) | _FAST[kind]
        if kind == "flat":
            is_large = presets.is_large(game)
            fast |= presets.supervised(game, steps=6_000 if is_large else 2_000)
            if game.channel.has_end:
                # The usual bonus keeps every position busy; an early cost silences rare objects.
                fast |= {"speaker_entropy": 0.1, "cost_delay": 0.25}
            if is_large:
                # A large bonus parts shared messages, but uncapped can leave a position idle.
                fast |= {"speaker_entropy": 1.0, "entropy_cap": 0.7}
        return fast | presets.for_tables(game) | presets.for_own_images(game)

    @classmethod
    def suited(cls, name: Preset, game: Game, given: dict[str, Any]) -> dict[str, Any]:
        values = super().suited(name, game, given)
        usual = values.get("repeats", cls.model_fields["repeats"].default)
        return values | {"repeats": fitting_repeats(given, values, usual, *REPEATS)}

    def entropy_at(self, step: int) -> float:
        return float(falling(self.speaker_entropy, *self.place(step), self.entropy_fade))

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = super().idle_settings(game, learning)
        if not self.speaker_entropy or "speaker" not in learning:
            idle |= because("the speaker gets no entropy bonus", "entropy_cap", "entropy_fade")
        if "listener" in learning:
            reason = "reinforce learns from cross-entropy, not from the reward"
            idle |= because(reason, "partial_reward")
        return idle
