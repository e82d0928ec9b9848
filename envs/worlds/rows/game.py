"""The rules that games over rows add to the set games."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from emcom.metrics.errors import InputError

from ...games.set_game import SetGame
from ...rounds import Rounds, Split
from ...world import Hand
from ..by_class import even_turns
from .shelf import Dealing
from .world import RowWorld


class RowGame(SetGame):
    variable_length: bool = True
    """Symbol 0 ends the message, and the content symbols count from 1."""
    shared_candidates: bool = False
    """The rounds of a batch share their candidates, so that each is encoded once."""
    min_distance: Annotated[float, Field(ge=0)] = 0.0
    """No distractor lies nearer to the target than this."""

    @model_validator(mode="after")
    def _check_one_target(self) -> Self:
        for name in ("shared_candidates", "min_distance"):
            if getattr(self, name) and self.kind != "ref":
                raise ValueError(f"{name} needs a game about one row; use TableRef-v1")
        return self

    @property
    @abstractmethod
    def world(self) -> RowWorld:
        """The rows."""

    @property
    def object_kind(self) -> Literal["rows"]:
        return "rows"

    def deal(self, rng: np.random.Generator, count: int, split: Split = "train") -> Rounds:
        if not self._shares_whole_sets:
            return super().deal(rng, count, split)
        self.check_split(split)
        shelves = self.world.shelves(split)
        turns = even_turns(rng, count, len(shelves))
        candidates, answers = np.empty((count, self.set_size), np.int64), np.empty(count, np.int64)
        for turn, shelf in enumerate(shelves.values()):
            rows = np.flatnonzero(turns == turn)
            candidates[rows], answers[rows] = shelf.whole_sets(rng, len(rows), self.set_size)
        return self._among(rng, candidates, answers, np.array(list(shelves))[turns])

    def held_out_exam(self, rng: np.random.Generator, most: int) -> tuple[Rounds, int] | None:
        world, shelf = self.world, self.world.held_out
        # A round on each row would weigh the rare ones as much as the common ones.
        if self.kind != "ref" or not world.holdout or shelf.dealing.weights is not None:
            return None
        self.check_split("test")
        places = rng.permutation(len(shelf.objects))[:most]
        group = np.full(len(places), world.held_out_group)
        if self._shares_whole_sets:
            dealt = shelf.whole_sets(rng, len(places), self.set_size, places)
            return self._among(rng, *dealt, group), len(shelf.objects)
        classes, targets, others = shelf.draw_about(rng, places, self.distractors)
        return self.arrange(rng, Hand(classes, group, targets, others)), len(shelf.objects)

    def blind_guesses(self, rounds: Rounds) -> np.ndarray | None:
        is_uneven = self.min_distance or self.world.training.dealing.weights is not None
        if not (is_uneven and self.kind == "ref" and self.single_target):
            return None
        return self._log_odds[rounds.listener["objects"]].argmax(axis=1)

    def implied_settings(self) -> list[str]:
        """The ids of games about one row give the sizes themselves."""
        return [] if self.kind == "ref" else super().implied_settings()

    def dealing(self, weights: np.ndarray | None) -> Dealing:
        """What the world's shelves need to know of the rules."""
        return Dealing(weights, self.min_distance, self.shared_candidates)

    @property
    def _may_end_early(self) -> bool:
        return self.variable_length

    @property
    def _shares_whole_sets(self) -> bool:
        return self.single_target and self.world.training.shares_whole_sets

    @cached_property
    def _log_odds(self) -> np.ndarray:
        odds = np.zeros(len(self.world.classes))
        for shelf in self.world.shelves("test").values():
            odds[shelf.objects] = shelf.log_odds(self.distractors)
        return odds

    def _among(
        self,
        rng: np.random.Generator,
        candidates: np.ndarray,
        answers: np.ndarray,
        group: np.ndarray,
    ) -> Rounds:
        targets = np.take_along_axis(candidates, answers[:, None], axis=1)
        if self._hides_distractors:
            speaker = self._speakers_view(rng, targets, targets[:, :0])
        else:
            speaker = {"objects": candidates, "labels": self.as_labels(answers)}
        concepts = self.world.classes[targets[:, 0]]
        return Rounds(concepts, answers, speaker, {"objects": candidates}, group)


def row_weights(frequencies: str | np.ndarray, rows: int) -> np.ndarray | None:
    """From uniform, zipf, or a weight for each row. None stands for uniform."""
    if isinstance(frequencies, str):
        return 1 / np.arange(1, rows + 1) if frequencies == "zipf" else None
    weights = np.asarray(frequencies, dtype=float)
    if weights.size != rows or len(weights) != rows:
        raise InputError(
            f"frequencies has {weights.size:,} weights for {rows:,} rows; give one each"
        )
    if not (is_weight := np.isfinite(weights) & (weights > 0)).all():
        raise InputError(
            f"frequencies has {weights[~is_weight][0]:g}; give every row a weight above 0"
        )
    return weights.ravel() / weights.max()
