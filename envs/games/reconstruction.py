"""The attribute game: the speaker sees an object, and the listener names it or picks it out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, field_validator, model_validator

from ..declaration import Answer, Declaration, Sight
from ..game import Game
from ..rounds import SEEN, UNSEEN, Role, Rounds, Split, View
from ..sampling import distinct_below
from ..settings import Seed

MAX_OBJECTS = 1_000_000
_VARIANTS = ("variable_length", "frequencies", "partial_reward", "candidates")
_MOST_LISTED_NAMES = 10_000
_MOST_TEST_ROUNDS = 100_000


class ReconstructionGame(Game):
    """An object is one value of each attribute, and every object is a concept.

    Speaker: sees `object`, and says `message_length` symbols, or with `variable_length` fewer.
    Listener: sees `message`, and gives the object's row-major index. With `candidates` it sees
    those too, and gives the object's place among them.
    Reward: +1 for the right object, and -1 otherwise.
    """

    attributes: Annotated[
        tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=1, max_length=32)
    ] = (3, 3)
    """How many values each attribute has."""
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Share of the objects that only the test split deals."""
    data_seed: Seed = 0
    """Seed that picks the held-out objects."""
    variable_length: bool = False
    """Symbol 0 ends the message, and the content symbols count from 1."""
    frequencies: Literal["uniform", "zipf"] | tuple[float, ...] = "uniform"
    """How often each object is dealt: uniform, zipf (object i as 1 / (i + 1)), or a weight each."""
    partial_reward: bool = False
    """The reward counts right attributes, not whole objects."""
    candidates: Annotated[int, Field(ge=0, le=1_000)] = 0
    """The listener sees this many different objects and picks one; with 0 it names the object."""

    @field_validator("frequencies", mode="wrap")
    @classmethod
    def _check_weights(cls, value: Any, convert: Any) -> Any:
        if cls._is_redeclared("frequencies"):
            return convert(value)
        try:
            frequencies = convert(value)
            if isinstance(frequencies, str) or min(frequencies) > 0:
                return frequencies
        except ValueError:
            pass
        raise ValueError("it should be uniform, zipf, or a weight above 0 for each object")

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.object_count > MAX_OBJECTS:
            raise ValueError(
                f"attributes {self.attributes} make {self.object_count:,} objects, too many for "
                f"memory: the limit is {MAX_OBJECTS:,}; use fewer attributes or values"
            )
        if self.holdout and not 0 < len(self.unseen_objects) < self.object_count:
            raise ValueError(
                f"holdout {self.holdout} reserves {len(self.unseen_objects)} of the "
                f"{self.object_count} objects; it must reserve at least one and leave at least one"
            )
        frequencies, candidates = self._variants.frequencies, self._variants.candidates
        if isinstance(frequencies, tuple) and len(frequencies) != self.object_count:
            raise ValueError(
                f"frequencies has {len(frequencies)} weights for {self.object_count} "
                "objects; give one for each, in row-major order"
            )
        if candidates and not 2 <= candidates <= len(self.seen_objects):
            raise ValueError(
                f"candidates cannot be {candidates}: it should be 0, or from 2 to the "
                f"{len(self.seen_objects):,} objects that training deals"
            )
        if candidates and self._variants.partial_reward:
            raise ValueError(
                "partial_reward counts the attributes that the listener names, and with "
                "candidates it names none; drop one of the two"
            )
        return self

    @property
    def object_count(self) -> int:
        """How many objects there are, held out or not."""
        return math.prod(self.attributes)

    @property
    def _may_end_early(self) -> bool:
        return self._variants.variable_length or self.has_end_symbol

    @cached_property
    def unseen_objects(self) -> np.ndarray:
        """The indices of the held-out objects."""
        order = np.random.default_rng(self.data_seed).permutation(self.object_count)
        return np.sort(order[: round(self.holdout * self.object_count)])

    @cached_property
    def seen_objects(self) -> np.ndarray:
        """The indices of the objects that training deals."""
        return np.flatnonzero(self._groups == SEEN)

    @cached_property
    def concept_names(self) -> Sequence[str]:
        names = _ObjectNames(self.attributes)
        return list(names) if len(names) <= _MOST_LISTED_NAMES else names

    def view_spaces(self, role: Role) -> dict[str, spaces.Space]:
        if role == "speaker":
            return {"object": spaces.MultiDiscrete(list(self.attributes))}
        if self._variants.candidates:
            return {
                "candidates": spaces.MultiDiscrete(
                    np.tile(self.attributes, (self._variants.candidates, 1))
                )
            }
        return {}

    def observation_space(self, role: Role) -> spaces.Dict:
        """Stable-Baselines3 takes a MultiDiscrete of one axis, so candidates lie end to end."""
        space = super().observation_space(role)
        if self._variants.candidates and role == "listener":
            space["candidates"] = spaces.MultiDiscrete(
                list(self.attributes) * self._variants.candidates
            )
        return space

    def guess_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._variants.candidates or self.object_count)

    def declare(self) -> Declaration:
        plain = replace(super().declare(), is_tabulable=type(self) is ReconstructionGame)
        reward: Any = "parts" if self._variants.partial_reward else "whole"
        if self._has_own_reward(ReconstructionGame):
            reward = "own"
        if not self._variants.candidates:
            return replace(plain, answer=replace(plain.answer, reward=reward))
        answer = Answer("choice", self._variants.candidates, among="candidates", reward=reward)
        return replace(plain, listener=Sight("attributes", in_set=True), answer=answer)

    def deal(self, rng: np.random.Generator, count: int, split: Split = "train") -> Rounds:
        unseen = split == "test" and self.holdout
        objects = self.unseen_objects if unseen else self.seen_objects
        if self._variants.frequencies == "uniform":
            picks = rng.integers(len(objects), size=count)
        else:
            ends = self._weights[objects].cumsum() if unseen else self._seen_weights_summed
            picks = np.searchsorted(ends, rng.random(count) * ends[-1])
        return self._with_candidates(rng, self.rounds_about(objects[picks]), split)

    def exam(self, rng: np.random.Generator, count: int, split: Split) -> Rounds:
        """Every object as often as is its due, and at least once, so chance tilts no score."""
        objects = np.arange(self.object_count) if split == "test" else self.seen_objects
        shares = self._weights[objects] / self._weights[objects].sum()
        # One round for an object that is due less than half of one would tilt the scores too.
        is_tilted = len(objects) <= count and count * shares.min() < 0.5
        if is_tilted and split == "test" and shares.min() * _MOST_TEST_ROUNDS >= 1:
            count, is_tilted = math.ceil(1 / shares.min()), False
        if len(objects) > count and self._variants.frequencies == "uniform":
            objects = rng.choice(objects, count, replace=False)
        elif len(objects) > count or is_tilted:
            objects = rng.choice(objects, count, p=shares)
        elif self._variants.frequencies == "uniform":
            objects = np.tile(objects, count // len(objects))
        else:
            objects = rng.permutation(objects.repeat(np.rint(count * shares).astype(int).clip(1)))
        return self._with_candidates(rng, self.rounds_about(objects), split)

    def held_out_exam(self, rng: np.random.Generator, most: int) -> tuple[Rounds, int] | None:
        objects = self.unseen_objects
        if not len(objects):
            return None
        rounds = self.rounds_about(rng.permutation(objects)[:most])
        return self._with_candidates(rng, rounds, "test"), len(objects)

    def every_object(self, rng: np.random.Generator, most: int) -> Rounds | None:
        if self.object_count > most:
            return None
        return self._with_candidates(rng, self.rounds_about(np.arange(self.object_count)), "test")

    def trained_concepts(self) -> np.ndarray:
        return self._groups == SEEN

    def idle_settings(self) -> dict[str, str]:
        idle = {} if self.holdout else {"data_seed": "it picks held-out objects, and holdout is 0"}
        return super().idle_settings() | idle

    def rounds_about(self, objects: np.ndarray) -> Rounds:
        """Rounds in which the listener names the object."""
        view = {"object": self.meanings(objects)}
        return Rounds(objects, objects, view, group=self._groups[objects])

    def credit(self, rounds: Rounds, guesses: np.ndarray) -> np.ndarray:
        if not self._variants.partial_reward:
            return super().credit(rounds, guesses)
        return 2 * (self.meanings(guesses) == self.meanings(rounds.answer)).mean(axis=1) - 1

    def meanings(self, concepts: np.ndarray) -> np.ndarray:
        strides, sizes = self._digits
        return concepts[..., None] // strides % sizes

    def ideal_messages(self, concepts: np.ndarray) -> np.ndarray:
        """One symbol for each attribute, where the channel has room for that."""
        if (
            self._variants.variable_length
            and self.vocab_size**self.message_length < self.object_count
        ):
            return self._shortest_first(concepts)
        spare = self.message_length - len(self.attributes)
        if spare < 0 or self.vocab_size < max(self.attributes):
            return super().ideal_messages(concepts)
        return np.pad(self.meanings(concepts) + self.channel.has_end, [(0, 0), (0, spare)])

    def guess_concepts(self, view: View, concepts: np.ndarray) -> np.ndarray:
        if not self._variants.candidates:
            return concepts
        return (view["candidates"] == self.meanings(concepts)[:, None]).sum(axis=2).argmax(axis=1)

    def loggable(self, guesses: np.ndarray) -> np.ndarray:
        return super().loggable(guesses) if self._variants.candidates else self.meanings(guesses)

    def log_info(self) -> dict[str, Any]:
        return super().log_info() if self._variants.candidates else {"guess": "meaning"}

    def guess_text(self, guess: np.ndarray) -> str:
        return (
            f"candidate {int(guess)}"
            if self._variants.candidates
            else self.concept_names[int(guess)]
        )

    def _shortest_first(self, concepts: np.ndarray) -> np.ndarray:
        """Messages of every length, for a channel whose longest ones are too few."""
        left, symbols = concepts % self.channel.capacity, []
        for _ in range(self.message_length):
            symbols.append(np.where(left > 0, (left - 1) % self.vocab_size + 1, 0))
            left = (left - 1).clip(0) // self.vocab_size
        return np.stack(symbols, axis=-1)

    def _with_candidates(self, rng: np.random.Generator, rounds: Rounds, split: Split) -> Rounds:
        """Only the test shows a held-out object, even as a distractor."""
        if not self._variants.candidates:
            return rounds
        pool = np.arange(self.object_count) if split == "test" else self.seen_objects
        own, count = np.searchsorted(pool, rounds.concept), len(rounds)
        others = distinct_below(rng, np.full(count, len(pool) - 1), self._variants.candidates - 1)
        shown = np.column_stack([own, others + (others >= own[:, None])])
        shown = pool[rng.permuted(shown, axis=1)]
        answer = (shown == rounds.concept[:, None]).argmax(axis=1)
        return replace(rounds, answer=answer, listener={"candidates": self.meanings(shown)})

    @property
    def _variants(self) -> Any:
        """The game, with emcom's defaults in place of the fields that a subclass has as its own."""
        own = [name for name in _VARIANTS if self._is_redeclared(name)]
        defaults = {name: ReconstructionGame.model_fields[name].default for name in own}
        return self.model_copy(update=defaults) if own else self

    @cached_property
    def _weights(self) -> np.ndarray:
        if self._variants.frequencies == "zipf":
            return 1 / np.arange(1, self.object_count + 1)
        if self._variants.frequencies == "uniform":
            return np.ones(self.object_count)
        return np.array(self._variants.frequencies) / max(self._variants.frequencies)

    @cached_property
    def _seen_weights_summed(self) -> np.ndarray:
        return self._weights[self.seen_objects].cumsum()

    @cached_property
    def _groups(self) -> np.ndarray:
        groups = np.full(self.object_count, SEEN)
        groups[self.unseen_objects] = UNSEEN
        return groups

    @cached_property
    def _digits(self) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.array(self.attributes)
        return self.object_count // np.cumprod(sizes), sizes


class _ObjectNames(Sequence[str]):
    """Names made when asked for, since a million take seconds."""

    def __init__(self, attributes: tuple[int, ...]) -> None:
        self._attributes = attributes
        self._objects = range(math.prod(attributes))

    def __len__(self) -> int:
        return len(self._objects)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in self._objects[index]]
        return f"({', '.join(map(str, np.unravel_index(self._objects[index], self._attributes)))})"
