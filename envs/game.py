"""The rules of a game: deal a batch of rounds, and score a batch of guesses."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from inspect import get_annotations
from typing import Annotated, Any, ClassVar, Self, TypeGuard

import numpy as np
from gymnasium import spaces
from pydantic import Field, model_validator

from .channel import Channel
from .declaration import Answer, Declaration, Sight, is_stack_of
from .media import check_bound, find_medium
from .parts import PartName, is_outside
from .rounds import Role, Rounds, Split, View
from .rules import MessageLength, Rules, VocabSize


class Game(Rules):
    """A game holds settings and no state: all chance comes from the generator passed in.

    A new game fills in the four abstract members; the others have working defaults.
    """

    vocab_size: VocabSize = 4
    """Number of content symbols."""
    message_length: MessageLength = 2
    """Content symbols in a message; the most there can be, where messages can end early."""
    medium: PartName = "symbols"
    """What a message is made of.

    It is symbols, continuous (real numbers), quantized (a learned codebook) or module:Class.
    """
    noise: Annotated[float, Field(ge=0, le=1_000)] = 0.0
    """Chance that a symbol is replaced by a random one; or the width of a real number's noise."""
    length_cost: Annotated[float, Field(ge=0)] = 0.0
    """Taken from the reward for each content symbol, where messages can end early."""

    has_end_symbol: ClassVar[bool] = False
    """Whether a message can end early."""

    @model_validator(mode="after")
    def _check_channel(self) -> Self:
        if not self._medium.is_real and self.noise > 1:
            raise ValueError(
                f"noise cannot be {self.noise:g}: for symbols it is a chance, so it should be less "
                "than or equal to 1"
            )
        if self._medium.is_real:
            check_bound(self.channel)
        if self.symbol_cost and not self.channel.has_end:
            raise ValueError(
                "length_cost needs messages that can end early, and this game's all have one "
                "length; on RefGame-v0 or a table, set variable_length, with the medium symbols"
            )
        return self

    @property
    def symbol_cost(self) -> float:
        """What `payoff` takes for each content symbol."""
        return 0.0 if self._is_redeclared("length_cost") else self.length_cost

    @property
    @abstractmethod
    def concept_names(self) -> Sequence[str]:
        """The name of each thing that a round can be about."""

    @abstractmethod
    def view_spaces(self, role: Role) -> dict[str, spaces.Space]:
        """What the agent sees of a round, apart from the message and the turn."""

    @abstractmethod
    def guess_space(self) -> spaces.Space:
        """The listener's action space: one choice, or a label for each object."""

    @abstractmethod
    def deal(self, rng: np.random.Generator, count: int, split: Split = "train") -> Rounds:
        """`count` new rounds of that split."""

    def declare(self) -> Declaration:
        """What each seat sees and how the listener answers. By default the spaces tell."""
        answer = self._declare_answer()
        shown = self.view_spaces("listener")
        stacks = [key for key, space in shown.items() if is_stack_of(space, answer.size)]
        if len(stacks) == 1 and not answer.values:
            answer = replace(answer, among=stacks[0])
        speaker = Sight.of(self.view_spaces("speaker"))
        listener = Sight.of(shown, in_set=bool(answer.among))
        return Declaration(speaker, listener, answer, holds_out=bool(getattr(self, "holdout", 0)))

    def credit(self, rounds: Rounds, guesses: np.ndarray) -> np.ndarray:
        """+1 for each right decision and -1 for each wrong one, in the shape of `guesses`."""
        return np.where(guesses == rounds.answer, 1.0, -1.0)

    def reward(self, rounds: Rounds, guesses: np.ndarray) -> np.ndarray:
        """Each round's reward, `2 * accuracy - 1`, before any cost of length."""
        credit = self.credit(rounds, guesses)
        return credit if credit.ndim == 1 else credit.mean(axis=1)

    def payoff(self, rounds: Rounds, messages: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """What both agents get for each round: its reward, less the cost of its message."""
        reward = self.reward(rounds, guesses)
        if not self.symbol_cost:
            return reward
        return reward - self.symbol_cost * self.channel.lengths(messages)

    def accuracy(self, rounds: Rounds, guesses: np.ndarray) -> np.ndarray:
        """Each round's share of right decisions."""
        right = guesses == rounds.answer
        return right.astype(float) if right.ndim == 1 else right.mean(axis=1)

    def exam(self, rng: np.random.Generator, count: int, split: Split) -> Rounds:
        """About `count` rounds to evaluate a pair on."""
        return self.deal(rng, count, split)

    def held_out_exam(self, rng: np.random.Generator, most: int) -> tuple[Rounds, int] | None:
        """A test round on each held-out object, or on `most` of them, and how many there are."""
        return None

    def every_object(self, rng: np.random.Generator, most: int) -> Rounds | None:
        """A test round on each object, if the game can list them and has at most so many."""
        return None

    def trained_concepts(self) -> np.ndarray | None:
        """A mask of the concepts that training deals. With None, dealing rounds has to tell."""
        return None

    def as_seen_by(self, trained: "Game") -> Self:
        """The game with its objects encoded as they were for agents that trained on `trained`."""
        return self

    def brought_by(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Further changes that these need, if trained agents are to go on playing the game."""
        return {}

    def blind_guesses(self, rounds: Rounds) -> np.ndarray | None:
        """Good guesses without a message, if the candidates tell something of the answer."""
        return None

    def idle_settings(self) -> dict[str, str]:
        """The settings that make no difference to this game, each with the reason."""
        return {} if self._medium_has_end else {"variable_length": "this medium has no end symbol"}

    def pooled(self, rng: np.random.Generator, rounds: Rounds, size: int) -> Rounds:
        """The same rounds over a small pool of images, in games that generate theirs."""
        return rounds

    def observe(self, view: View) -> View:
        """The arrays that an agent gets, for games whose views hold something more compact."""
        return view

    def encode_objects(self, objects: Any) -> Any:
        """A user's own objects as agents see them, in set games that encode their data."""
        return objects

    def encode_candidates(self, objects: Any) -> Any:
        """The same for the listener, if it sees objects otherwise than the speaker does."""
        return self.encode_objects(objects)

    @cached_property
    def channel(self) -> Channel:
        """What a message can be, and the noise that it meets."""
        has_end = self._may_end_early and self._medium_has_end
        return self._medium(self.vocab_size, self.message_length, has_end, self.noise)

    def observation_space(self, role: Role) -> spaces.Dict:
        """The agent's view, with the message and the turn."""
        message = {"message": self.channel.space_on_arrival()} if role == "listener" else {}
        return spaces.Dict({**self.view_spaces(role), **message, "turn": spaces.Discrete(2)})

    def action_space(self, role: Role) -> spaces.Space:
        """The space of the speaker's messages, or of the listener's guesses."""
        return self.channel.space() if role == "speaker" else self.guess_space()

    def warn_if_channel_is_narrow(self) -> None:
        """Warn if there are fewer messages than concepts."""
        concepts, messages = len(self.concept_names), self.channel.capacity
        if messages < concepts:
            warnings.warn(
                f"the channel has {messages} messages for {concepts} concepts, so no language can "
                "tell them all apart; raise vocab_size or message_length",
                stacklevel=2,
            )

    def ideal_messages(self, concepts: np.ndarray) -> np.ndarray:
        """The ground-truth language, which the scripted partner speaks and reads."""
        return self.channel.spell(concepts)

    def guess_concepts(self, view: View, concepts: np.ndarray) -> np.ndarray:
        """The guesses of a listener that sees `view` and takes the rounds to be on `concepts`."""
        return concepts

    def meanings(self, concepts: np.ndarray) -> np.ndarray | None:
        """Each concept's attributes, a row each, if concepts have any."""
        return None

    def loggable(self, guesses: np.ndarray) -> np.ndarray:
        """Guesses as the rows that an episode log holds."""
        return guesses.reshape(len(guesses), -1)

    def log_info(self) -> dict[str, Any]:
        """What `emcom.metrics` needs to know in order to score this game's logs."""
        return {"guess": "index" if isinstance(self.guess_space(), spaces.Discrete) else "labels"}

    def concept_families(self) -> dict[str, np.ndarray]:
        """Masks over the concepts whose accuracy is worth reporting apart."""
        return {}

    def guess_text(self, guess: np.ndarray) -> str:
        """One guess, as it is printed."""
        return " ".join(map(str, np.ravel(guess)))

    @classmethod
    @cache
    def _is_redeclared(cls, name: str) -> bool:
        """A subclass's field may be older than emcom's of that name, and mean something else."""
        declarers = [base for base in cls.__mro__ if name in get_annotations(base)]
        return len(declarers) > 1 and any(map(is_outside, declarers))

    @property
    def _medium(self) -> type[Channel]:
        return Channel if self._is_redeclared("medium") else find_medium(self.medium)

    @property
    def _medium_has_end(self) -> bool:
        return not (self._medium.is_real or self._medium.has_codebook)

    @property
    def _may_end_early(self) -> bool:
        return self.has_end_symbol

    def _declare_answer(self) -> Answer:
        space = self.guess_space()
        size, values = spaces.flatdim(space), getattr(self, "attributes", None)
        own = self._has_own_reward(Game)
        if isinstance(space, spaces.MultiBinary):
            return Answer("labels", size, reward="own" if own else "parts")
        if _are_sizes(values) and math.prod(values) == size:
            return Answer("attributes", size, tuple(values), reward="own" if own else "whole")
        return Answer("choice", size, reward="own" if own else "whole")

    def _has_own_reward(self, base: type) -> bool:
        methods = ("credit", "reward", "payoff")
        return any(getattr(type(self), name) is not getattr(base, name) for name in methods)


def _are_sizes(values: Any) -> TypeGuard[Sequence[int]]:
    return isinstance(values, list | tuple) and all(isinstance(size, int) for size in values)
