"""Settings and presets of the Stable-Baselines3 learner."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import Field

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError

from .base import Count, NetworkSettings, Positive, Preset, Weight
from .presets import fast_networks, observed_as
from .usage import because

Algorithm = Literal["ppo", "a2c"]

_FAST_SETS = {
    "batch_size": 512,
    "epochs": 1,
    "steps": 3_000,
    "learning_rate": 2e-3,
    "speaker_entropy": 0.02,
    "listener_entropy": 0.005,
    "target_accuracy": 0.66,
}
_FAST: dict[str, dict[str, Any]] = {
    "flat": {"steps": 4_000, "eval_every": 50, "factored_guess": False},
    "vectors": _FAST_SETS,
    "images": _FAST_SETS | {"batch_size": 128, "steps": 1_500},
    "photos": _FAST_SETS | {"batch_size": 256, "steps": 1_000},
}


class SB3Settings(NetworkSettings):
    batch_size: int = Field(256, ge=2, le=1_000_000)
    """Rounds in a rollout. A step is one rollout and one update of one agent."""
    learning_rate: Positive = 3e-3
    """Each agent's learning rate."""
    speaker_algorithm: Algorithm = "ppo"
    """The speaker's algorithm."""
    listener_algorithm: Algorithm = "ppo"
    """The listener's algorithm."""
    epochs: Count = 2
    """PPO's passes over a rollout."""
    clip: Positive = 0.2
    """PPO's clipping range."""
    speaker_entropy: Weight = 0.15
    """The speaker's `ent_coef`."""
    listener_entropy: Weight = 0.4
    """The listener's `ent_coef`. A listener that stays unsure lets shared messages come apart."""

    @classmethod
    def preset(cls, name: Preset, game: Game) -> dict[str, Any]:
        if name == "paper":
            raise InputError("neither paper uses Stable-Baselines3, so sb3-ppo has no paper preset")
        return fast_networks(game) | _FAST[observed_as(game)]

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = super().idle_settings(game, learning)
        ours = ("embedding", "dropout", "layer_norm", "input_std", "skip_connection")
        by_game = ("activation",) if game.declare().objects else ("encoder", "encoder_size")
        reason = "sb3-ppo's policies have no use for it"
        idle |= because(reason, *ours, *by_game, "match_objects")
        if all(getattr(self, f"{role}_algorithm") == "a2c" for role in learning):
            idle |= because("A2C takes one step on a rollout", "epochs", "clip")
        return idle
