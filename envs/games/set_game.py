"""Ref, setref and concept games: one set of rules, over any world."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, TypeAdapter, model_validator

from ..declaration import Declaration, ObjectKind, Sight, holds_images
from ..game import Game
from ..rounds import Role, Rounds, Split, View
from ..settings import Seed, Share
from ..world import Hand, World

MOST_IN_A_SET = 200
ObjectCount = Annotated[int, Field(ge=1, le=MOST_IN_A_SET)]
DistractorCount = Annotated[int, Field(ge=1, le=10_000)]


class SetGame(Game):
    """The speaker describes a labelled set of objects, and the listener labels its own set.

    Speaker: sees `objects` and `labels`, and says up to `message_length` symbols; 0 ends.
    Listener: sees `objects` and `message`, and marks each object, or with `single_target`
    picks one.
    Reward: `2 * accuracy - 1`.
    """

    kind: Literal["ref", "setref", "concept"] = Field("concept", exclude=True)
    """Comes with the game's id, so it is no flag and is left out of config files."""
    targets: ObjectCount = 10
    """Targets that each agent sees."""
    distractors: DistractorCount = 10
    """Distractors that each agent sees: up to 200, or 10,000 where there is one target."""
    speaker_sees: Literal["all", "target"] = "all"
    """Where there is one target, the speaker can be shown it without the distractors."""
    novelty: Share = 1.0
    """Share of the listener's objects that the speaker did not see: 0 is setref, 1 is concept."""
    single_target: bool = False
    """Deal one target among 10 distractors, and have the listener pick one object."""
    data_seed: Seed = 0
    """Seed of the split into seen and unseen concepts, and of generated images."""

    has_end_symbol: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _fill_dependent_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        defaults: dict[str, Any] = {"novelty": float(values.get("kind", "concept") == "concept")}
        if TypeAdapter(bool).validate_python(values.get("single_target", False)):
            defaults |= {"targets": 1, "distractors": 10}
        return defaults | values

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.single_target and self.targets != 1:
            raise ValueError(f"single_target deals one target, so targets cannot be {self.targets}")
        if self.kind == "ref" and self.novelty:
            raise ValueError(
                "in a ref game both agents see the same objects, so novelty must be 0; "
                "use a setref or concept game"
            )
        if not (self.kind == "ref" or self.single_target):
            remedy = "use a ref game, or set single_target"
            if self._hides_distractors:
                raise ValueError(f"speaker_sees target needs a game with one target; {remedy}")
            if self.distractors > MOST_IN_A_SET:
                raise ValueError(
                    f"distractors cannot be {self.distractors}: with several targets it should be "
                    f"less than or equal to {MOST_IN_A_SET}; {remedy}"
                )
        return self

    @property
    @abstractmethod
    def world(self) -> World:
        """The objects and the concepts that the game is played over."""

    @property
    def concept_names(self) -> Sequence[str]:
        return self.world.concept_names

    @property
    def set_size(self) -> int:
        """How many objects each agent sees."""
        return self.targets + self.distractors

    @property
    def hand_size(self) -> tuple[int, int]:
        """How many different targets and distractors a round takes, over both agents."""
        targets = 1 if self.kind == "ref" else self.targets + round(self.novelty * self.targets)
        return targets, self.distractors + round(self.novelty * self.distractors)

    def view_spaces(self, role: Role) -> dict[str, spaces.Space]:
        one = self.world.shown_to(role).object_space
        count = 1 if role == "speaker" and self._hides_distractors else self.set_size
        shape = (count, *one.shape)
        objects = spaces.Box(one.low.min(), one.high.max(), shape, np.dtype(one.dtype).type)
        labels = {"labels": spaces.MultiBinary(count)} if role == "speaker" else {}
        return {"objects": objects, **labels}

    def guess_space(self) -> spaces.Space:
        return (spaces.Discrete if self.single_target else spaces.MultiBinary)(self.set_size)

    @property
    def object_kind(self) -> ObjectKind:
        """A game that reads files overrides this, so that it can be set up without them."""
        if self.world.photographs is not None:
            return "photos"
        if self.world.draws_sprites:
            return "sprites"
        return "images" if holds_images(self.world.object_space) else "vectors"

    def declare(self) -> Declaration:
        kind = self.object_kind
        sight = Sight("vectors" if kind in ("vectors", "rows") else "images", in_set=True)
        answer = replace(self._declare_answer(), among="objects")
        return Declaration(
            sight,
            sight,
            answer,
            kind,
            lambda: self.world,
            one_target=self.kind == "ref",
            holds_out=bool(getattr(self, "holdout", 0)),
            target_only=self._hides_distractors,
        )

    def trained_concepts(self) -> np.ndarray | None:
        return self.world.trained_concepts

    def implied_settings(self) -> list[str]:
        sizes = f"With single_target, targets is 1 and distractors is {self.distractors}."
        return [sizes] if self.single_target else []

    def check_split(self, split: Split) -> None:
        self.world.check(split, *self.hand_size)

    def deal(self, rng: np.random.Generator, count: int, split: Split = "train") -> Rounds:
        return self.arrange(rng, self.world.draw(rng, count, split, *self.hand_size))

    def arrange(self, rng: np.random.Generator, hand: Hand) -> Rounds:
        """Give the speaker the start of the hand and the listener its end, each shuffled."""
        targets, distractors = hand.targets, hand.distractors
        if self.kind == "ref":
            targets = np.repeat(targets, self.targets, axis=1)
        speaker = self._speakers_view(rng, targets, distractors)
        asked, answer = self._shuffle(
            rng, targets[:, -self.targets :], distractors[:, -self.distractors :]
        )
        return Rounds(hand.concept, self._as_guess(answer), speaker, {"objects": asked}, hand.group)

    def pooled(self, rng: np.random.Generator, rounds: Rounds, size: int) -> Rounds:
        """The same rounds over a small fresh pool of images, so that each is encoded once."""
        salt = int(rng.integers(2**40))
        shown, asked = rounds.speaker["objects"], rounds.listener["objects"]
        swapped = self.world.pooled(asked, size, salt)
        if self.novelty:  # What the speaker did not see must stay new, so it has its own pool.
            is_shared = (asked[:, :, None] == shown[:, None]).any(axis=2)
            swapped = np.where(is_shared, swapped, self.world.pooled(asked, size, salt + size))
        speaker = rounds.speaker | {"objects": self.world.pooled(shown, size, salt)}
        return replace(rounds, speaker=speaker, listener=rounds.listener | {"objects": swapped})

    def observe(self, view: View) -> View:
        if not view or view["objects"].ndim > 2:  # A user's own objects have no ids.
            return view
        world = self.world.shown_to("speaker" if "labels" in view else "listener")
        return view | {"objects": world.observe(view["objects"])}

    def ideal_messages(self, concepts: np.ndarray) -> np.ndarray:
        return self.world.ideal_messages(concepts, self.channel)

    def guess_concepts(self, view: View, concepts: np.ndarray) -> np.ndarray:
        return self._as_guess(self.world.is_member(concepts, view["objects"]).astype(np.int8))

    def meanings(self, concepts: np.ndarray) -> np.ndarray | None:
        return None if self.world.meanings is None else self.world.meanings[concepts]

    def log_info(self) -> dict[str, Any]:
        return super().log_info() | self.world.log_info()

    def concept_families(self) -> dict[str, np.ndarray]:
        return self.world.concept_families()

    def as_labels(self, guesses: np.ndarray) -> np.ndarray:
        """Guesses or answers as a 0 or 1 for each object."""
        if not self.single_target:
            return guesses
        return (np.arange(self.set_size) == np.expand_dims(guesses, -1)).astype(np.int8)

    @property
    def _hides_distractors(self) -> bool:
        return self.speaker_sees == "target" and not self._is_redeclared("speaker_sees")

    def _speakers_view(
        self, rng: np.random.Generator, targets: np.ndarray, distractors: np.ndarray
    ) -> View:
        if self._hides_distractors:
            return {"objects": targets[:, :1], "labels": np.ones((len(targets), 1), np.int8)}
        shown, labels = self._shuffle(
            rng, targets[:, : self.targets], distractors[:, : self.distractors]
        )
        return {"objects": shown, "labels": labels}

    def _as_guess(self, labels: np.ndarray) -> np.ndarray:
        return labels.argmax(axis=1) if self.single_target else labels

    def _shuffle(
        self, rng: np.random.Generator, targets: np.ndarray, distractors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        objects = np.concatenate([targets, distractors], axis=1)
        order = rng.random(objects.shape).argsort(axis=1)
        return np.take_along_axis(objects, order, axis=1), (order < self.targets).astype(np.int8)
