"""ShapeWorld as a world, and the set game over it."""

from functools import cache, cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from emcom.envs.channel import Channel
from emcom.envs.game import Game
from emcom.envs.games.set_game import SetGame
from emcom.envs.rounds import SEEN, SPLITS, UNSEEN, Split
from emcom.envs.rules import MessageLength, VocabSize

from ...world import Hand, World
from .concepts import COLOURS, KIND_COLOUR, KIND_SHAPE, KINDS, SHAPES, WORDS, all_concepts
from .drawing import IMAGE_SIZE, draw, id_parts, object_ids

_VECTORS = np.hstack(
    [np.eye(len(SHAPES))[KIND_SHAPE], np.eye(len(COLOURS))[KIND_COLOUR]], dtype=np.float32
)
_LONGEST_FORMULA = 5


class ShapeWorld(World):
    jitters_colours: ClassVar[bool] = False

    def __init__(self, images: bool, only_kinds: bool, holdout: float, seed: int) -> None:
        self.images = self.draws_sprites = images
        self.seed = seed
        extensions = np.array([formula.extension for formula in all_concepts()])
        is_kind = extensions.sum(axis=1) == 1
        used = np.flatnonzero(is_kind | (not only_kinds))
        self.formulas = [all_concepts()[index] for index in used]
        self.extensions = extensions[used]
        self.unseen = _hold_out(is_kind, holdout, seed)[used]
        self.trained_concepts = ~self.unseen
        self.concept_names = [str(formula) for formula in self.formulas]
        self.meanings = np.array([formula.meaning for formula in self.formulas])
        if only_kinds:
            self.meanings = self.meanings[:, 1:]  # The connective is always "and".
        self.object_space = (
            spaces.Box(0, 255, (3, IMAGE_SIZE, IMAGE_SIZE), np.uint8)
            if images
            else spaces.Box(0, 1, _VECTORS.shape[1:], np.float32)
        )
        self._lotteries = _lotteries()[:, used]

    def draw(
        self, rng: np.random.Generator, count: int, split: Split, targets: int, distractors: int
    ) -> Hand:
        concepts = self.choose(rng, ~self.unseen, count)
        if split != "train" and self.unseen.any():
            turn = (rng.permutation(count) + rng.integers(2)) % 2 == 1
            concepts = np.where(turn, self.choose(rng, self.unseen, count), concepts)
        return self.illustrate(rng, concepts, split, targets, distractors)

    def choose(self, rng: np.random.Generator, among: np.ndarray, count: int) -> np.ndarray:
        """`count` concepts from those that the mask `among` marks."""
        return rng.choice(np.flatnonzero(among), count)

    def illustrate(
        self,
        rng: np.random.Generator,
        concepts: np.ndarray,
        split: Split,
        targets: int,
        distractors: int,
    ) -> Hand:
        """A hand for the given concepts."""

        def objects(side: int, count: int) -> np.ndarray:
            shape = (len(concepts), count)
            tickets = self._lotteries[side]
            kinds = tickets[concepts[:, None], rng.integers(tickets.shape[1], size=shape)]
            return object_ids(kinds, SPLITS.index(split), rng.integers(2**40, size=shape))

        group = np.where(self.unseen[concepts], UNSEEN, SEEN)
        return Hand(concepts, group, objects(1, targets), objects(0, distractors))

    def is_member(self, concepts: np.ndarray, objects: np.ndarray) -> np.ndarray:
        return self.extensions[concepts[:, None], objects % KINDS]

    def observe(self, objects: np.ndarray) -> np.ndarray:
        return self.pictures(objects) if self.images else _VECTORS[objects % KINDS]

    def pictures(self, objects: np.ndarray) -> np.ndarray:
        images = draw(objects.ravel(), self.seed, self.jitters_colours)
        return images.reshape(*objects.shape, *images.shape[1:])

    def describe(self, object_id: int) -> str:
        kind = object_id % KINDS
        return f"{COLOURS[KIND_COLOUR[kind]]} {SHAPES[KIND_SHAPE[kind]]}"

    def pooled(self, objects: np.ndarray, size: int, salt: int) -> np.ndarray:
        """The pool has `size` images of each kind. Vectors of one kind are all alike."""
        kinds, split, instances = id_parts(objects)
        return object_ids(kinds, split, salt + instances % (size if self.images else 1))

    def ideal_messages(self, concepts: np.ndarray, channel: Channel) -> np.ndarray:
        """The formula word by word, where the channel has room for that."""
        if channel.vocab_size + channel.has_end <= len(WORDS) or channel.length < _LONGEST_FORMULA:
            return super().ideal_messages(concepts, channel)
        messages = np.zeros((len(self.formulas), channel.length), dtype=np.int64)
        for message, formula in zip(messages, self.formulas, strict=True):
            message[: len(formula.words)] = [WORDS.index(word) + 1 for word in formula.words]
        return messages[concepts]

    def log_info(self) -> dict[str, Any]:
        kinds = np.stack([KIND_SHAPE, KIND_COLOUR], axis=1)
        members = [kinds[extension].tolist() for extension in self.extensions]
        return {
            "formulas": {str(formula): formula.words for formula in self.formulas},
            "extensions": dict(zip(self.concept_names, members, strict=True)),
        }

    def concept_families(self) -> dict[str, np.ndarray]:
        # Ignoring shape is the usual local minimum, and only the shape concepts reveal it.
        shape = np.array([bool(set(formula.words) & set(SHAPES)) for formula in self.formulas])
        return {"colour_only": ~shape, "shape": shape}


class ShapeWorldV1(ShapeWorld):
    """As Mu and Goodman generate it: the types of concept have equal shares, and colours vary."""

    jitters_colours = True

    @cached_property
    def concept_types(self) -> np.ndarray:
        return np.array([formula.concept_type for formula in self.formulas])

    def choose(self, rng: np.random.Generator, among: np.ndarray, count: int) -> np.ndarray:
        types = self.concept_types[among]
        _, type_of, sizes = np.unique(types, return_inverse=True, return_counts=True)
        return rng.choice(np.flatnonzero(among), count, p=1 / (len(sizes) * sizes[type_of]))


class ShapeWorldGame(SetGame):
    """A set game over ShapeWorld. Ref games use the 30 concepts that name one kind."""

    vocab_size: VocabSize = 14
    """Number of content symbols."""
    message_length: MessageLength = 5
    """Most content symbols in a message."""
    observation: Literal["images", "attributes"] = "images"
    """64 x 64 RGB images, or 11 numbers: the shape's one-hot, then the colour's."""
    holdout: Annotated[float, Field(ge=0, le=0.9)] = 0.2
    """Share of the concepts that training never deals."""

    world_type: ClassVar[type[ShapeWorld]] = ShapeWorld

    @cached_property
    def world(self) -> ShapeWorld:
        images, only_kinds = self.observation == "images", self.kind == "ref"
        return _shared_world(self.world_type, images, only_kinds, self.holdout, self.data_seed)


class ShapeWorldGameV1(ShapeWorldGame):
    """The set games by the rules of Mu and Goodman's code."""

    vocab_size: VocabSize = 16
    """Number of content symbols. The paper's "14" leaves out two that its speaker also has."""

    world_type = ShapeWorldV1


def with_every_formula(game: Game) -> ShapeWorldGame | None:
    """The game over all 312 concepts, or None if its concepts are not ShapeWorld's formulas."""
    if not isinstance(game, ShapeWorldGame):
        return None
    kind = "setref" if game.kind == "ref" else game.kind
    settings: dict[str, Any] = game.model_dump() | {"kind": kind, "holdout": 0.0}
    return type(game)(**settings)


@cache
def _shared_world(kind: type[ShapeWorld], *settings: Any) -> ShapeWorld:
    """Vector environments make a game for each copy, and a world never changes."""
    return kind(*settings)


def _hold_out(is_kind: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Split the ref game's concepts and the others apart, so that one split serves all games."""
    rng = np.random.default_rng(seed)
    unseen = np.zeros(len(is_kind), dtype=bool)
    for stratum in (np.flatnonzero(is_kind), np.flatnonzero(~is_kind)):
        unseen[rng.permutation(stratum)[: round(share * len(stratum))]] = True
    return unseen


@cache
def _lotteries() -> np.ndarray:
    """For each side and concept, 3,600 tickets shared among the kinds by their chances.

    Drawing a ticket is one look-up. Rounding moves a kind's chance by less than 1 in 3,600.
    """
    quantiles = (np.arange(3600) + 0.5) / 3600
    return np.array(
        [
            [
                np.searchsorted(formula.kind_chances(target).cumsum(), quantiles)
                for formula in all_concepts()
            ]
            for target in (False, True)
        ],
        dtype=np.int8,
    )
