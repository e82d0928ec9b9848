"""Settings and presets of the REINFORCE learner."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.envs.settings import Share
from emcom.metrics.errors import InputError

from ..presets import SUPERVISED_SETS, fast_networks, observed_as, supervised
from ..settings import EstimatorSettings, Preset, Weight, check_repeats, falling
from ..usage import because


class ReinforceSettings(EstimatorSettings):
    repeats: Annotated[int, Field(ge=2)] = 4
    """Times that each dealt round is played within a batch; the others are a play's baseline."""
    speaker_entropy: Weight = 0.0
    """Weight of the bonus for the entropy of a message's positions, on average."""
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
        base = SUPERVISED_SETS if observed_as(game) != "flat" else {}
        return fast_networks(game) | base | supervised(game)

    def entropy_at(self, step: int) -> float:
        return float(falling(self.speaker_entropy, step, self.steps, self.entropy_fade))

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = super().idle_settings(game, learning)
        if not self.speaker_entropy or "speaker" not in learning:
            idle |= because("the speaker gets no entropy bonus", "entropy_fade")
        if "listener" in learning:
            reason = "reinforce learns from cross-entropy, not from the reward"
            idle |= because(reason, "partial_reward")
        return idle
