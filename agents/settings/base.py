"""Settings that learners share. They load without torch, so a mistake is refused at once."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from emcom.envs import Game
from emcom.envs.parts import PartName, PartNames
from emcom.envs.rounds import Role
from emcom.envs.settings import Settings, Share
from emcom.metrics.errors import unknown_name

from .encoder_names import EncoderName
from .network_names import NETWORKS
from .presets import Preset
from .usage import (
    because,
    idle_for_the_game,
    idle_for_the_medium,
    idle_for_the_networks,
    idle_for_the_seats,
)

Count = Annotated[int, Field(ge=1)]
CountOrOff = Annotated[int, Field(ge=0)]
Width = Annotated[int, Field(ge=1, le=65_536)]
WidthOrShared = Annotated[int, Field(ge=0, le=65_536)]
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]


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
    select_on: Literal["seen", "all", "last"] = "seen"
    """Which checkpoint is tested: the best on seen concepts, the best on all, or the last."""

    preset_file: ClassVar[str] = ""
    """The built-in learner whose presets these settings take, if any."""
    is_for_teams: ClassVar[bool] = False
    """Whether the learner trains games of several turns, in place of those of one message."""
    _cycles: int = 1

    @classmethod
    def preset(cls, name: Preset, game: Game) -> dict[str, Any]:
        """Override this to give a learner of your own other defaults on some games."""
        return {}

    @property
    def rounds_a_batch(self) -> int:
        """`batch_size`, rounded up so that each dealt round is played all its `repeats`."""
        return self.batch_size

    def in_cycles(self, count: int) -> Self:
        """These settings, with every schedule over the steps run `count` times in a row."""
        settings = self.model_copy()
        settings._cycles = count
        return settings

    def place(self, step: Any) -> tuple[Any, Any]:
        """The steps before `step` in its cycle, such as a generation, and the length of that."""
        start, end = cycle_of(step, self.steps, self._cycles)
        return step - start, end - start

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        """The settings that nothing reads in such a run, each with the reason."""
        return {}

    @classmethod
    def why_not_for(cls, game: Game, learning: Collection[Role]) -> str | None:
        """What a user is told if this learner cannot train those seats in that game."""
        return None


class NetworkSettings(LearnerSettings):
    """The agents' networks."""

    hidden: Width = 64
    """Units in each agent's hidden layer or state."""
    speaker_hidden: WidthOrShared = 0
    """The speaker's own; 0 takes `hidden`."""
    listener_hidden: WidthOrShared = 0
    """The listener's own; 0 takes `hidden`."""
    init_std: Weight = 0.0
    """Draw all weights from a normal of this width; 0 keeps torch's rule."""
    input_std: Weight = 0.0
    """The same for an agent's first layer alone."""
    layer_norm: bool = False
    """Normalise the hidden units before each agent's output layer."""
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"
    """mlp and split-mlp: the hidden layer's activation."""
    embedding: Width = 32
    """gru and lstm: size of a symbol's embedding."""
    skip_connection: bool = False
    """gru and lstm: the speaker adds its view to each state, and the listener sums its states."""
    code_size: Width = 16
    """The medium quantized: numbers in each vector of the speaker's codebook."""
    factored_guess: bool = False
    """The listener has a head for each attribute, so it can name objects that it never saw."""
    match_objects: bool = False
    """A listener that chooses among objects scores each on its own, as in the set games."""
    encoder: EncoderName = "linear"
    """linear, mlp, cnn, crop, conv4, resnet18, features, or a Hugging Face model or its folder."""
    encoder_size: Width = 64
    """Size of an object's embedding, from any encoder but conv4 and resnet18."""
    encoder_projection: bool = True
    """An encoder saved as a vision tower with a projection, as CLIP's can be, ends in that."""
    cnn_pooling: bool = False
    """cnn: keep each feature's maximum over the image. It learns shapes sooner, but not places."""
    he_normal: bool = False
    """conv4: draw the first weights from He's normal, by the number of outputs."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Set games: dropout on object embeddings."""
    resnet_weights: str = "timm/resnet18.a1_in1k"
    """Hugging Face name of ImageNet ResNet-18 weights, or the path of a safetensors file."""
    learning_rate: Positive = 1e-3
    """Each agent's learning rate."""
    speaker_learning_rate: Weight = 0.0
    """The speaker's own; 0 takes `learning_rate`."""
    listener_learning_rate: Weight = 0.0
    """The listener's own; 0 takes `learning_rate`."""
    max_memory_gb: Weight = 4.0
    """Refuse a run that would need more than about this much memory; 0 does not."""

    @field_validator("resnet_weights")
    @classmethod
    def _make_absolute(cls, weights: str) -> str:
        path = Path(weights).expanduser()
        return str(path.absolute()) if path.is_file() else weights

    def for_seat(self, role: Role) -> Self:
        """These settings with one seat's own size and learning rate as the shared ones."""
        own = {name: getattr(self, f"{role}_{name}") for name in ("hidden", "learning_rate")}
        changes = {name: value for name, value in own.items() if value}
        return self.model_copy(update=changes) if changes else self

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = idle_for_the_game(game, self) | idle_for_the_seats(self, learning)
        idle |= idle_for_the_medium(game, learning)
        return super().idle_settings(game, learning) | idle


class DescentSettings(LearnerSettings):
    """How an agent follows its gradient."""

    learning_rate: Positive = 1e-3
    """Each agent's learning rate."""
    optimizer: Literal["adam", "sgd"] = "adam"
    """Each agent has its own."""
    decay_share: Share = 0.0
    """Last share of the steps, over which the learning rate falls linearly to zero."""
    weight_decay: Weight = 0.0
    """Each step shrinks the weights by this times the learning rate."""
    max_grad_norm: Weight = 0.0
    """Clip each agent's gradient to this norm; 0 does not."""

    def learning_rate_at(self, step: int) -> float:
        return float(self.learning_rates(np.array(step)))

    def learning_rates(self, steps: np.ndarray) -> np.ndarray:
        """The learning rate at each of these steps."""
        return falling(self.learning_rate, *self.place(steps), self.decay_share)


class GradientSettings(DescentSettings, NetworkSettings):
    """What the learners share that train emcom's networks by gradients."""

    network: PartName = ""
    """mlp, split-mlp, gru, lstm, transformer, linear, pursuit or module:Class."""
    speaker_network: PartName = ""
    """The speaker's own, in place of `network`."""
    listener_network: PartName = ""
    """The listener's own, in place of `network`."""
    self_supervision: Weight = 0.0
    """Set games: weight of a loss by which each agent labels its own objects."""
    share_encodings: bool = True
    """Set games: encode an object once a batch, however many rounds show it."""
    dropout_after_means: bool = False
    """Set games: the speaker's dropout is on its two means, not on each object."""
    listener_stops: bool = False
    """gru and lstm: the listener reads a start symbol, the message and its end, and no padding."""
    listener_bias: bool = True
    """gru and lstm: the listener's last layer has a bias."""
    augment_photos: bool = False
    """Photographs as pixels: train on random crops, flips and jitter, and test on a fixed crop."""
    invented_classes: Share = 0.0
    """Photographs as features: share of the training classes that each step moves elsewhere."""
    image_pool: CountOrOff = 0
    """ShapeWorld: draw a batch's images from a fresh pool of this many a kind; 0 does not."""
    base_games: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Set games: train in epochs on this many fixed games; 0 deals new games all the time."""

    @field_validator("network", "speaker_network", "listener_network")
    @classmethod
    def _check_network(cls, name: str) -> str:
        if name and name not in NETWORKS and ":" not in name:
            raise unknown_name("network", name, [*NETWORKS, "module:Class"])
        return name

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        return idle_for_the_networks(game, self, learning) | super().idle_settings(game, learning)


class EstimatorSettings(GradientSettings):
    """What `gumbel`, `ratio-pg` and `reinforce` share."""

    losses: PartNames = ()
    """lazy, impatient, complexity or module:function, one or several. Each adds to the loss."""
    cost_delay: Share = 0.0
    """First share of the steps, in which the speaker does not yet learn from length_cost."""

    @classmethod
    def why_not_for(cls, game: Game, learning: Collection[Role]) -> str | None:
        if not (game.channel.is_real and "speaker" in learning):
            return None
        return (
            f"{cls.preset_file} trains a speaker by the chances of its symbols, and the medium "
            f"{game.medium} has real numbers; use {'gumbel or ' * ('listener' in learning)}sb3-ppo"
        )

    @property
    def rounds_a_batch(self) -> int:
        return self.batch_size + -self.batch_size % getattr(self, "repeats", 1)

    def rounds_at_once(self, device: str) -> int:
        """How many rounds of a batch are played at a time. 0 stands for all."""
        return 0

    def charges_length(self, step: int) -> bool:
        done, total = self.place(step)
        return done >= self.cost_delay * total

    def idle_settings(self, game: Game, learning: Collection[Role]) -> dict[str, str]:
        idle = {} if game.symbol_cost else because("length_cost is 0", "cost_delay")
        return super().idle_settings(game, learning) | idle


def cycle_of(step: Any, steps: int, cycles: int) -> tuple[Any, Any]:
    """The start and the end of the cycle that has `step`, of `cycles` that share `steps` evenly."""
    if cycles == 1:
        return 0, steps
    index = ((step + 1) * cycles - 1) // steps
    return index * steps // cycles, (index + 1) * steps // cycles


def falling(value: float, done: Any, total: Any, share: float) -> Any:
    """`value` after `done` of `total` steps, if over their last `share` it falls linearly to 0."""
    left = np.maximum(total - done, 1) / total  # A step past the end is as the last one.
    return value * left / np.maximum(left, share)
