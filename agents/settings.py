"""Settings that learners share. They load without torch, so a mistake is refused at once."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from emcom.envs import Game, PhotoGame, SetGame
from emcom.envs.settings import Settings, Share

Preset = Literal["fast", "paper"]
Count = Annotated[int, Field(ge=1)]
CountOrOff = Annotated[int, Field(ge=0)]
Width = Annotated[int, Field(ge=1, le=65_536)]
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Encoder = Literal["linear", "crop", "conv4", "resnet18", "features"]


class LearnerSettings(Settings):
    """What the training loop needs from every learner."""

    steps: Count = 20_000
    """Most batches to train on."""
    batch_size: BatchSize = 128
    """Rounds in a batch."""
    eval_every: Count = 100
    """Steps between validations. Each also writes a checkpoint."""
    eval_rounds: BatchSize = 2_000
    """Rounds in the fixed validation set, which picks the checkpoint."""
    test_rounds: BatchSize = 2_000
    """Rounds in the fixed test set, which is played once at the end and logged."""
    target_accuracy: Share = 1.0
    """Validation accuracy on seen concepts from which a run counts as converged."""
    patience: CountOrOff = 3
    """Stop after this many validations in a row at the target; 0 runs all the steps."""

    @classmethod
    def preset(cls, name: Preset, game: Game) -> dict[str, Any]:
        """The settings in which a preset differs from the defaults, for this game."""
        return {}


class NetworkSettings(LearnerSettings):
    """The agents' networks."""

    hidden: Width = 64
    """Units in each agent's hidden layer, or in its GRU."""
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"
    """Reconstruction game: the hidden layer's activation."""
    factored_guess: bool = False
    """Reconstruction game: score an object by its attributes, so unseen ones can be named."""
    embedding: Width = 32
    """Set games: size of a symbol's embedding."""
    encoder: Encoder = "linear"
    """Set games: how an agent embeds an object."""
    encoder_size: Width = 64
    """Set games: size of an object's embedding from the linear, crop or features encoder."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Set games: dropout on object embeddings."""
    resnet_weights: str = "timm/resnet18.a1_in1k"
    """Hugging Face name of ImageNet ResNet-18 weights, or the path of a safetensors file."""
    learning_rate: Positive = 1e-3
    """Each agent's learning rate."""

    @field_validator("resnet_weights")
    @classmethod
    def _make_absolute(cls, weights: str) -> str:
        path = Path(weights).expanduser()
        return str(path.absolute()) if path.is_file() else weights


class GradientSettings(NetworkSettings):
    """What `ratio-pg` and `gumbel` share."""

    optimizer: Literal["adam", "sgd"] = "adam"
    """Each agent has its own."""
    decay_share: Share = 0.0
    """Last share of the steps, over which the learning rate falls linearly to zero."""
    weight_decay: Weight = 0.0
    """Each step shrinks the weights by this times the learning rate."""
    max_grad_norm: Weight = 0.0
    """Clip each agent's gradient to this norm; 0 does not."""
    self_supervision: Weight = 0.0
    """Set games: weight of a loss by which each agent labels its own objects."""
    share_encodings: bool = True
    """Set games: encode an object once a batch, however many rounds show it."""
    image_pool: CountOrOff = 0
    """ShapeWorld: draw a batch's images from a fresh pool of this many a kind; 0 does not."""
    base_games: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Set games: train in epochs on this many fixed games; 0 deals new games all the time."""

    def learning_rates(self, steps: np.ndarray) -> np.ndarray:
        """The learning rate at each of these steps."""
        left = (self.steps - steps) / self.steps
        return self.learning_rate * left / np.maximum(left, self.decay_share)


def observed_as(game: Game) -> Literal["flat", "vectors", "images", "photos"]:
    """The kind of input that the game gives its agents, on which presets depend."""
    if not isinstance(game, SetGame):
        return "flat"
    if isinstance(game, PhotoGame):
        return "photos"
    return "vectors" if len(game.world.object_space.shape) == 1 else "images"


def fast_networks(game: Game) -> dict[str, Any]:
    """The networks and the stopping rule that all `fast` presets start from."""
    sets = {
        "hidden": 128,
        "target_accuracy": 0.85,
        "patience": 0,
        "eval_every": 250,
        "test_rounds": 5_000,
    }
    by_input: dict[str, dict[str, Any]] = {
        "flat": {"factored_guess": bool(getattr(game, "holdout", 0))},
        "vectors": sets,
        "images": sets | {"encoder": "crop", "eval_every": 500},
        "photos": sets | {"encoder": "features", "eval_every": 100},
    }
    return by_input[observed_as(game)]
