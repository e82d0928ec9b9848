"""A log's columns, encoded once and only when needed, and views of some of its rounds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..encoding.counting import count_pairs
from ..encoding.meanings import Meanings, UnequalLengths, encode_concepts, encode_meanings
from ..encoding.messages import Messages, encode_messages
from ..errors import InputError
from ..undefined import Undefined
from . import segmentation
from .correlation import Moments, pearson
from .disentanglement import has_fractions
from .distances import (
    ATTRIBUTE_DISTANCES,
    VECTOR_DISTANCES,
    DistanceSpec,
    between_formulas,
    between_listed,
    between_meanings,
    between_messages,
)
from .guesses import require_same_form, shares_right
from .lengths import Lengths
from .pair_counts import Side
from .topography import pair_moments

# Real-valued distances hardly tie, so their histogram has a cell for every pair of rows.
_REAL_ROWS, _MOST_REAL_ROWS = 2_000, 5_000

T = TypeVar("T")


@dataclass
class Log:
    frame: pd.DataFrame
    info: dict[str, Any]
    meaning_distance: DistanceSpec
    message_distance: DistanceSpec
    correlation: str
    max_rows: int | None
    seed: int
    segment_threshold: float = segmentation.THRESHOLD

    def has(self, name: str) -> bool:
        if name not in self.frame:
            return False
        cells = self.frame[name]
        return bool(cells.iloc[:1].notna().any() or cells.notna().any())

    def column(self, name: str) -> np.ndarray:
        if not self.has(name):
            raise Undefined(f"the log has no {name} column")
        return self.frame[name].to_numpy()

    @property
    def is_outside(self) -> bool:
        """Made by other code, so that its columns may have been misread."""
        return "env" not in self.info

    @property
    def has_vector_messages(self) -> bool:
        return self.message_distance in VECTOR_DISTANCES or bool(
            self.info.get("continuous_messages")
        )

    @property
    def has_vector_meanings(self) -> bool:
        return self.info.get("meaning_distance") in VECTOR_DISTANCES

    @cached_property
    def messages(self) -> Messages:
        return encode_messages(self.frame["message"])

    @cached_property
    def concepts(self) -> np.ndarray:
        if self.has("concept"):
            return encode_concepts(self.column("concept"))
        if not self.has("meaning"):
            raise Undefined("the log has no meaning column")
        return self.meanings.index if self.attributes else encode_concepts(self.column("meaning"))

    @cached_property
    def attributes(self) -> Meanings | None:
        """The meanings, if the log has them as rows of attributes."""
        try:
            return encode_meanings(self.column("meaning"))
        except (Undefined, UnequalLengths):
            return None

    @property
    def meanings(self) -> Meanings:
        if self.attributes is None:
            self.column("meaning")
            raise Undefined(
                "the meanings differ in length, so they have no attributes; if they are "
                "formulas, rho takes --meaning-distance edit"
            )
        return self.attributes

    @cached_property
    def guesses(self) -> tuple[Meanings, np.ndarray]:
        """The guesses, and the distinct meaning that each distinct guess names (-1 for none)."""
        cells, meanings = self.column("guess"), self.meanings
        if self.info.get("guess", "meaning") != "meaning":
            raise Undefined("the listener does not guess attributes; see speaker_mis")
        try:
            guesses = encode_meanings(cells, "guesses")
        except UnequalLengths:
            raise Undefined("the guesses differ in length; see speaker_mis") from None
        if len(guesses.codes) != len(meanings.codes):
            raise Undefined("the guesses do not have the meanings' attributes; see speaker_mis")
        known = {tuple(row): item for item, row in enumerate(meanings.values.tolist())}
        return guesses, np.array([known.get(tuple(row), -1) for row in guesses.values.tolist()])

    @cached_property
    def outcomes(self) -> Messages:
        """All guesses and then all answers, encoded together so that their codes compare."""
        guesses = self.column("guess")
        names = (name for name in ("answer", "meaning", "concept") if self.has(name))
        answers = self.column(next(names, "answer"))
        outcomes = encode_messages([*guesses, *answers], name="guesses")
        if self.is_outside:
            require_same_form(
                outcomes, self.info.get("guess") == "index" and not self.has("answer")
            )
        return outcomes

    def right(self, guessed: np.ndarray, answered: np.ndarray) -> np.ndarray:
        """How right the guess of each of some rows is for the answer of each of others."""
        return shares_right(self.outcomes, guessed, answered, self.info.get("guess") == "labels")

    @cached_property
    def message_side(self) -> Side:
        return between_messages(self.messages, self.message_distance), self.messages.index

    @cached_property
    def meaning_side(self) -> Side:
        meanings: Any = self.column("meaning")
        if self.meaning_distance == "euclidean" and self.info.get("digit_codes"):
            # The reader took "12" for two attributes, but this distance asks for magnitudes.
            meanings = ["".join(map(str, digits)) for digits in meanings]
        as_numbers = self.meaning_distance == "euclidean" and isinstance(meanings[0], str)
        if self.meaning_distance in ATTRIBUTE_DISTANCES and not as_numbers:
            meanings = self.meanings
        return between_meanings(meanings, self.meaning_distance)

    @cached_property
    def formula_side(self) -> Side:
        return self._concept_side("formulas", between_formulas)

    @cached_property
    def scaled_formula_side(self) -> Side:
        return self._concept_side("formulas", partial(between_formulas, scaled=True))

    @cached_property
    def extension_side(self) -> Side:
        if self.info.get("extension_distances"):
            return self._concept_side("extension_distances", between_listed, whole=True)
        return self._concept_side("extensions", partial(between_meanings, distance="hausdorff"))

    @cached_property
    def has_real_distances(self) -> bool:
        if self.has_vector_messages:
            return True
        if self.meaning_distance not in VECTOR_DISTANCES or self.attributes is None:
            return False
        return self.has_vector_meanings or has_fractions(self.attributes)

    @cached_property
    def rows_for_rho(self) -> int | None:
        """`max_rows`, or fewer where that many real-valued distances would not fit in memory."""
        if (self.max_rows or 0) > _MOST_REAL_ROWS and self.has_real_distances and self.attributes:
            distinct = len(count_pairs(self.attributes.index, self.messages.index)[2])
            return _REAL_ROWS if distinct > _REAL_ROWS else self.max_rows
        return self.max_rows

    def _concept_side(
        self, table: str, between: Callable[[Any], Side], whole: bool = False
    ) -> Side:
        """With `whole`, `between` also gets the table's concepts that no round is about."""
        if not self.info.get(table):
            raise Undefined(f"the log does not record its concepts' {table}")
        index, concepts = pd.factorize(self.column("concept"), use_na_sentinel=False)
        try:
            names = list(self.info[table] if whole else concepts)
            distance, items = between([self.info[table][name] for name in names])
            item_of = dict(zip(names, items, strict=True))
            items = np.array([item_of[concept] for concept in concepts])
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
    _kept: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def drawn(self, draw: int) -> "Rounds":
        rounds = replace(self, draw=draw)
        rounds._kept["played"] = self.played
        return rounds

    @property
    def played(self) -> "Rounds":
        return self._kept.get("played", self)

    def kept(self, key: Any, compute: Callable[[], T]) -> T:
        """Work that several scores share."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def said(self) -> Messages:
        if self.log.has_vector_messages:
            raise Undefined("the messages are real-valued, and the score needs symbols")
        return self.played.kept("said", lambda: self.log.messages.take(self.rows).compact())

    def codes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.log.concepts[self._shuffled_rows()], self.said().index

    def language(self) -> tuple[Meanings, Messages]:
        meanings = self.log.meanings
        if self.log.has_vector_meanings:
            raise Undefined("the meanings are real-valued features, and the score needs categories")
        return replace(meanings, index=self.dealt(meanings.index)), self.said()

    def dealt(self, items: np.ndarray) -> np.ndarray:
        """These rows of a column of codes. A draw exchanges the codes among themselves."""
        items = items[self.rows]
        return items if self.draw is None else self._dealing(items, items.max() + 1)[items]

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
        return float(self.log.right(self._shuffled_rows(), self.rows).mean())

    def lengths(self) -> Lengths:
        """By concept or, in a log with none, by distinct message. A draw deals the lengths."""
        log, said = self.log, self.said()
        concepts = (
            log.concepts[self.rows] if log.has("concept") or log.has("meaning") else said.index
        )
        lengths = Lengths.of(concepts, said)
        return lengths._replace(means=self._permuted(lengths.means))

    def segments(self) -> Messages:
        """The messages, with a symbol for each segment. A draw shuffles all their symbols first."""

        def compute() -> Messages:
            said = self.said()
            shuffled = Messages(self._permuted(said.flat), said.lengths, said.symbols, said.index)
            return segmentation.segmented(shuffled, self.log.segment_threshold)

        return self.kept("segments", compute)

    def rho(self, side: Side, pairs: str = "all", over_segments: bool = False) -> float:
        log, (distance, items) = self.log, side

        def compute() -> dict[str, list[Moments]]:
            if over_segments:
                cut = self.played.segments()
                messages = between_messages(cut, log.message_distance), cut.index
            else:
                messages = log.message_side[0], log.messages.index[self.rows]
            meanings = distance, self.dealt(items)
            return pair_moments(meanings, messages, log.correlation, log.rows_for_rho, log.seed)

        return pearson(self.kept((distance, over_segments), compute)[pairs])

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
