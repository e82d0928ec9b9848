"""Settings of the Gumbel-Softmax learner."""

from collections.abc import Collection
from typing import ClassVar

from emcom.envs import Game
from emcom.envs.parts import overrides
from emcom.envs.rounds import Role
from emcom.envs.settings import Share

from .base import Count, CountOrOff, EstimatorSettings, Positive
from .usage import because


class GumbelSettings(EstimatorSettings):
    temperature: Positive = 1.0
    """Temperature of the relaxation at the start."""
    temperature_decay: Positive = 1.0
    """Factor by which the temperature is multiplied, every temperature_every steps."""
    temperature_every: Count = 1_000
    """Steps between changes of temperature."""
    min_temperature: Positive = 0.05
    """The temperature decays no further than this."""
    straight_through: bool = True
    """The listener hears whole symbols in training. Without this it hears their relaxation."""
    exploration: Share = 0.0
    """In training, the weight of a uniform distribution mixed into the speaker's."""
    ending_gradient: bool = False
    """After cost_delay, the speaker also learns where to end a message by policy gradient."""
    garbled_gradient: bool = False
    """The speaker takes the whole gradient of a message that noise garbled, as if it had not."""
    micro_batch: CountOrOff = 0
    """Sum gradients over this many rounds at a time, which batch normalisation sees; 0 does not."""
    cpu_micro_batch: CountOrOff = 0
    """The same without CUDA, to save memory; 0 takes micro_batch."""

    preset_file: ClassVar[str] = "gumbel"

    @classmethod
    def why_not_for(cls, game: Game, learning: Collection[Role]) -> str | None:
        if (
            game.channel.is_real
            or "speaker" not in learning
            or not overrides(game.channel, "transmit")
        ):
            return None
        return (
            "gumbel's gradient takes each symbol to arrive as itself, and the medium "
            f"{game.medium} may turn it into another; use reinforce or ratio-pg"
        )

    def rounds_at_once(self, device: str) -> int:
        return (device != "cuda" and self.cpu_micro_batch) or self.micro_batch

    def temperature_at(self, step: int) -> float:
        done, _ = self.place(step)
        decayed = self.temperature * self.temperature_decay ** (done // self.temperature_every)
        return max(decayed, min(self.min_temperature, self.temperature))

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = super().idle_settings(game, learning)
        schedule = ("temperature_every", "min_temperature")
        if self.temperature_decay == 1:
            idle |= because("temperature_decay is 1", *schedule)
        relaxation = ("temperature", "temperature_decay", "straight_through", "exploration")
        if "speaker" not in learning:
            idle |= because("the speaker is a fixed partner", *relaxation, *schedule)
        elif game.channel.is_real:
            idle |= because(
                "real numbers need no relaxation", *relaxation, *schedule, "garbled_gradient"
            )
        if "speaker" not in learning or not game.channel.has_end:
            idle |= because("no speaker learns where to end a message", "ending_gradient")
        elif self.ending_gradient:
            idle.pop("cost_delay", None)
        if "speaker" not in learning or not game.channel.noise:
            idle |= because("no speaker learns under noise", "garbled_gradient")
        idle |= because("gumbel learns from cross-entropy, not from the reward", "partial_reward")
        return idle
