"""Settings and presets of the Gumbel-Softmax learner."""

from typing import Any

from emcom.envs import Game, PhotoGame
from emcom.envs.settings import Share

from ..settings import (
    Count,
    CountOrOff,
    GradientSettings,
    Positive,
    Preset,
    fast_networks,
    observed_as,
)

_FAST_SETS = {
    "batch_size": 128,
    "learning_rate": 3e-3,
    "decay_share": 0.5,
    "max_grad_norm": 1.0,
    "self_supervision": 1.0,
    # Without these two the speaker's logits saturate, and accuracy falls again in mid-run.
    "exploration": 0.1,
    "weight_decay": 0.3,
    "image_pool": 4,
    "steps": 4_000,
}
_FAST: dict[str, dict[str, Any]] = {
    "flat": {"learning_rate": 3e-3, "temperature": 2.0, "weight_decay": 0.1},
    "vectors": _FAST_SETS,
    "images": _FAST_SETS | {"steps": 3_000},
    # Few steps, since a longer run learns the training photographs by heart.
    "photos": _FAST_SETS | {"steps": 500, "eval_every": 25, "dropout": 0.3, "learning_rate": 2e-3},
}

# Appendix A of Mu and Goodman (2021): 100 epochs, each followed by a validation.
_PAPER_SETS = {
    "hidden": 1024,
    "embedding": 500,
    "learning_rate": 1e-4,
    "dropout": 0.1,
    "max_grad_norm": 100.0,
    "share_encodings": False,
    "target_accuracy": 0.85,
    "patience": 0,
}
_PAPER_SHAPEWORLD = _PAPER_SETS | {
    "exploration": 0.1,
    "base_games": 20_000,
    "batch_size": 128,
    "eval_every": 157,
    "steps": 15_700,
}
_PAPER: dict[str, dict[str, Any]] = {
    "flat": {"learning_rate": 1e-4},
    "vectors": _PAPER_SHAPEWORLD,
    "images": _PAPER_SHAPEWORLD | {"encoder": "conv4", "cpu_micro_batch": 8},
    "photos": _PAPER_SETS
    | {
        "encoder": "resnet18",
        "batch_size": 16,
        "cpu_micro_batch": 2,
        "eval_every": 63,
        "steps": 6_300,
        "eval_rounds": 400,
        "test_rounds": 400,
    },
}


class GumbelSettings(GradientSettings):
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
    cpu_micro_batch: CountOrOff = 0
    """Without CUDA, sum gradients over this many rounds at a time to save memory; 0 does not."""

    @classmethod
    def preset(cls, name: Preset, game: Game) -> dict[str, Any]:
        if name == "paper":
            return _PAPER[observed_as(game)]
        fast = fast_networks(game) | _FAST[observed_as(game)]
        if isinstance(game, PhotoGame) and game.kind == "ref":
            return fast | {"steps": 1_500, "eval_every": 100}  # It is slower to overfit.
        return fast

    def temperature_at(self, step: int) -> float:
        decayed = self.temperature * self.temperature_decay ** (step // self.temperature_every)
        return max(decayed, min(self.min_temperature, self.temperature))
