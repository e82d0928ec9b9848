"""Play and score each speaker of a population with each of its listeners."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from emcom.agents import Learner
from emcom.agents.society.roster import Roster
from emcom.envs import Game, Pair, Rounds
from emcom.envs.log import log_arrays
from emcom.envs.partners import MixedPair
from emcom.envs.rounds import ROLES
from emcom.metrics import score_values, synchronisation, synchronisation_chance

from ..config import Config
from . import playing
from .summary import language_scores

# The curves of a larger population follow this many pairs, and the result has them all.
_MOST_PAIRS_IN_CURVES = 16
_MOST_ROUNDS_TO_COMPARE = 1_000


class Population:
    """Each speaker and each listener, as something that can play."""

    def __init__(self, config: Config, speakers: list[Pair], listeners: list[Pair]) -> None:
        self.config, self.speakers, self.listeners = config, speakers, listeners

    @classmethod
    def of(cls, config: Config, learner: Learner, roster: Roster | None) -> "Population":
        if roster is None:
            return cls(config, [learner.pair], [learner.pair])
        return cls(config, roster.players("speaker"), roster.players("listener"))

    def curve_row(self, exam: list[Rounds]) -> dict[str, float]:
        """Figures for the history, on the validation rounds."""
        meetings = self.config.society.meetings
        picks = np.linspace(0, len(meetings) - 1, min(len(meetings), _MOST_PAIRS_IN_CURVES))
        said = messages_of(self.speakers, exam)
        shares = self._validate(exam, said, [meetings[round(pick)] for pick in picks])
        row = {"mean_accuracy": float(np.mean(shares)), "least_accuracy": min(shares)}
        if len(said) > 1 and not self.config.game.channel.is_real:
            row["synchronisation"] = synchronisation(_spoken(self.config.game, said))
        return {f"population/{name}": value for name, value in row.items()}

    def summary(
        self, validation: list[Rounds], test: list[Rounds], scores: list[Callable[..., Any]]
    ) -> dict[str, Any]:
        game, settings = self.config.game, self.config.society
        said = messages_of(self.speakers, test)
        languages = []
        for speaker, messages in enumerate(said):
            listener = next(other for one, other in settings.meetings if one == speaker)
            played = playing.listen(game, self.listeners[listener], test, messages)
            log = log_arrays(game, self.config.run.env, played).without("split")
            pair = MixedPair(self.speakers[speaker], self.listeners[listener])
            languages.append(score_values(language_scores(game, pair, log, scores)))
        checked = messages_of(self.speakers, validation)
        return {
            "meetings": [list(pair) for pair in settings.meetings],
            **accuracy_of_pairs(game, self.listeners, test, said),
            **self._without_noise(test, said),
            "least_validation_accuracy": min(
                self._validate(validation, checked, settings.meetings)
            ),
            "speakers": languages,
            **agreement(game, said),
            "speeds": {role: settings.speeds(role).tolist() for role in ROLES},
        }

    def _without_noise(self, test: list[Rounds], said: list[list[np.ndarray]]) -> dict[str, Any]:
        game = self.config.game
        if not game.channel.noise:
            return {}
        noiseless = playing.without_noise(game)
        tables = accuracy_of_pairs(game, self.listeners, test, said, noiseless)
        return {"noiseless_accuracy_by_group": tables["accuracy_by_group"]}

    def _validate(
        self, exam: list[Rounds], said: list[list[np.ndarray]], pairs: list[tuple[int, int]]
    ) -> list[float]:
        game = self.config.game
        tamper = playing.in_validation(game)
        played = (playing.listen(game, self.listeners[b], exam, said[a], tamper) for a, b in pairs)
        return [playing.accuracy_by_group(game, each)["seen"] for each in played]


def messages_of(speakers: Sequence[Pair], exam: list[Rounds]) -> list[list[np.ndarray]]:
    return [[speaker.speak(rounds) for rounds in exam] for speaker in speakers]


def accuracy_of_pairs(
    game: Game,
    listeners: Sequence[Pair],
    exam: list[Rounds],
    said: list[list[np.ndarray]],
    tamper: playing.Tamper | None = None,
) -> dict[str, Any]:
    """Tables with a row for each speaker and a column for each listener.

    `accuracy` is that on seen concepts, and `accuracy_by_group` has a table for each group.
    """
    shares = [
        [
            playing.accuracy_by_group(game, playing.listen(game, listener, exam, messages, tamper))
            for listener in listeners
        ]
        for messages in said
    ]
    tables = {group: [[cell[group] for cell in row] for row in shares] for group in shares[0][0]}
    return {
        "accuracy": tables.get("seen", next(iter(tables.values()))),
        "accuracy_by_group": tables,
    }


def agreement(game: Game, said: list[list[np.ndarray]]) -> dict[str, float]:
    if len(said) < 2 or game.channel.is_real:
        return {}
    spoken = _spoken(game, said)
    # The mean is over every two speakers, so many of them need few permutations.
    chance = synchronisation_chance(spoken, permutations=max(1, 20 // len(said)))
    return {"synchronisation": synchronisation(spoken), "synchronisation_chance": chance}


def _spoken(game: Game, said: list[list[np.ndarray]]) -> list[list[list[int]]]:
    """Each speaker's messages for the same rounds, without their ends."""
    joined = [np.concatenate(batches) for batches in said]
    rows = np.random.default_rng(0).permutation(len(joined[0]))[:_MOST_ROUNDS_TO_COMPARE]
    return [
        [
            message[:length]
            for message, length in zip(part.tolist(), game.channel.lengths(part), strict=True)
        ]
        for part in (messages[rows] for messages in joined)
    ]
