"""A world of vectors, in which an object's id is its row's number."""

import numpy as np

from emcom.metrics.errors import InputError

from ...rounds import SEEN, UNSEEN, Split
from ...world import Hand, World
from ..by_class import draw_in_turns
from .shelf import Dealing, RowShelf


class RowWorld(World):
    """Validation deals training rows alone, so nothing that is held out can steer a run."""

    features: np.ndarray
    """Each row as the agents see it."""
    classes: np.ndarray
    """Each row's concept."""
    object_meanings: np.ndarray
    distance: str
    """Between the `object_meanings`."""
    holdout = 0.0
    held_out_group = UNSEEN

    def shelve(self, training: np.ndarray, held_out: np.ndarray, dealing: Dealing) -> None:
        self.training, self.held_out = (
            RowShelf(rows, self.classes, self.object_meanings, self.distance, dealing)
            for rows in (training, held_out)
        )
        self._far_enough: set[tuple[int, int]] = set()

    def shelves(self, split: Split) -> dict[int, RowShelf]:
        """By the group of their rounds."""
        held_out = {self.held_out_group: self.held_out} if split == "test" and self.holdout else {}
        return {SEEN: self.training} | held_out

    def check(self, split: Split, targets: int, distractors: int) -> None:
        for group, shelf in self.shelves(split).items():
            least = shelf.dealing.min_distance
            if not least or (group, distractors) in self._far_enough:
                continue
            if short := shelf.first_without(distractors):
                among = "" if not self.holdout else " training" if group == SEEN else " held-out"
                raise InputError(
                    f"min_distance {least:g} leaves {self.describe(short[0])} with {short[1]:,} "
                    f"distractors among the{among} rows, and a round needs {distractors:,}; lower "
                    f"min_distance, which is a {self.distance} distance, or distractors"
                )
            self._far_enough.add((group, distractors))

    def draw(
        self, rng: np.random.Generator, count: int, split: Split, targets: int, distractors: int
    ) -> Hand:
        self.check(split, targets, distractors)
        return draw_in_turns(rng, self.shelves(split), count, targets, distractors)

    def is_member(self, concepts: np.ndarray, objects: np.ndarray) -> np.ndarray:
        return self.classes[objects] == concepts[:, None]

    def observe(self, objects: np.ndarray) -> np.ndarray:
        return self.features[objects]
