"""A cell's run folder: start it or go on with it, and make the cell's record from it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..runs.config.resolving import Config, resolve
from ..runs.folder.run_folder import RunFolder
from .copies import copy_run
from .grid import Cell
from .records import Record, finished_record

if TYPE_CHECKING:
    from ..runs.training.trainer import Trainer

Measure = Callable[[Path], dict[str, Any]]
"""Further figures from a finished run folder, which become the record's `details`."""
T = TypeVar("T", bound="Trainer")


def open_trainer(kind: type[T], cell: Cell, config: Config, path: Path) -> T:
    folder = RunFolder(path)
    if cell.earlier and not folder.config_file.exists():
        earlier = RunFolder(path.with_name(cell.earlier))
        if earlier.finished:  # In a copy, so that the earlier table's run stays as it was.
            copy_run(earlier.path, path)
    if not folder.config_file.exists():
        return kind.start(config, folder)
    length = (config.learner.steps, config.learner.patience) if cell.earlier else ()
    return kind.reopen(folder, *length, device=config.run.device)


def train_alone(cell: Cell, path: Path, measure: Measure | None) -> Record:
    from ..runs.training.trainer import Trainer

    open_trainer(Trainer, cell, resolve(cell.values), path).run()
    return record_of(cell, path, measure)


def record_of(cell: Cell, path: Path, measure: Measure | None) -> Record:
    folder = RunFolder(path)
    summary = folder.summary()
    results = {"run": f"{path.parent.name}/{path.name}", "engine": summary.get("engine", "single")}
    details = {"wall_time": summary["wall_time"]} | (measure(path) if measure else {})
    return finished_record(cell, resolve(folder.settings(), stored=True), summary, results, details)
