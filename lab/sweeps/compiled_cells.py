"""Train a job's cells with the compiled engine."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emcom.agents.engines.compiled.support import seconds_a_pair
from emcom.agents.settings.part_names import load_part
from emcom.envs.log import log_arrays
from emcom.metrics import policy_mis, score_episodes
from emcom.metrics.errors import InputError

from ..runs.tasks import playing
from ..runs.tasks.advice import against_divergence
from ..runs.tasks.summary import noiseless_accuracy
from ..runs.tasks.validation import Validation
from ..runs.training.packed import PACKED, pack, scripted_partners
from .copies import place_run
from .grid import Cell
from .records import Record, explained, failed_record, finished_record

if TYPE_CHECKING:
    from emcom.agents.engines.compiled.pairs import TrainedPair

_MOST_SEEDS_A_JOB = 50
# On Ray nothing comes back until a job ends, so this is what a kill can lose.
_SECONDS_A_JOB = 30
_UNFINISHED = ".unfinished.safetensors"


def seeds_a_job(config: Any) -> int:
    fitting = int(_SECONDS_A_JOB / seconds_a_pair(config.game, config.learner))
    return max(1, min(fitting, _MOST_SEEDS_A_JOB))


def train_compiled(
    cells: list[Cell], runs: Path, scores: tuple[str, ...] | None
) -> Iterator[Record]:
    """Yield a record as each cell ends. `scores` is as in `Job`."""
    point = _Point(cells[0].config(), scores)
    for cell in cells:
        try:
            yield point.train(cell, runs / cell.id)
        except Exception as error:
            yield failed_record(cell, explained(error))


class _Point:
    """What the seeds of one point of the grid share."""

    def __init__(self, config: Any, scores: tuple[str, ...] | None) -> None:
        from emcom.agents.engines.compiled.pairs import PairTrainer

        self.config, self.scores, game = config, scores, config.game
        self.trainer = PairTrainer(game, config.learner, scripted_partners(config))
        self.validation = Validation(config)
        self.exam = playing.deal_test(game, config.learner.test_rounds)
        self.own_scores = [load_part(name, "scores") for name in config.run.scores]

    def train(self, cell: Cell, path: Path) -> Record:
        config, started = self.config, time.monotonic()
        pair = self.trainer.train(int(cell.settings["seed"]), path / _UNFINISHED)
        seconds = time.monotonic() - started
        if pair.diverged:
            raise InputError(
                f"training diverged: the weights are out of range by step {pair.steps}; "
                + against_divergence(config)
            )
        results = {
            "policy_mis": self._mis(pair.speaker, pair.listener),
            "run": f"{path.parent.name}/{path.name}",
            "engine": "compiled",
        }
        details: Record = {"wall_time": seconds, "curve": pair.accuracies.round(4).tolist()}
        details["policy_mis_at_target"] = self._mis(*pair.at_target) if pair.at_target else None
        record = finished_record(cell, config, self._summary(pair), results, details)
        progress = self._progress(pair) | {"seconds": seconds}
        run = {
            "settings": record["settings"],
            "chosen": sorted(config.chosen),
            "progress": progress,
        }
        packed = pack(run, pair.weights, pair.last_weights)
        place_run(path, [(PACKED, packed)])
        return record

    def _mis(self, speaker: Any, listener: Any) -> float | None:
        meanings = self.trainer.objects.speaker["object"]
        exact = policy_mis(meanings, self.trainer.messages, speaker, listener)
        return None if math.isnan(exact) else exact

    def _summary(self, pair: "TrainedPair") -> dict[str, Any]:
        game, scores = self.config.game, {}
        played = playing.play(game, pair, self.exam)
        if self.scores != () or self.own_scores:
            # The table has no column for a group's own scores.
            log = log_arrays(game, self.config.run.env, played).without("split")
            scores = score_episodes(log, only=self.scores, scores=self.own_scores)
        return {
            "converged": bool(self.validation.is_converged({"seen": pair.accuracies.max()})),
            "steps": pair.steps,
            "accuracy": playing.accuracy_by_group(game, played),
            **noiseless_accuracy(game, pair, played),
            "metrics": scores,
        }

    def _progress(self, pair: "TrainedPair") -> dict[str, Any]:
        every, curve = self.config.learner.eval_every, pair.accuracies.tolist()
        return {
            "step": pair.steps,
            "streak": pair.streak,
            "best_step": pair.best_step,
            "best_accuracy": {"seen": max(curve)},
            "history": [
                {"step": min(check * every, pair.steps), "accuracy/seen": accuracy}
                for check, accuracy in enumerate(curve, start=1)
            ],
        }
