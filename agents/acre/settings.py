"""ACRe's settings. The defaults are Appendix G of the generalizations paper."""

from typing import Annotated, Any

from pydantic import Field

from emcom.envs.settings import Seed, Settings, Share

from ..settings.base import BatchSize, Count, CountOrOff, Positive, Preset

Messages = Annotated[int, Field(ge=624, le=1_000_000)]

FAST: dict[str, Any] = {
    "learning_rate": 2e-3,
    "decay_share": 0.5,
    "dropout": 0.0,
    "epoch_size": 6_400,
    "batch_size": 64,
    "test_rounds": 31_200,
}
QUICK: dict[str, Any] = {"messages": 1_248, "test_rounds": 624, "epochs": 1}


class AcreSettings(Settings):
    preset: Preset = "paper"
    """`fast` has a higher learning rate and shorter epochs."""
    seed: Seed = 0
    """Seed of the messages, the split of the concepts, and the models."""
    messages: Messages = 200_000
    """Messages to sample from the speaker, evenly over the concepts."""
    test_rounds: Messages = 110_000
    """New rounds on which the languages are compared."""
    epochs: Count = 20
    """Epochs for each model. It keeps the weights of its best one on validation."""
    epoch_size: CountOrOff = 0
    """Most messages in an epoch, drawn anew each time; 0 takes them all."""
    batch_size: BatchSize = 32
    """Messages in a batch."""
    learning_rate: Positive = 1e-4
    """Adam's learning rate."""
    decay_share: Share = 0.0
    """Last share of the epochs, over which the learning rate falls linearly."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """Dropout in the Transformers."""


def acre_settings(quick: bool = False, **values: Any) -> AcreSettings:
    preset = values.setdefault("preset", "fast")
    return AcreSettings(**(FAST if preset == "fast" else {}) | (QUICK if quick else {}) | values)
