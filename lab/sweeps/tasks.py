"""The work that a sweep hands to a worker, on this machine or another."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emcom.agents.learners.ratio_settings import RatioSettings
from emcom.envs.log import episode_log
from emcom.envs.partners import scripted_pair
from emcom.envs.rounds import ROLES
from emcom.metrics import policy_mis, score_episodes
from emcom.metrics.errors import InputError
from emcom.metrics.registry import SCORES

from ..runs import playing
from ..runs.config import LEARNS, Config, resolve
from ..runs.folder import RunFolder
from .grid import Cell

Record = dict[str, Any]
"""`cell`, and then `error`, or else `results` (the table's columns) and `details`."""

Measure = Callable[[Path], dict[str, Any]]
"""Further figures from a finished run folder, which become the record's `details`."""

_PAIRS_A_TASK = 20


@dataclass(frozen=True)
class Task:
    cells: list[Cell]
    compiled: bool = False
    measure: Measure | None = None

    def run(self, runs: Path) -> list[Record]:
        """Train the cells. One that is not compiled gets a run folder in `runs`."""
        try:
            with warnings.catch_warnings(action="ignore"):
                if self.compiled:
                    return _train_compiled(self.cells)
                return [_train(cell, runs / cell.id, self.measure) for cell in self.cells]
        except Exception as error:  # Whatever fails, the other cells go on.
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return self.failed(f"{kind}{error}")

    def failed(self, reason: str) -> list[Record]:
        return [{"cell": cell.id, "error": " ".join(reason.split())} for cell in self.cells]


def plan(cells: list[Cell], measure: Measure | None, compiled: bool) -> list[Task]:
    """Tasks for cells that differ only in their seeds."""
    if compiled and measure is None and cells and _can_compile(resolve(cells[0].settings)):
        starts = range(0, len(cells), _PAIRS_A_TASK)
        return [Task(cells[start : start + _PAIRS_A_TASK], compiled=True) for start in starts]
    return [Task([cell], measure=measure) for cell in cells]


def _can_compile(config: Config) -> bool:
    from emcom.agents.engines.compiled.support import can_compile

    seats = [config.run.speaker, config.run.listener]
    return (
        config.run.learner == "ratio-pg"
        and isinstance(config.learner, RatioSettings)
        and can_compile(config.game, config.learner)
        and LEARNS in seats
        and all(seat in (LEARNS, "scripted") or seat.startswith("language:") for seat in seats)
    )


def _train(cell: Cell, path: Path, measure: Measure | None) -> Record:
    from ..runs.training import Trainer

    config, folder = resolve(cell.settings), RunFolder(path)
    if folder.finished:
        summary = folder.summary()
    elif folder.config_file.exists():
        summary = Trainer(folder.config(device=config.run.device), folder).run()
    else:
        summary = Trainer.start(config, folder).run()
    return {
        "cell": cell.id,
        "results": _results(summary) | {"run": f"{path.parent.name}/{path.name}"},
        "details": {"wall_time": summary["wall_time"]} | (measure(path) if measure else {}),
    }


def _train_compiled(cells: list[Cell]) -> list[Record]:
    from emcom.agents.engines.compiled.pairs import PairTrainer

    config: Any = resolve(cells[0].settings)
    game, settings = config.game, config.learner
    seats = {role: scripted_pair(game, getattr(config.run, role)) for role in ROLES}
    trainer = PairTrainer(game, settings, {role: pair for role, pair in seats.items() if pair})
    started = time.monotonic()
    pairs = trainer.train_many([int(cell.settings["seed"]) for cell in cells], threads=1)
    seconds = (time.monotonic() - started) / len(cells)

    exam = playing.deal_exam(game, "test", settings.test_rounds)
    meanings = trainer.objects.speaker["object"]
    records = []
    for cell, pair in zip(cells, pairs, strict=True):
        played = playing.play(game, pair, exam)
        summary = {
            "converged": bool(pair.accuracies.max() >= settings.target_accuracy),
            "steps": pair.steps,
            "accuracy": playing.accuracy_by_group(game, played),
            "metrics": score_episodes(episode_log(game, config.run.env, played, pair.best_step)),
        }
        exact = policy_mis(meanings, pair.messages, pair.speaker, pair.listener)
        results = _results(summary) | {"policy_mis": None if math.isnan(exact) else exact}
        details = {"wall_time": seconds, "curve": pair.accuracies.round(4).tolist()}
        records.append({"cell": cell.id, "results": results, "details": details})
    return records


def _results(summary: dict[str, Any]) -> dict[str, Any]:
    accuracy = summary["accuracy"] | summary.get("accuracy_by_family", {})
    metrics = summary["metrics"]
    return {
        "converged": summary["converged"],
        "steps_trained": summary["steps"],
        **{f"accuracy_{group}": share for group, share in accuracy.items()},
        **{key: metrics[key] for key in SCORES if key in metrics and key != "accuracy"},
    }
