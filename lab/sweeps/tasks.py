"""The work that a sweep hands to a worker, on this machine or another."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emcom.agents.plugins import load_part
from emcom.envs.log import episode_log
from emcom.envs.partners import scripted_pair
from emcom.envs.rounds import ROLES
from emcom.metrics import policy_mis, score_episodes
from emcom.metrics.atomic import writing_to
from emcom.metrics.errors import InputError, explain_os_error

from ..runs import playing
from ..runs.config import resolve
from ..runs.folder import RunFolder
from ..runs.validation import Validation
from .copies import copy_run
from .grid import Cell
from .parts import Parts
from .records import Record as Record
from .records import failed_record, finished_record

Measure = Callable[[Path], dict[str, Any]]
"""Further figures from a finished run folder, which become the record's `details`."""

_PAIRS_A_TASK = 20


@dataclass(frozen=True)
class Task:
    cells: list[Cell]
    compiled: bool = False
    measure: Measure | None = None
    parts: Parts = field(default_factory=Parts)

    def run(self, runs: Path) -> list[Record]:
        """Train the cells. One that is not compiled gets a run folder in `runs`."""
        try:
            with warnings.catch_warnings(action="ignore"), writing_to(runs):
                self.parts.install()
                if self.compiled:
                    return _train_compiled(self.cells)
                return [_train(cell, runs / cell.id, self.measure) for cell in self.cells]
        except InputError as error:
            return self.failed(str(error))
        except OSError as error:
            return self.failed(explain_os_error(error))
        except Exception as error:  # Whatever fails, the other cells go on.
            return self.failed(f"{type(error).__name__}: {error}")

    def failed(self, reason: str) -> list[Record]:
        return [failed_record(cell, reason) for cell in self.cells]


def plan(cells: list[Cell], measure: Measure | None, compiled: bool) -> list[Task]:
    """Tasks for cells that differ only in their seeds. One with an earlier run goes on from it."""
    obstacle = None if compiled else "compiling is turned off for this sweep"
    if measure:
        obstacle = "this study measures run folders, and the compiled engine leaves none"
    fresh = [cell for cell in cells if not cell.earlier]
    if not fresh or resolve(fresh[0].values).engine(obstacle) != "compiled":
        return [Task([cell], measure=measure) for cell in cells]
    starts = range(0, len(fresh), _PAIRS_A_TASK)
    tasks = [Task(fresh[start : start + _PAIRS_A_TASK], compiled=True) for start in starts]
    return tasks + [Task([cell]) for cell in cells if cell.earlier]


def _train(cell: Cell, path: Path, measure: Measure | None) -> Record:
    from ..runs.training import Trainer, resume

    config, folder = resolve(cell.values), RunFolder(path)
    if cell.earlier and not folder.config_file.exists():
        earlier = RunFolder(path.with_name(cell.earlier))
        if earlier.finished:  # In a copy, so that the earlier table's run stays as it was.
            copy_run(earlier.path, path)
    if not folder.config_file.exists():
        summary = Trainer.start(config, folder).run()
    elif cell.earlier:
        stopping = config.learner
        summary = resume(path, stopping.steps, stopping.patience, device=config.run.device)
    else:
        summary = resume(path, device=config.run.device)
    results = {"run": f"{path.parent.name}/{path.name}", "engine": "single"}
    details = {"wall_time": summary["wall_time"]} | (measure(path) if measure else {})
    return finished_record(cell, resolve(folder.settings(), stored=True), summary, results, details)


def _train_compiled(cells: list[Cell]) -> list[Record]:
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
