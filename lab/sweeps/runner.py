"""Run a sweep's unfinished cells, and write its tables."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from emcom.metrics.errors import InputError, as_path, unknown_name

from ..analysis.terminal import progress_bar
from ..runs.folder.run_folder import locked
from . import cautions
from .cell_runs import Measure
from .folder import SweepFolder
from .grid import Sweep, parse_sweep, read_sweep
from .growing import plan_growth
from .jobs import Job
from .local import run_locally, usable_cores
from .on_ray import run_on_ray
from .outside_inputs import OutsideInputs
from .parts import Parts
from .planning import plan_sweep, spread
from .records import Record

BACKENDS = ("local", "ray")
_WORKERS_ON_A_GPU = 2  # Each takes memory of its own there. One can score while the other trains.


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

    def device(self) -> str:
        """What `auto` stands for. On Ray a job gets a GPU only if it asks for one."""
        from emcom.agents.tensors.devices import pick_device  # Compiled sweeps need no torch.

        return "cpu" if self.backend == "ray" else pick_device("auto")

    def run(self, jobs: list[Job], runs: Path) -> Any:
        if self.backend == "ray":
            return run_on_ray(jobs, runs, self.workers, self.address)
        return self._run_here(jobs, runs)

    def _run_here(self, jobs: list[Job], runs: Path) -> Iterator[list[Record]]:
        """Jobs for the GPU come first, so that their few workers do not hold back the others."""
        for on_gpu, usual in ((True, _WORKERS_ON_A_GPU), (False, None)):
            if some := [job for job in jobs if job.is_on_gpu == on_gpu]:
                workers = self.workers or usual
                yield from run_locally(spread(some, workers or usable_cores()), runs, workers)


def sweep(
    file: str | PathLike[str] | Mapping[str, Any],
    out: str | PathLike[str],
    backend: str = "local",
    address: str | None = None,
    workers: int | None = None,
    compiled: bool = True,
) -> pd.DataFrame:
    """Run a sweep, or go on with it, and return its table.

    `file` is a TOML file, or a dictionary of what one would hold. In a dictionary, a learner, a
    network, a loss, a hook or a score may be the class or the function itself.
    """
    placement = Placement(backend, address, workers)
    wanted = (
        parse_sweep(file)
        if isinstance(file, Mapping)
        else read_sweep(as_path(file, "sweep's file"))
    )
    return run_sweep(
        wanted, SweepFolder(as_path(out, "folder to write to")), placement, compiled=compiled
    )


def run_sweep(
    sweep: Sweep,
    folder: SweepFolder,
    placement: Placement,
    measure: Measure | None = None,
    compiled: bool = True,
    scores: tuple[str, ...] | None = None,
) -> pd.DataFrame:
    """Cells that failed before are tried again. `scores` is as in `Job`."""
    folder.check_usable()
    parts = Parts.of(sweep)
    if not folder.sweep_file.exists():
        sweep.cells_to_train()  # Refuses before the folder is made.
    with locked(folder.path):
        growth = plan_growth(sweep, folder)
        done = folder.finished() | {record["cell"] for record in growth.reused}
        planned = plan_sweep(growth.cases, done, measure, compiled, placement.device)
        jobs = [replace(job, parts=parts, scores=scores) for job in planned]
        unused = cautions.warn_of_unused(growth.cases)
        if jobs and growth.stored:
            growth.stored.warn()
        if jobs:
            cautions.print_notes(growth.cases)
        if growth.reused:
            folder.append(growth.reused)
        # With raised steps the earlier table stands, until there is a new one to replace it.
        if not (growth.raised or growth.is_part):
            folder.write_sweep(sweep, unused)
        try:
            if jobs:
                _run(jobs, sum(map(len, growth.cases)), folder, placement)
            if growth.raised:
                _check_any_raised(growth.raised, folder)
                folder.write_sweep(sweep, unused)
        finally:
            table = folder.write_tables()
    if growth.is_part:
        table = folder.table(of=sweep)
        cautions.warn_of_part(folder.path)
    if table["error"].notna().all():
        raise InputError(f"every cell failed; the first error: {table['error'].iloc[0]}")
    cautions.warn_of_failures(table)
    cautions.warn_of_engines(sweep, table, compiled)
    return table


def _check_any_raised(raised: set[str], folder: SweepFolder) -> None:
    if not raised & folder.finished():
        raise InputError(
            "no cell could be trained further, so the table is as it was; the first error: "
            + folder.records()[min(raised)]["error"]
        )


def _run(jobs: list[Job], total: int, folder: SweepFolder, placement: Placement) -> None:
    done, failed = total - sum(len(job.cells) for job in jobs), 0
    not_batched: list[str] = []
    inputs = OutsideInputs(folder)
    inputs.expect(cell for job in jobs if not job.compiled for cell in job.cells)
    with (
        progress_bar("Sweeping", total) as update,
        closing(placement.run(jobs, folder.runs)) as outcomes,
    ):
        update(done, "")
        for outcome in outcomes:
            records = list(map(inputs.checked, outcome))
            folder.append(records)
            done += len(records)
            failed += sum("error" in record for record in records)
            not_batched += [record["not_batched"] for record in records if "not_batched" in record]
            update(done, f"{failed} failed" if failed else "")
    cautions.warn_of_not_batched(not_batched)
