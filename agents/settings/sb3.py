"""Settings of the Stable-Baselines3 learner."""

from collections.abc import Collection
from typing import ClassVar, Literal

from pydantic import Field

from emcom.envs import Game
from emcom.envs.rounds import Role

from .base import Count, NetworkSettings, Positive, Weight
from .usage import because

Algorithm = Literal["ppo", "a2c"]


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

    preset_file: ClassVar[str] = "sb3-ppo"

    @classmethod
    def why_not_for(cls, game: Game, learning: Collection[Role]) -> str | None:
        if not (game.channel.has_codebook and "speaker" in learning):
            return None
        return "sb3-ppo's speaker has no codebook; for the medium quantized, use another learner"

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = super().idle_settings(game, learning)
        ours = ("embedding", "dropout", "layer_norm", "input_std", "skip_connection")
        by_game = ("activation",) if game.declare().objects else ("encoder", "encoder_size")
        reason = "sb3-ppo's policies have no use for it"
        idle |= because(reason, *ours, *by_game, "match_objects")
        if all(getattr(self, f"{role}_algorithm") == "a2c" for role in learning):
            idle |= because("A2C takes one step on a rollout", "epochs", "clip")
        return idle
