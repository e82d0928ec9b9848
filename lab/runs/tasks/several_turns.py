"""The task of a game of several turns."""

from pathlib import Path
from typing import Any

import pandas as pd

from emcom.agents import TeamLearner
from emcom.envs.teams.turn_log import turn_log
from emcom.metrics import write_episodes

from ..config import Config
from . import team_exams
from .summary import score_functions
from .task import Progress, Standing, Task

_LEAST_GAIN_IN_ERRORS = 2


class SeveralTurnsTask(Task):
    """The checkpoint is picked by the return in validation, which has no unseen episodes."""

    def __init__(self, config: Config) -> None:
        self.config, self.game, self.scores = config, config.game, score_functions(config)

    def validate(self, learner: TeamLearner, roster: None) -> tuple[Standing, dict[str, float]]:
        played = self._validation(learner)
        accuracy, mean = team_exams.accuracy(played), float(team_exams.returns(played).mean())
        row = {"return/mean": mean} | {f"accuracy/{group}": s for group, s in accuracy.items()}
        return Standing(accuracy, {"return": mean}), row

    def merit(self, standing: Standing) -> float:
        return (standing.payoff or {}).get("return", -float("inf"))

    def is_converged(self, standing: Standing) -> bool:
        """By the return where the best is known, since a team can win often by risking a loss."""
        if self.game.oracle_return() is not None:
            return self.merit(standing) >= self._target
        return standing.accuracy.get("seen", -1) >= self._target

    def snapshot_log(self, learner: TeamLearner, step: int) -> pd.DataFrame:
        return turn_log(self.game, self.config.run.env, self._validation(learner))

    def test(
        self, learner: TeamLearner, roster: None, progress: Progress, log_file: Path
    ) -> dict[str, Any]:
        result, played = team_exams.examine(self.game, learner, self.config.learner.test_rounds)
        log = turn_log(self.game, self.config.run.env, played)
        write_episodes(log_file, log)
        has_target = bool(progress.best_accuracy) or self.game.oracle_return() is not None
        return {
            "converged": self.is_converged(progress.best) if has_target else None,
            **result,
            "validation_accuracy": progress.best_accuracy,
            "validation": {"return": self.merit(progress.best), "selects_by": "return"}
            | ({"target": self._target} if has_target else {}),
            "metrics": team_exams.log_scores(log, self.scores),
            "advice": self._advice(result),
        }

    @property
    def _target(self) -> float:
        share, oracle = self.config.learner.target_accuracy, self.game.oracle_return()
        return share if oracle is None else oracle - (1 - share) * abs(oracle)

    def _validation(self, learner: TeamLearner) -> Any:
        return team_exams.play(self.game, learner, self.config.learner.eval_rounds, "val")

    def _advice(self, result: dict[str, Any]) -> list[str]:
        advice, returns = [], result["return"]
        gain, error = returns["mean"] - returns["shuffled"], returns["error_of_gain"]
        if self.game.has_channel and gain <= _LEAST_GAIN_IN_ERRORS * error:
            advice.append(
                "The mean return is not clearly lower with the messages shuffled, so there is no "
                "sign that this team uses what is said. More --steps, a larger vocabulary, or "
                "--signalling-weight and --listening-weight may start it talking."
            )
        if cut := result["episodes"].get("cut_short"):
            advice.append(f"{cut:,} test episodes were ended by --max-turns, and not by the game.")
        return advice
