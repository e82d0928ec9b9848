"""The listener sees nothing, and gives a row's real values."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field

from emcom.envs.declaration import Answer, Declaration, Sight
from emcom.envs.game import Game
from emcom.envs.rounds import Role, Rounds, View
from emcom.envs.world import Hand
from emcom.metrics.errors import InputError

from .game import TableGame


class TableReconstruction(TableGame):
    """The speaker describes a row of a table, and the listener gives its features.

    Speaker: sees the row as `objects`, and says `message_length` symbols.
    Listener: sees `message`, and gives a real number for each feature.
    Reward: minus the mean squared error. Accuracy is the share of the variance that is explained.
    """

    # There are no sets to choose from, so these are no flags.
    kind: Literal["ref"] = Field("ref", exclude=True)
    targets: Literal[1] = Field(1, exclude=True)
    distractors: Literal[0] = Field(0, exclude=True)
    speaker_sees: Literal["target"] = Field("target", exclude=True)
    single_target: Literal[False] = Field(False, exclude=True)
    shared_candidates: Literal[False] = Field(False, exclude=True)
    novelty: float = Field(0.0, le=0, exclude=True)
    min_distance: float = Field(0.0, ge=0, le=0, exclude=True)

    listener_sees_rows: ClassVar[bool] = False

    def view_spaces(self, role: Role) -> dict[str, spaces.Space]:
        return super().view_spaces(role) if role == "speaker" else {}

    def guess_space(self) -> spaces.Box:
        return self._guesses

    def declare(self) -> Declaration:
        plain = super().declare()
        return replace(plain, listener=Sight("nothing"), answer=replace(plain.answer, among=None))

    def arrange(self, rng: np.random.Generator, hand: Hand) -> Rounds:
        speaker = self._speakers_view(rng, hand.targets, hand.distractors)
        return Rounds(hand.concept, self._values[hand.targets[:, 0]], speaker, {}, hand.group)

    def pooled(self, rng: np.random.Generator, rounds: Rounds, size: int) -> Rounds:
        return rounds

    def credit(self, rounds: Rounds, guesses: np.ndarray) -> np.ndarray:
        """Minus the squared error of each feature."""
        return -np.square(guesses - rounds.answer, dtype=float)

    def accuracy(self, rounds: Rounds, guesses: np.ndarray) -> np.ndarray:
        """1 for the row itself, and 0 on average for the mean row. It has no lower end."""
        return 1 - np.square(guesses - rounds.answer, dtype=float).mean(axis=1) / self._variance

    def guess_concepts(self, view: View, concepts: np.ndarray) -> np.ndarray:
        return self._means_of_concepts[concepts]

    def blind_guesses(self, rounds: Rounds) -> None:
        """There are no candidates."""

    def as_seen_by(self, trained: Game) -> Self:
        game = super().as_seen_by(trained)
        for computed in ("_guesses", "_variance", "_means_of_concepts"):
            vars(game).pop(computed, None)
        return game

    def log_info(self) -> dict[str, Any]:
        return super().log_info() | {"guess": "values", "variance": self._variance}

    def guess_text(self, guess: np.ndarray) -> str:
        return " ".join(f"{value:.2f}" for value in guess[:8]) + " ..." * (len(guess) > 8)

    def warn_if_channel_is_narrow(self) -> None:
        """A row can be approached without a message of its own."""

    def _declare_answer(self) -> Answer:
        reward: Any = "own" if self._has_own_reward(TableReconstruction) else "parts"
        # A preset is looked up before there is a table to read.
        return Answer("values", 0 if self.data is None else self._values.shape[1], reward=reward)

    @property
    def _values(self) -> np.ndarray:
        return self.world.shown_to("listener").features

    @cached_property
    def _guesses(self) -> spaces.Box:
        """Stable-Baselines3 wants bounds."""
        bound = float(np.ceil(max(self._values.max(), -self._values.min(), 1)))
        return spaces.Box(-bound, bound, self._values.shape[1:])

    @cached_property
    def _variance(self) -> float:
        """Over the rows that training deals, as often as it deals them."""
        shelf = self.world.training
        rows, weights = self._values[shelf.objects], shelf.chances()
        variance = float(weights @ np.square(rows - weights @ rows).mean(axis=1))
        if not variance > 1e-12 * np.square(rows[0], dtype=float).mean():
            raise InputError("the listener's rows are all alike, so there is nothing to tell it")
        return variance

    @cached_property
    def _means_of_concepts(self) -> np.ndarray:
        sums = np.zeros((len(self.concept_names), self._values.shape[1]), np.float32)
        np.add.at(sums, self.world.classes, self._values)
        return sums / np.bincount(self.world.classes)[:, None].astype(np.float32)
