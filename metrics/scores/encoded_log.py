"""A log's columns, encoded once and only when needed, and views of some of its rounds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..encoding.meanings import Meanings, encode_concepts, encode_meanings
from ..encoding.messages import Messages, encode_messages
from ..errors import InputError
from ..undefined import Undefined
from .distances import ATTRIBUTE_DISTANCES, DistanceSpec, between_meanings, between_messages
from .topography import Side, rho


@dataclass
class Log:
    frame: pd.DataFrame
    info: dict[str, Any]
    meaning_distance: DistanceSpec
    message_distance: DistanceSpec
    correlation: str
    max_rows: int | None
    seed: int

    def has(self, name: str) -> bool:
        return name in self.frame and bool(self.frame[name].notna().any())

    def column(self, name: str) -> np.ndarray:
        if not self.has(name):
            raise Undefined(f"the log has no {name} column")
        return self.frame[name].to_numpy()

    @cached_property
    def messages(self) -> Messages:
        return encode_messages(self.frame["message"])

    @cached_property
    def concepts(self) -> np.ndarray:
        if self.has("meaning") and not self.has("concept"):
            return self.meanings.index
        return encode_concepts(self.column("concept"))

    @cached_property
    def meanings(self) -> Meanings:
        return encode_meanings(self.column("meaning"))

    @cached_property
    def guesses(self) -> tuple[Meanings, np.ndarray]:
        """The guesses, and the distinct meaning that each distinct guess names (-1 for none)."""
        cells = self.column("guess")
        if self.info.get("guess", "meaning") != "meaning":
            raise Undefined("the listener does not guess attributes; see speaker_mis")
        guesses = encode_meanings(cells, "guesses")
        if len(guesses.codes) != len(self.meanings.codes):
            raise Undefined("the guesses do not have the meanings' attributes; see speaker_mis")
        known = {tuple(row): item for item, row in enumerate(self.meanings.values.tolist())}
        return guesses, np.array([known.get(tuple(row), -1) for row in guesses.values.tolist()])

    @cached_property
    def outcomes(self) -> Messages:
        """All guesses and then all answers, encoded together so that their codes compare."""
        guesses = self.column("guess")
        source = next((name for name in ("answer", "meaning") if self.has(name)), "answer")
        return encode_messages([*guesses, *self.column(source)], name="guesses")

    @cached_property
    def message_side(self) -> Side:
        return between_messages(self.messages, self.message_distance), self.messages.index

    @cached_property
    def meaning_side(self) -> Side:
        encoded = self.meaning_distance in ATTRIBUTE_DISTANCES
        meanings = self.meanings if encoded else self.column("meaning")
        return between_meanings(meanings, self.meaning_distance)

    @cached_property
    def formula_side(self) -> Side:
        return self._concept_side("formulas", "edit")

    @cached_property
    def extension_side(self) -> Side:
        return self._concept_side("extensions", "hausdorff")

    def _concept_side(self, table: str, name: str) -> Side:
        index, concepts = pd.factorize(self.column("concept"), use_na_sentinel=False)
        try:
            described = [self.info[table][concept] for concept in concepts]
            distance, items = between_meanings(described, name)
        except KeyError as absent:
            raise Undefined(f"the log's {table} lack the concept {absent}") from None
        except InputError as error:
            raise Undefined(str(error)) from None
        return distance, items[index]


@dataclass(frozen=True)
class Rounds:
    """Some rows of a log, as they were played or, with a `draw`, as chance might have had them.

    Scores of structure keep each meaning's messages together and deal them to other meanings,
    so chance is a language that is as consistent but arbitrary. The others shuffle rows.
    """

    log: Log
    rows: np.ndarray
    draw: int | None = None

    def codes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.log.concepts[self._shuffled_rows()], self.log.messages.index[self.rows]

    def language(self) -> tuple[Meanings, Messages]:
        meanings = self.log.meanings
        index = meanings.index[self.rows]
        dealt = self._dealing(index, len(meanings.values))[index]
        return replace(meanings, index=dealt), self.log.messages.take(self.rows)

    def guesses(self) -> Meanings:
        guesses, named = self.log.guesses
        if self.draw is None:
            return guesses.take(self.rows)
        # The listener learns the dealt language too: a right guess stays right.
        meanings = self.log.meanings
        dealing = self._dealing(meanings.index[self.rows], len(meanings.values))
        values = np.where(named[:, None] < 0, guesses.values, meanings.values[dealing[named]])
        dealt = encode_meanings(values, "guesses")
        return replace(dealt, index=dealt.index[guesses.index[self.rows]])

    def accuracy(self) -> float:
        outcomes = self.log.outcomes
        guessed = outcomes.index[self._shuffled_rows()]
        correct = outcomes.index[len(self.log.frame) + self.rows]
        if self.log.info.get("guess") != "labels":
            return float(np.mean(guessed == correct))
        labels = outcomes.lengths[correct]
        wrong = (outcomes.table[guessed] != outcomes.table[correct]).sum(axis=1)
        return float(np.mean(1 - wrong / np.maximum(np.maximum(labels, wrong), 1)))

    def rho(self, side: Side) -> float:
        log, (distance, items) = self.log, side
        items = items[self.rows]
        meanings = distance, self._dealing(items, distance.size)[items]
        messages = log.message_side[0], log.messages.index[self.rows]
        return rho(meanings, messages, log.correlation, log.max_rows, log.seed)

    def _permuted(self, items: np.ndarray) -> np.ndarray:
        if self.draw is None:
            return items
        return np.random.default_rng([self.log.seed, self.draw]).permutation(items)

    def _shuffled_rows(self) -> np.ndarray:
        return self._permuted(self.rows)

    def _dealing(self, index: np.ndarray, size: int) -> np.ndarray:
        """A permutation of the items that occur in `index`, as a table over all `size` items."""
        dealing, present = np.arange(size), np.flatnonzero(np.bincount(index))
        dealing[present] = self._permuted(present)
        return dealing
