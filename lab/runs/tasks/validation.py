"""The rounds that a run plays between steps, and what they may and may not decide."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from emcom.envs import Game, Pair, Rounds
from emcom.envs.log import Played, log_arrays
from emcom.envs.rounds import GROUPS
from emcom.metrics import score_episodes, score_values
from emcom.metrics.scoring.registry import registered_scores

from ..config import Config
from ..folder.novelty import counting_init
from . import playing

_TRACKED_SCORES = [
    *("topsim_distinct", "topsim", "mis", "mis_chance"),
    *("ami", "conditional_entropy", "posdis"),
]
# Rho costs the square of the number of distinct rounds, and the curve needs only its trend.
_MOST_CONCEPTS_FOR_RHO = 500
_ROUNDS_TO_FIND_TESTED_CONCEPTS = 2_000


class Outcome(NamedTuple):
    accuracy: dict[str, float]
    payoff: dict[str, float] | None
    scores: dict[str, float]


class Validation:
    """What the test holds out is only drawn in the curve, unless `select_on` is "all"."""

    def __init__(self, config: Config, scores: Sequence[Callable[..., Any]] = ()) -> None:
        self.game, self.env, settings = config.game, config.run.env, config.learner
        self.scores, by_attribute = scores, playing.by_attribute(config)
        dealt = playing.deal_exam(self.game, "val", settings.eval_rounds, by_attribute)
        self.exam = counting_init(config, dealt)
        test = counting_init(config, _test_sample(self.game, settings.eval_rounds, by_attribute))
        self.held_out = playing.only_groups(test, set(GROUPS) - set(playing.groups_of(self.exam)))
        """Test rounds of the groups that validation lacks."""
        apart = ["seen"]
        if _has_own_unseen_concepts(self.game, self.exam, settings.test_rounds):
            apart.append("unseen")
        self.selects_on = playing.groups_of(self.exam) if settings.select_on == "all" else apart
        self.selects_on_tested = self.selects_on != apart
        self.constant_guess = playing.constant_accuracy(self.game, self.exam)["seen"]
        self.target = required_accuracy(settings.target_accuracy, self.constant_guess)
        is_large = len(playing.concepts_of(self.exam)) > _MOST_CONCEPTS_FOR_RHO
        self._rows_for_rho = _MOST_CONCEPTS_FOR_RHO if is_large else None
        self._last_moves: list[bytes] = []
        self._last_scores: dict[str, float] = {}

    def play(self, pair: Pair) -> Outcome:
        game = self.game
        exam, tamper = self.exam + self.held_out, playing.in_validation(game)
        played = playing.play(game, pair, exam, tamper=tamper)
        accuracy, own = playing.accuracy_by_group(game, played), played[: len(self.exam)]
        payoff = playing.payoff_by_group(game, own) if game.symbol_cost else None
        return Outcome(accuracy, payoff, self._language(own))

    def _language(self, played: list[Played]) -> dict[str, float]:
        """A settled language is scored once, unless by a user's function, which may remember."""
        moves = [part.tobytes() for batch in played for part in (batch.messages, batch.guesses)]
        if moves == self._last_moves and not (self.scores or registered_scores()):
            return self._last_scores
        log = log_arrays(self.game, self.env, played).without("split")
        only = [*_TRACKED_SCORES, *registered_scores()]
        scores = score_episodes(log, only=only, max_rows=self._rows_for_rho, scores=self.scores)
        defined = {name: score for name, score in score_values(scores).items() if score is not None}
        if self.game.channel.has_end:
            defined["mean_length"] = float(np.mean(list(map(len, log["message"]))))
        self._last_moves, self._last_scores = moves, defined
        return defined

    def merit(self, accuracy: dict[str, float], payoff: dict[str, float] | None) -> float:
        """What the best checkpoint has most of: accuracy, or payoff where length has a cost."""
        figures = payoff if self.game.symbol_cost else accuracy
        return sum((figures or {}).get(group, -np.inf) for group in self.selects_on)

    def is_converged(self, accuracy: dict[str, float]) -> bool:
        seen = accuracy["seen"]
        return seen >= self.target and (seen > self.constant_guess or seen == 1)

    def rules(self) -> dict[str, Any]:
        return {
            "groups": playing.groups_of(self.exam),
            "target": self.target,
            "constant_guess": self.constant_guess,
            "selects_on": self.selects_on,
            "selects_on_tested": self.selects_on_tested,
            "selects_by": "payoff" if self.game.symbol_cost else "accuracy",
        }


def required_accuracy(target: float, constant_guess: float) -> float:
    """The target, raised where a constant guess would come close to it.

    On even yes-or-no questions a target removes `2 * target - 1` of a constant guess's errors.
    A run must remove that share of them in any game, or half of them if that is less.
    """
    share = float(np.clip(2 * target - 1, 0, 0.5))
    return max(target, constant_guess + share * (1 - constant_guess))


def _test_sample(game: Game, count: int, by_attribute: bool) -> list[Rounds]:
    rng = np.random.default_rng(count)
    if held_out := game.held_out_exam(rng, count):
        return playing.in_batches(game, held_out[0], rng, by_attribute)
    return playing.deal_exam(game, "test", count, by_attribute)


def _has_own_unseen_concepts(game: Game, exam: list[Rounds], test_rounds: int) -> bool:
    """Whether validation has unseen concepts that the test never asks about."""
    unseen = playing.concepts_of(playing.only_groups(exam, {"unseen"}))
    if not len(unseen):
        return False
    test = playing.deal_test(game, max(test_rounds, _ROUNDS_TO_FIND_TESTED_CONCEPTS))
    return not np.isin(unseen, playing.concepts_of(test)).any()
