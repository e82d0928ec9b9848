"""The task of a game whose rounds are one message and one guess."""

from pathlib import Path
from typing import Any

import pandas as pd

from emcom.agents import Learner
from emcom.agents.players.asking import asked_in, dismiss
from emcom.agents.society.roster import Roster
from emcom.envs.log import episode_log, log_arrays
from emcom.metrics import write_episodes

from ..config import Config
from ..folder.novelty import counting_init
from . import playing
from .advice import advise
from .population import Population
from .summary import accuracies, language_scores, sampled_accuracy, score_functions
from .task import Progress, Standing, Task
from .validation import Validation


class OneMessageTask(Task):
    def __init__(self, config: Config) -> None:
        self.config, self.game = config, config.game
        self.scores = score_functions(config)
        self.validation = Validation(config, self.scores)

    def validate(
        self, learner: Learner, roster: Roster | None
    ) -> tuple[Standing, dict[str, float]]:
        accuracy, payoff, scores = self.validation.play(learner.pair)
        row = {f"accuracy/{group}": share for group, share in accuracy.items()}
        row |= {f"language/{name}": score for name, score in scores.items()}
        if self.config.society.is_population:
            row |= Population.of(self.config, learner, roster).curve_row(self.validation.exam)
        return Standing(accuracy, payoff), row

    def merit(self, standing: Standing) -> float:
        return self.validation.merit(*standing)

    def is_converged(self, standing: Standing) -> bool:
        return self.validation.is_converged(standing.accuracy)

    def snapshot_log(self, learner: Learner, step: int) -> pd.DataFrame:
        exam = self.validation.exam + self.validation.held_out
        noiseless = playing.without_noise(self.game)
        played = playing.play(self.game, learner.pair, exam, tamper=noiseless)
        log = episode_log(self.game, self.config.run.env, played, step)
        return log.drop(columns="received", errors="ignore")

    def test(
        self, learner: Learner, roster: Roster | None, progress: Progress, log_file: Path
    ) -> dict[str, Any]:
        config, game, validation = self.config, self.game, self.validation
        dealt = playing.deal_test(game, config.learner.test_rounds, playing.by_attribute(config))
        exam = counting_init(config, dealt)
        played = playing.play(game, learner.pair, exam)
        log = log_arrays(game, config.run.env, played, progress.best_step)
        write_episodes(log_file, log.to_frame())
        result = {
            "converged": self.is_converged(progress.best),
            **accuracies(game, learner.pair, played, own_groups=exam is dealt),
            "validation_accuracy": progress.best_accuracy,
            "validation": validation.rules(),
            "metrics": language_scores(game, learner.pair, log, self.scores),
        }
        if config.society.is_population:
            found = Population.of(config, learner, roster).summary(
                validation.exam, exam, self.scores
            )
            least = {"seen": found["least_validation_accuracy"]}
            result |= {"population": found, "converged": validation.is_converged(least)}
        journals = {each.player.role: each.journal for each in asked_in(learner.pair)}
        if counts := {role: own.actions_of(role).count(None) for role, own in journals.items()}:
            result["unreadable"] = counts
        # The figures published for set games are of sampled messages.
        if game.declare().objects and not game.channel.is_real:
            sampled = sampled_accuracy(game, learner.pair, exam, learner.device.type)
            result["sampled_accuracy"] = sampled
        dismiss(learner.pair)
        return result | {"advice": advise(config, result, progress, played)}
