"""Run a sweep's unfinished cells, and write its tables."""

import warnings
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from emcom.metrics.errors import InputError, unknown_name

from ..analysis.terminal import progress_bar
from ..runs.folder import locked
from .folder import SweepFolder
from .grid import Sweep, read_sweep
from .local import run_locally
from .on_ray import run_on_ray
from .tasks import Measure, Task, plan

BACKENDS = ("local", "ray")


@dataclass(frozen=True)
class Placement:
    """Where a sweep's cells run."""

    backend: str = "local"
    address: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise unknown_name("backend", self.backend, BACKENDS)
        if self.address and self.backend != "ray":
            raise InputError("--address names a Ray cluster; add --backend ray")
        if self.workers is not None and not 1 <= self.workers <= 1024:
            raise InputError(f"cannot use {self.workers} workers; give 1 to 1,024")

    def run(self, tasks: list[Task], runs: Path) -> Any:
        if self.backend == "ray":
            return run_on_ray(tasks, runs, self.workers, self.address)
        return run_locally(tasks, runs, self.workers)


def sweep(
    file: str | PathLike[str],
    out: str | PathLike[str],
    backend: str = "local",
    address: str | None = None,
    workers: int | None = None,
    compiled: bool = True,
) -> pd.DataFrame:
    """Run the sweep in a TOML file, or go on with it, and return its table."""
    placement = Placement(backend, address, workers)
    return run_sweep(read_sweep(Path(file)), SweepFolder(Path(out)), placement, compiled=compiled)


def run_sweep(
    sweep: Sweep,
    folder: SweepFolder,
    placement: Placement,
    measure: Measure | None = None,
    compiled: bool = True,
) -> pd.DataFrame:
    """Cells that failed before are tried again."""
    folder.check_usable()
    with locked(folder.path):
        folder.write_sweep(sweep)
        done = {cell for cell, record in folder.records().items() if "error" not in record}
        cases = sweep.cells()
        left = ([cell for cell in case if cell.id not in done] for case in cases)
        tasks = [task for cells in left for task in plan(cells, measure, compiled)]
        try:
            if tasks:
                _run(tasks, sum(map(len, cases)), folder, placement)
        finally:
            table = folder.write_tables()
    errors = table["error"].dropna()
    if len(errors) == len(table):
        raise InputError(f"every cell failed; the first error: {errors.iloc[0]}")
    if len(errors):
        warnings.warn(
            f"{len(errors)} of {len(table)} cells failed, and the table has their errors; "
            f"the first: {errors.iloc[0]}",
            stacklevel=2,
        )
    return table


def _run(tasks: list[Task], total: int, folder: SweepFolder, placement: Placement) -> None:
    done, failed = total - sum(len(task.cells) for task in tasks), 0
    with (
        progress_bar("Sweeping", total) as update,
        closing(placement.run(tasks, folder.runs)) as outcomes,
    ):
        update(done, "")
        for records in outcomes:
            folder.append(records)
            done += len(records)
            failed += sum("error" in record for record in records)
            update(done, f"{failed} failed" if failed else "")
