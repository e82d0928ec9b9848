"""Settings of the REINFORCE learner."""

from collections.abc import Collection
from typing import Annotated, ClassVar

from pydantic import Field

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.envs.settings import Share

from .base import EstimatorSettings, Weight, falling
from .usage import because


class ReinforceSettings(EstimatorSettings):
    repeats: Annotated[int, Field(ge=2)] = 4
    """Times that each dealt round is played within a batch; the others are a play's baseline."""
    speaker_entropy: Weight = 0.0
    """Weight of the bonus for the entropy of a message's positions, on average."""
    entropy_cap: Share = 1.0
    """A position earns that bonus only up to this share of the most entropy that it can have."""
    entropy_fade: Share = 0.0
    """Last share of the steps, over which that weight falls linearly to zero."""

    preset_file: ClassVar[str] = "reinforce"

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
