"""Settings and presets of the Gumbel-Softmax learner."""

from collections.abc import Collection
from typing import Any

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.envs.settings import Share

from . import presets
from .base import Count, CountOrOff, EstimatorSettings, Positive, Preset
from .usage import because

# Without exploration and weight decay the speaker's logits saturate, and accuracy falls again.
_FAST_SETS = presets.SUPERVISED_SETS | {"exploration": 0.1, "weight_decay": 0.3}
_FAST: dict[str, dict[str, Any]] = {
    "flat": {"learning_rate": 3e-3, "temperature": 2.0, "weight_decay": 0.1},
    "vectors": _FAST_SETS,
    "images": _FAST_SETS | {"steps": 3_000},
    # Few steps, since a longer run learns the training photographs by heart.
    "photos": _FAST_SETS | {"steps": 500, "eval_every": 25, "dropout": 0.3, "learning_rate": 2e-3},
}
# A high rate with a strong decay keeps the speaker unsure, so objects that share a message part.
_ON_ATTRIBUTES = {"learning_rate": 3e-2, "weight_decay": 0.5}
_PURSUIT = {
    "network": "pursuit",
    "self_supervision": 0.0,
    "exploration": 0.03,
    "weight_decay": 0.1,
    "steps": 2_000,
}
# With classes invented at each step, there is nothing to learn by heart.
_LINEAR = {
    "network": "linear",
    "invented_classes": 1.0,
    "encoder_size": 32,
    "self_supervision": 0.0,
    "exploration": 0.0,
    "dropout": 0.0,
    "learning_rate": 5e-3,
    "weight_decay": 0.1,
    "steps": 1_000,
    "eval_every": 250,
}
_TABLES = {"temperature": 2.0, "exploration": 0.0, "weight_decay": 0.1}

# Appendix A of Mu and Goodman (2021): 100 epochs, each followed by a validation.
_PAPER_SETS = {
    "hidden": 1024,
    "embedding": 500,
    "learning_rate": 1e-4,
    "dropout": 0.1,
    "max_grad_norm": 100.0,
    "dropout_after_means": True,
    "listener_stops": True,
    "listener_bias": False,
    "share_encodings": False,
    "target_accuracy": 0.85,
    "patience": 0,
}
_PAPER_SHAPEWORLD = _PAPER_SETS | {
    "exploration": 0.1,
    "base_games": 20_000,
    "batch_size": 128,
    "max_grad_norm": 25.0,  # They clip a sum of four batches' gradients to 100; ours is the mean.
    "eval_every": 157,
    "steps": 15_700,
}
_PAPER: dict[str, dict[str, Any]] = {
    "flat": {"learning_rate": 1e-4},
    "vectors": _PAPER_SHAPEWORLD,
    "images": _PAPER_SHAPEWORLD | {"encoder": "conv4", "he_normal": True, "micro_batch": 32},
    "photos": _PAPER_SETS
    | {
        "encoder": "resnet18",
        "resnet_weights": "timm/resnet18.tv_in1k",
        "augment_photos": True,
        "batch_size": 16,
        "eval_every": 63,
        "steps": 6_300,
        "eval_rounds": 400,
        "test_rounds": 400,
    },
}


class GumbelSettings(EstimatorSettings):
    temperature: Positive = 1.0
    """Temperature of the relaxation at the start."""
    temperature_decay: Positive = 1.0
    """Factor by which the temperature is multiplied, every temperature_every steps."""
    temperature_every: Count = 1_000
    """Steps between changes of temperature."""
    min_temperature: Positive = 0.05
    """The temperature decays no further than this."""
    exploration: Share = 0.0
    """In training, the weight of a uniform distribution mixed into the speaker's."""
    micro_batch: CountOrOff = 0
    """Sum gradients over this many rounds at a time, which batch normalisation sees; 0 does not."""
    cpu_micro_batch: CountOrOff = 0
    """The same without CUDA, to save memory; 0 takes micro_batch."""

    @classmethod
    def preset(cls, name: Preset, game: Game) -> dict[str, Any]:
        declared, kind = game.declare(), presets.observed_as(game)
        if name == "paper":
            return _PAPER[kind] | {"match_objects": kind == "flat" and bool(declared.answer.among)}
        fast = presets.fast_networks(game) | _FAST[kind]
        if kind == "flat" and not presets.is_small(game):
            # Fewer objects often fill their channel, which is slow to sort out; more need more.
            steps = 2_000 if presets.is_large(game) and len(game.concept_names) <= 10_000 else 3_000
            fast |= presets.supervised(game, steps) | {"cost_delay": 0.25}
            fast |= _ON_ATTRIBUTES if presets.sees_only_attributes(game) else {}
        if kind == "photos" and declared.one_target:
            fast |= {"steps": 1_500, "eval_every": 100}  # It is slower to overfit.
        if declared.objects == "rows":
            fast |= presets.for_tables(game) | _TABLES
        return fast | presets.for_own_images(game)

    @classmethod
    def suited(cls, name: Preset, game: Game, given: dict[str, Any]) -> dict[str, Any]:
        values, networks = super().suited(name, game, given), presets.chosen_networks(game, given)
        if name == "fast" and presets.suits_pursuit(game, given):
            return values | _PURSUIT
        if name == "fast" and presets.suits_linear(game, given):
            return values | _LINEAR
        if name == "paper" or not networks:
            return values
        if presets.is_small(game):
            return values | {"weight_decay": 0.5}
        is_recurrent = networks <= {"gru", "lstm"} and presets.sees_only_attributes(game)
        return values | {"weight_decay": 0.3} | ({"learning_rate": 1.5e-2} if is_recurrent else {})

    def rounds_at_once(self, device: str) -> int:
        """0 stands for the whole batch."""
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
        if "speaker" not in learning:
            relaxation = ("temperature", "temperature_decay", "exploration", *schedule)
            idle |= because("the speaker is a fixed partner", *relaxation)
        idle |= because("gumbel learns from cross-entropy, not from the reward", "partial_reward")
        return idle
