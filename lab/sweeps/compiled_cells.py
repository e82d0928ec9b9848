"""Train a task's cells with the compiled engine."""

import math
import time
from pathlib import Path
from typing import Any

from emcom.agents.plugins import load_part
from emcom.envs.log import episode_log
from emcom.envs.partners import scripted_pair
from emcom.envs.rounds import ROLES
from emcom.metrics import policy_mis, score_episodes

from ..runs import playing
from ..runs.config import resolve
from ..runs.validation import Validation
from .cell_runs import Measure
from .grid import Cell
from .records import Record, finished_record

PAIRS_A_TASK = 20


def train_compiled(cells: list[Cell], runs: Path, measure: Measure | None) -> list[Record]:
    from emcom.agents.engines.compiled.pairs import PairTrainer

    config: Any = resolve(cells[0].values)
    game, settings = config.game, config.learner
    seats = {role: scripted_pair(game, getattr(config.run, role)) for role in ROLES}
    trainer = PairTrainer(game, settings, {role: pair for role, pair in seats.items() if pair})
    started = time.monotonic()
    pairs = trainer.train_many([int(cell.settings["seed"]) for cell in cells], threads=1)
    seconds = (time.monotonic() - started) / len(cells)

    validation, exam = Validation(config), playing.deal_test(game, settings.test_rounds)
    meanings = trainer.objects.speaker["object"]
    own_scores = [load_part(name, "scores") for name in config.run.scores]
    records = []
    for cell, pair in zip(cells, pairs, strict=True):
        played = playing.play(game, pair, exam)
        log = episode_log(game, config.run.env, played, pair.best_step)
        summary = {
            "converged": bool(validation.is_converged({"seen": pair.accuracies.max()})),
            "steps": pair.steps,
            "accuracy": playing.accuracy_by_group(game, played),
            "metrics": score_episodes(log, scores=own_scores),
        }
        exact = policy_mis(meanings, pair.messages, pair.speaker, pair.listener)
        results = {"policy_mis": None if math.isnan(exact) else exact, "engine": "compiled"}
        details = {"wall_time": seconds, "curve": pair.accuracies.round(4).tolist()}
        records.append(finished_record(cell, config, summary, results, details))
    return records
