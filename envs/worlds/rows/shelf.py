"""Deal rows by their frequencies, far enough from their distractors, or from shared sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...sampling import distinct_below, distinct_by_row
from ..by_class import Drawn, Shelf

_PAIRS_AT_ONCE = 2**22
_ROWS_TO_CHECK, _FIRST_TO_COMPARE = 1_024, 256


@dataclass(frozen=True)
class Dealing:
    """How rounds are dealt. By default every class and every distractor is as likely as another."""

    weights: np.ndarray | None = None
    """For each row, how often it is the target."""
    min_distance: float = 0.0
    is_shared: bool = False


class RowShelf(Shelf):
    """A round has the same chances whether or not it shares its candidates with others."""

    def __init__(
        self,
        rows: np.ndarray,
        classes: np.ndarray,
        points: np.ndarray,
        distance: str,
        dealing: Dealing,
    ) -> None:
        """`classes` and `points` have an entry for every row, on this shelf or not."""
        vars(self).update(vars(Shelf.of(rows, classes[rows])))
        self.classes_of, self.points, self.distance, self.dealing = (
            classes,
            points,
            distance,
            dealing,
        )

    @property
    def shares_whole_sets(self) -> bool:
        """Whether any few rows can be each other's distractors, and each is dealt as often."""
        is_even = self.dealing.weights is None and len(self.classes) == len(self.objects)
        return self.dealing.is_shared and is_even and not self.dealing.min_distance

    def draw(self, rng: np.random.Generator, count: int, targets: int, distractors: int) -> Drawn:
        if self.dealing.weights is None:
            picked = rng.integers(len(self.classes), size=count)
        else:
            places = np.searchsorted(self._ends, rng.random(count) * self._ends[-1], side="right")
            if targets == 1:
                return self.draw_about(rng, places, distractors)
            picked = np.searchsorted(self.starts, places, side="right") - 1
        inside = self.starts[picked, None] + distinct_below(rng, self.sizes[picked], targets)
        if targets == 1:
            return self.draw_about(rng, inside[:, 0], distractors)
        return self.classes[picked], self.objects[inside], self._others(rng, picked, distractors)

    def draw_about(self, rng: np.random.Generator, places: np.ndarray, distractors: int) -> Drawn:
        if not (self.dealing.is_shared or self.dealing.min_distance):
            return super().draw_about(rng, places, distractors)
        targets = self.objects[places]
        together = min(distractors + 1, max(1, len(targets))) if self.dealing.is_shared else 1
        others = self._distractors(
            rng, np.resize(targets, _in_sets(targets, together)), distractors
        )
        return self.classes_of[targets], targets[:, None], others[: len(targets)]

    def whole_sets(
        self, rng: np.random.Generator, count: int, size: int, places: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Candidates for `count` rounds, and each one's answer. A set serves `size` rounds.

        The targets are at `places`, which all differ, or else are drawn.
        """
        sets = self._distinct(rng, -(-count // size), size)
        if places is not None:
            # The last set is filled up with rows that are not among its targets.
            last = places[(len(sets) - 1) * size :]
            filler = sets[-1][~np.isin(sets[-1], last)]
            sets = np.append(places, filler[: size - len(last)]).reshape(-1, size)
        order = rng.permuted(np.tile(np.arange(size), (len(sets), 1)), axis=1)
        shuffled = self.objects[np.take_along_axis(sets, order, axis=1)]
        return shuffled[np.arange(count) // size], order.argsort(axis=1).ravel()[:count]

    def chances(self) -> np.ndarray:
        """For each of `objects`, the chance that it is a round's one target."""
        if self.dealing.weights is None:
            return np.repeat(1 / self.sizes, self.sizes) / len(self.sizes)
        return self.dealing.weights[self.objects] / self._ends[-1]

    def log_odds(self, distractors: int) -> np.ndarray:
        """For each of `objects`, how much likelier it is the target, once among the candidates.

        A row is a likely target if it is frequent, or if few rows can be its distractors.
        """
        others = np.random.default_rng(0).permutation(self.objects)[None, :_ROWS_TO_CHECK]
        parts = np.array_split(self.objects, -(-len(self.objects) // _ROWS_TO_CHECK))
        counts = np.concatenate([self._may_distract(p[None], others)[0].sum(axis=1) for p in parts])
        # A row is no distractor for itself, and only some rows are in the sample.
        counts = counts + np.isin(self.objects, others)
        return np.log(self.chances()) - distractors * np.log(counts.clip(min=1))

    def first_without(self, distractors: int) -> tuple[int, int] | None:
        """A row that has fewer possible distractors than that, and how many it has."""
        rows = np.random.default_rng(0).permutation(self.objects)
        for start in range(0, len(rows), _ROWS_TO_CHECK):
            short = rows[start : start + _ROWS_TO_CHECK]
            found, done = np.zeros(len(short), np.int64), 0
            # Most rows have enough among the first few others, so this seldom compares all pairs.
            while len(short) and done < len(rows):
                others = rows[done : done + distractors + _FIRST_TO_COMPARE]
                found += self._may_distract(short[None], others[None])[0].sum(axis=1)
                short, found = short[found < distractors], found[found < distractors]
                done += len(others)
            if len(short):
                return int(short[0]), int(found[0])
        return None

    @cached_property
    def _ends(self) -> np.ndarray:
        assert self.dealing.weights is not None
        return self.dealing.weights[self.objects].cumsum()

    def _distinct(self, rng: np.random.Generator, sets: int, size: int) -> np.ndarray:
        draw = distinct_by_row if sets < size**2 // 16 else distinct_below
        return draw(rng, np.full(sets, len(self.objects)), size)

    def _distractors(self, rng: np.random.Generator, sets: np.ndarray, count: int) -> np.ndarray:
        """For each set of targets, rows in a random order. A target takes the first that it may."""
        found, is_open = np.empty((*sets.shape, count), np.int64), np.ones(sets.shape, bool)
        left, offered = np.arange(len(sets)), count + count // 4 + 8
        while len(left):
            offered = min(offered, len(self.objects))
            each = offered * max(sets.shape[1], self.points.shape[1])
            for part in np.array_split(
                left, min(len(left), -(-len(left) * each // _PAIRS_AT_ONCE))
            ):
                offers = self.objects[self._distinct(rng, len(part), offered)]
                allowed = self._may_distract(sets[part], offers)
                ranks = allowed.cumsum(axis=2, dtype=np.int32)
                # Each target goes by its own count alone. Any other rule would favour some rows.
                is_filled = (ranks[:, :, -1] >= count) & is_open[part]
                taken = allowed & (ranks <= count) & is_filled[:, :, None]
                rows = np.broadcast_to(offers[:, None], taken.shape)[taken]
                which, place = np.nonzero(is_filled)
                found[part[which], place] = rows.reshape(-1, count)
                is_open[part[which], place] = False
            left = np.flatnonzero(is_open.any(axis=1))
            assert not len(left) or offered < len(self.objects), "`first_without` was not asked"
            offered *= 4
        return found.reshape(-1, count)

    def _may_distract(self, targets: np.ndarray, others: np.ndarray) -> np.ndarray:
        """From rows of the shapes (sets, targets) and (sets, others) to a mask over their pairs."""
        allowed = self.classes_of[targets][:, :, None] != self.classes_of[others][:, None]
        if least := self.dealing.min_distance:
            apart = _distances(self.points[targets], self.points[others], self.distance)
            allowed &= apart >= least * (1 - 1e-9)
        return allowed


def _in_sets(rows: np.ndarray, size: int) -> tuple[int, int]:
    return -(-len(rows) // size), size


def _distances(first: np.ndarray, second: np.ndarray, distance: str) -> np.ndarray:
    """SciPy's `cdist` for many sets at once."""
    if distance == "hamming":
        unlike = (first[:, :, None, at] != second[:, None, :, at] for at in range(first.shape[2]))
        return sum(unlike, np.zeros((), np.int32))
    first, second = first.astype(float), second.astype(float)
    products = first @ second.swapaxes(1, 2)
    ours, theirs = (first**2).sum(axis=2)[:, :, None], (second**2).sum(axis=2)[:, None]
    if distance == "cosine":
        return 1 - products / np.sqrt(ours * theirs).clip(min=1e-300)
    return np.sqrt((ours + theirs - 2 * products).clip(min=0))
