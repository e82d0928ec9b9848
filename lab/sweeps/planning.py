"""Choose each cell's engine, and gather the cells that can share a batch."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from emcom.agents.engines.batched import sizing

from ..runs.config import Config
from .cell_runs import Measure
from .compiled_cells import seeds_a_job
from .grid import Cell
from .jobs import Job


def plan_sweep(
    cases: list[list[Cell]],
    done: Collection[str],
    measure: Measure | None,
    compiled: bool,
    device: Callable[[], str] = lambda: "cpu",
) -> list[Job]:
    """Jobs for the cells that are not done.

    The engines draw different random numbers, so a cell's engine follows from its settings and
    its device alone. How many seeds and workers there are only decides how the cells are gathered.
    `device` says what `auto` stands for. The cells are given that, so no worker chooses otherwise.
    """
    jobs: list[Job] = []
    batches: dict[tuple[str, int], list[Cell]] = defaultdict(list)
    for case in cases:
        if not (cells := [cell for cell in case if cell.id not in done]):
            continue
        config = cells[0].config()
        engine = config.engine(_why_not_compile(measure, compiled))
        if engine != "compiled" and config.run.device == "auto":
            place = {"device": device()}
            cells = [replace(cell, settings=cell.settings | place) for cell in cells]
            config = cells[0].config()
        if engine == "batched" and (width := _width(config)):
            batches[config.batch_key(), width] += cells
            continue
        # A cell that goes on from an earlier run does so in PyTorch.
        fresh = [cell for cell in cells if engine == "compiled" and not cell.earlier]
        size = seeds_a_job(config) if fresh else 1
        jobs += [Job(fresh[at : at + size], compiled=True) for at in range(0, len(fresh), size)]
        jobs += [Job([c], measure=measure) for c in cells if engine != "compiled" or c.earlier]
    batched = [
        job
        for (_, width), cells in batches.items()
        for job in _pieces(Job(cells, measure=measure, batched=True), -(-len(cells) // width))
    ]
    return batched + jobs


def _width(config: Config) -> int:
    """The most seeds in a batch, or 0 for pairs so large that `auto` trains them one by one."""
    width = sizing.best_width(config.game, config.learner, on_gpu=config.run.device == "cuda")
    return width if width >= sizing.FEWEST_SEEDS or config.run.engine == "batched" else 0


def spread(jobs: list[Job], workers: int, a_machine: int | None = None) -> list[Job]:
    """Split batches until each worker has one. A GPU is better used by one wide batch.

    `a_machine` is the most workers on one machine, if there are several machines.
    """
    total, spread_out = sum(len(job.cells) for job in jobs), []
    for job in jobs:
        count, cells = 1, len(job.cells)
        if job.batched and not job.is_on_gpu:
            count = max(1, min(workers * cells // total, cells))
        spread_out += _pieces(job, count)
    sharers = min(a_machine or workers, len(spread_out))
    return [replace(job, sharers=sharers) for job in spread_out]


def _pieces(job: Job, count: int) -> list[Job]:
    """Of even sizes."""
    size = len(job.cells)
    ends = [(size * n // count, size * (n + 1) // count) for n in range(count)]
    return [replace(job, cells=job.cells[start:end]) for start, end in ends]


def _why_not_compile(measure: Measure | None, compiled: bool) -> str | None:
    """What rules the compiled engine out for a whole sweep."""
    if measure:
        return "this study measures run folders, and the compiled engine leaves them packed"
    return None if compiled else "compiling is turned off for this sweep"
