"""A cell's run folder: start it or go on with it, and make the cell's record from it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..runs.config import Config, resolve_stored
from ..runs.folder.run_folder import RunFolder
from ..runs.training.packed import open_run
from .copies import copy_run
from .grid import Cell
from .outside_inputs import digests_of_run
from .records import Record, finished_record

if TYPE_CHECKING:
    from ..runs.training.trainer import Trainer

Measure = Callable[[Path], dict[str, Any]]
"""Further figures from a finished run folder, which become the record's `details`."""


def open_trainer(cell: Cell, config: Config, path: Path, engine: str) -> "Trainer":
    from ..runs.training.starting import reopen_run, start_run

    folder = open_run(path)
    if cell.earlier and not folder.config_file.exists():
        earlier = open_run(path.with_name(cell.earlier))
        if earlier.finished:  # In a copy, so that the earlier table's run stays as it was.
            copy_run(earlier.path, path)
    if not folder.config_file.exists():
        return start_run(config, folder, engine)
    steps, patience = (
        (config.learner.steps, config.learner.patience) if cell.earlier else (None,) * 2
    )
    return reopen_run(folder, steps, patience, {"device": config.run.device}, engine)


def train_cell(cell: Cell, path: Path, measure: Measure | None) -> Record:
    from ..runs.training.loop import train_alone

    train_alone(open_trainer(cell, cell.config(), path, "single"))
    return record_of(cell, path, measure)


def record_of(cell: Cell, path: Path, measure: Measure | None) -> Record:
    folder = RunFolder(path)
    summary = folder.summary()
    results = {"run": f"{path.parent.name}/{path.name}", "engine": summary["engine"]}
    details = {"wall_time": summary["wall_time"]} | (measure(path) if measure else {})
    record = finished_record(cell, resolve_stored(folder.settings()), summary, results, details)
    return record | ({"inputs": inputs} if (inputs := digests_of_run(folder)) else {})
