"""A log's columns, encoded once and only when needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from ..encoding.arrays import LogArrays
from ..encoding.categories import (
    as_categories,
    natural_distance,
    refuse_measured_wholes,
    with_fractions,
)
from ..encoding.counting import count_pairs
from ..encoding.inputs import plain
from ..encoding.meanings import Meanings, UnequalLengths, encode_concepts, encode_meanings
from ..encoding.messages import Messages, encode_messages
from ..errors import InputError
from ..undefined import Undefined
from . import segmentation
from .distances import (
    ATTRIBUTE_DISTANCES,
    VECTOR_DISTANCES,
    DistanceSpec,
    between_formulas,
    between_listed,
    between_meanings,
    between_messages,
)
from .guesses import require_same_form, shares_right, variance_explained
from .pair_counts import Side
from .transmission import errors_by_round

# Real-valued distances hardly tie, so their histogram has a cell for every pair of rows.
_REAL_ROWS, _MOST_REAL_ROWS = 2_000, 5_000


@dataclass
class Log:
    frame: pd.DataFrame | LogArrays
    info: dict[str, Any]
    asked_meaning_distance: DistanceSpec | None = None
    asked_message_distance: DistanceSpec | None = None
    correlation: str = "spearman"
    max_rows: int | None = None
    seed: int = 0
    segment_threshold: float = segmentation.THRESHOLD
    _columns: dict[str, np.ndarray | None] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def size(self) -> int:
        return len(self.frame["message"])

    def has(self, name: str) -> bool:
        if name not in self._columns:
            cells = plain(self.frame[name]) if name in self.frame else np.zeros(0)
            is_filled = pd.notna(cells[:1]).any() or pd.notna(cells).any()
            self._columns[name] = cells if is_filled else None
        return self._columns[name] is not None

    def column(self, name: str) -> np.ndarray:
        if not self.has(name):
            raise Undefined(f"the log has no {name} column")
        return cast(np.ndarray, self._columns[name])

    @property
    def is_outside(self) -> bool:
        """Made by other code, so that its columns may have been misread."""
        return "env" not in self.info

    @property
    def periods(self) -> list[float]:
        return self.info.get("periods", [])

    @cached_property
    def meaning_distance(self) -> DistanceSpec:
        if named := self.asked_meaning_distance or self.info.get("meaning_distance"):
            return named
        return natural_distance(self.attributes, self.periods) if self.attributes else "hamming"

    @cached_property
    def message_distance(self) -> DistanceSpec:
        asked = self.asked_message_distance
        if callable(asked) or asked in VECTOR_DISTANCES:
            return asked
        return "euclidean" if self.has_vector_messages else asked or "edit"

    @cached_property
    def has_vector_messages(self) -> bool:
        if self.asked_message_distance in VECTOR_DISTANCES or self.info.get("continuous_messages"):
            return True
        return self.asked_message_distance is None and self.messages.are_real_valued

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
    def categories(self) -> Meanings:
        if self.meanings and self.has_vector_meanings:
            raise Undefined("the meanings are real-valued features, and the score needs categories")
        return as_categories(self.meanings, self.periods)

    @cached_property
    def heard(self) -> np.ndarray:
        """Whether each round had a listener, who guessed."""
        is_given = pd.notna(self.column("guess"))
        return is_given if is_given.ndim == 1 else is_given.all(axis=1)  # Else it is a matrix.

    @cached_property
    def guesses(self) -> tuple[Meanings, np.ndarray]:
        """The guesses, and the distinct meaning that each distinct guess names (-1 for none)."""
        cells, meanings = self.column("guess")[self.heard], self.categories
        if self.info.get("guess", "meaning") != "meaning":
            raise Undefined("the listener does not guess attributes; see speaker_mis")
        try:
            guesses = as_categories(self.meanings, self.periods, encode_meanings(cells, "guesses"))
        except UnequalLengths:
            raise Undefined("the guesses differ in length; see speaker_mis") from None
        if len(guesses.codes) != len(meanings.codes):
            raise Undefined("the guesses do not have the meanings' attributes; see speaker_mis")
        known = {tuple(row): item for item, row in enumerate(meanings.values.tolist())}
        named = np.array([known.get(tuple(row), -1) for row in guesses.values.tolist()])
        return guesses.take(self.heard.cumsum() - 1), named

    @cached_property
    def outcomes(self) -> Messages:
        """All guesses and then all answers, encoded together so that their codes compare."""
        name = next((name for name in ("answer", "meaning", "concept") if self.has(name)), "answer")
        guesses, answers = self.column("guess")[self.heard], self.column(name)[self.heard]
        are_matrices = guesses.ndim == 2 and guesses.shape == answers.shape
        cells = np.concatenate([guesses, answers]) if are_matrices else [*guesses, *answers]
        if name == "concept":  # A label is not a row of letters.
            cells = [[cell] if isinstance(cell, str) else cell for cell in cells]
        outcomes = encode_messages(cells, name="guesses")
        if self.is_outside:
            differ = self.info.get("guess") == "index" and not self.has("answer")
            require_same_form(outcomes, differ, is_vouched_for=bool(self.info.get("literal")))
        return outcomes.take(np.concatenate([self.heard, self.heard]).cumsum() - 1)

    @cached_property
    def credit(self) -> np.ndarray:
        """How right each round's guess is. NaN for a round with no listener."""
        if self.info.get("correct"):
            return self.column("correct").astype(float)
        rows = np.arange(self.size)
        return np.where(self.heard, self.right(rows, rows), np.nan)

    @cached_property
    def transmission(self) -> pd.DataFrame:
        if not self.info.get("chains"):
            raise Undefined("the log has no generations; name their column with --generation")
        chains = encode_concepts(self.column("chain")) if self.has("chain") else 0
        cells = {"chain": chains, "generation": self.column("generation"), "concept": self.concepts}
        return errors_by_round(pd.DataFrame(cells), self.messages)

    def right(self, guessed: np.ndarray, answered: np.ndarray) -> np.ndarray:
        """How right the guess of each of some rows is for the answer of each of others."""
        if self.info.get("guess") == "values":
            return variance_explained(*self._values, guessed, answered, self.info["variance"])
        return shares_right(self.outcomes, guessed, answered, self.info.get("guess") == "labels")

    @cached_property
    def _values(self) -> tuple[np.ndarray, np.ndarray]:
        return np.stack(self.column("guess").tolist()), np.stack(self.column("answer").tolist())

    @cached_property
    def message_side(self) -> Side:
        return between_messages(self.messages, self.message_distance), self.messages.index

    @cached_property
    def meaning_side(self) -> Side:
        meanings: Any = self.column("meaning")
        if (
            self.is_outside
            and self.meaning_distance == "hamming"
            and not self.asked_meaning_distance
        ):
            refuse_measured_wholes(self.meanings, self.periods)
        if self.meaning_distance == "euclidean" and self.info.get("digit_codes"):
            # The reader took "12" for two attributes, but this distance asks for magnitudes.
            meanings = ["".join(map(str, digits)) for digits in meanings]
        as_numbers = self.meaning_distance == "euclidean" and isinstance(meanings[0], str)
        if self.meaning_distance in ATTRIBUTE_DISTANCES and not as_numbers:
            meanings = self.meanings
        return between_meanings(meanings, self.meaning_distance, self.periods)

    @cached_property
    def scaled_message_side(self) -> Side:
        """Unless another distance is asked for, Mantel's z divides edits by the longer word."""
        if self.asked_message_distance or self.has_vector_messages:
            return self.message_side
        return between_messages(self.messages, "edit_max"), self.messages.index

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
        if self.has_vector_messages or self.meaning_distance == "mixed":
            return True
        if self.meaning_distance not in VECTOR_DISTANCES or self.attributes is None:
            return False
        return self.has_vector_meanings or bool(with_fractions(self.attributes).any())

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
