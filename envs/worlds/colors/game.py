"""The discrimination game of Chaabouni et al. (2021)."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field, field_validator

from ...rules import MessageLength, VocabSize
from ..rows.game import RowGame, row_weights
from ..rows.shelf import Dealing
from ..rows.world import RowWorld
from .chips import as_rgb, color_chips

_PICTURE = 64


class ChipWorld(RowWorld):
    """Each chip is a concept, and none is held out."""

    def __init__(self, dealing: Dealing) -> None:
        self.concept_names, _, lab = color_chips()
        self.meanings = self.object_meanings = lab
        self.features, self.distance = lab.astype(np.float32), "euclidean"
        self.object_space = spaces.Box(-128, 128, (3,))
        self.fixed_objects, self.classes = len(lab), np.arange(len(lab))
        self.trained_concepts = np.ones(len(lab), bool)
        self.shelve(self.classes, self.classes[:0], dealing)

    def pictures(self, objects: np.ndarray) -> np.ndarray:
        return np.tile(as_rgb(self.features[objects])[..., None, None], (_PICTURE, _PICTURE))

    def describe(self, object_id: int) -> str:
        return self.concept_names[object_id]

    def log_info(self) -> dict[str, Any]:
        return {"meaning_distance": self.distance, "color_chips": True}


class ColorGame(RowGame):
    """The speaker names one of 330 colour chips, and the listener picks it from two.

    Speaker: sees the chip in CIELAB as `objects`, and says one word.
    Listener: sees `objects` and `message`, and picks one.
    Reward: +1 for the right chip, and -1 otherwise.
    """

    vocab_size: VocabSize = 1_024
    """Number of words."""
    message_length: MessageLength = 1
    """Words in a message."""
    distractors: Annotated[int, Field(ge=1, le=329)] = 1
    """Other chips that the listener sees."""
    min_distance: Annotated[float, Field(ge=0)] = 65.8
    """In CIELAB. About 20% of pairs lie within 41.9, 50% within 65.8, 80% within 86.3."""
    frequencies: Any = "uniform"
    """How often each chip is the target: uniform, or by their numbers a list or a .npy file."""
    single_target: Literal[True] = Field(True, exclude=True)
    targets: Literal[1] = Field(1, exclude=True)
    novelty: float = Field(0.0, le=0, exclude=True)
    data_seed: Literal[0] = Field(0, exclude=True)

    @field_validator("frequencies")
    @classmethod
    def _take_weights(cls, given: Any) -> str | tuple[float, ...]:
        """As numbers, so that a run's config has them all."""
        if isinstance(given, str) and given == "uniform":
            return given
        try:
            if str(given).endswith(".npy"):
                given = np.load(Path(given).expanduser(), allow_pickle=False)
            weights = np.array(given.split(",") if isinstance(given, str) else given, dtype=float)
        except (OSError, EOFError, TypeError, ValueError):
            raise ValueError("it should be uniform, 330 weights, or a .npy file of those") from None
        return tuple(weights.ravel().tolist())

    @cached_property
    def world(self) -> ChipWorld:
        return ChipWorld(self.dealing(row_weights(self.frequencies, len(color_chips().names))))

    def warn_if_channel_is_narrow(self) -> None:
        """People too have far fewer words than chips."""
