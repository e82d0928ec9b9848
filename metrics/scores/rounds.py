"""Views of some rounds of a log."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ..encoding.meanings import Meanings, encode_meanings
from ..encoding.messages import Messages
from ..undefined import Undefined
from . import segmentation
from .correlation import Moments, pearson
from .distances import between_messages
from .encoded_log import Log
from .lengths import Lengths
from .mantel import Mantel
from .orders import orders
from .pair_counts import Side
from .topography import pair_moments

T = TypeVar("T")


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
        meanings = self.log.categories
        return replace(meanings, index=self.dealt(meanings.index)), self.said()

    def heard(self) -> "Rounds":
        """Those that had a listener."""

        def compute() -> Rounds:
            if not (rows := self.rows[self.log.heard[self.rows]]).size:
                raise Undefined("none of these rounds has a guess")
            return self.played if len(rows) == len(self.rows) else Rounds(self.log, rows)

        heard = self.played.kept("heard", compute)
        if heard is self.played:
            return self
        return heard if self.draw is None else heard.drawn(self.draw)

    def dealt(self, items: np.ndarray) -> np.ndarray:
        """These rows of a column of codes. A draw exchanges the codes among themselves."""
        items = items[self.rows]
        return items if self.draw is None else self._dealing(items, items.max() + 1)[items]

    def guesses(self) -> Meanings:
        guesses, named = self.log.guesses
        if self.draw is None:
            return guesses.take(self.rows)
        # The listener learns the dealt language too: a right guess stays right.
        meanings = self.log.categories
        dealing = self._dealing(meanings.index[self.rows], len(meanings.values))
        values = np.where(named[:, None] < 0, guesses.values, meanings.values[dealing[named]])
        dealt = encode_meanings(values, "guesses")
        return replace(dealt, index=dealt.index[guesses.index[self.rows]])

    def accuracy(self) -> float:
        if self.draw is not None:
            heard = self.heard()
            return float(self.log.right(heard._shuffled_rows(), heard.rows).mean())
        if np.isnan(credit := self.log.credit[self.rows]).all():
            raise Undefined("none of these rounds has a guess")
        return float(np.nanmean(credit))

    def mantel(self) -> Mantel:
        sides = self.log.meaning_side, self.log.scaled_message_side
        own = ((distance, items[self.rows]) for distance, items in sides)
        return self.played.kept("mantel", lambda: Mantel.of(*own))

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
        return items[orders(len(items), self.log.seed, range(self.draw, self.draw + 1))[:, 0]]

    def _shuffled_rows(self) -> np.ndarray:
        return self._permuted(self.rows)

    def _dealing(self, index: np.ndarray, size: int) -> np.ndarray:
        """A permutation of the items that occur in `index`, as a table over all `size` items."""
        dealing, present = np.arange(size), np.flatnonzero(np.bincount(index))
        dealing[present] = self._permuted(present)
        return dealing
