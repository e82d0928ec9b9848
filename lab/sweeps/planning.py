"""Choose each cell's engine, and gather the cells that can share a batch."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from emcom.agents.engines.batched import sizing

from ..runs.config.resolving import resolve
from .cell_runs import Measure
from .grid import Cell
from .jobs import Job, plan, why_not_compile


def plan_sweep(
    cases: list[list[Cell]],
    done: Collection[str],
    measure: Measure | None,
    compiled: bool,
    workers: int,
) -> list[Job]:
    """Jobs for the cells that are not done. Those count too in the choice of an engine."""
    if all(cell.id in done for case in cases for cell in case):
        return []
    configs: dict[str, Any] = {}
    alike: dict[str, list[list[Cell]]] = defaultdict(list)
    apart = []
    for case in cases:
        config = resolve(case[0].values)
        is_compiled = config.run.engine == "compiled"
        if not is_compiled and config.engine(why_not_compile(measure, compiled)) == "batched":
            configs.setdefault(config.batch_key(), config)
            alike[config.batch_key()].append(case)
        else:
            apart.append(case)

    jobs, a_worker = [], sum(len(case) for group in alike.values() for case in group) // workers
    for key, group in alike.items():
        config, cells = configs[key], [cell for case in group for cell in case]
        on_gpu = config.run.device == "cuda"
        width = sizing.best_width(config.game, config.learner, on_gpu)
        # With a core for nearly every cell, it is quicker to give each its own.
        pays = min(width, len(cells), width if on_gpu else a_worker) >= sizing.FEWEST_SEEDS
        if pays or config.run.engine == "batched":
            left = [cell for cell in cells if cell.id not in done]
            jobs += _pieces(Job(left, measure=measure, batched=True), -(-len(left) // width))
        else:
            apart += group
    for case in apart:
        jobs += plan([cell for cell in case if cell.id not in done], measure, compiled)
    return jobs


def spread(jobs: list[Job], workers: int, a_machine: int | None = None) -> list[Job]:
    """Split batches until each worker has one. A GPU is better used by one wide batch.

    `a_machine` is the most workers on one machine, if there are several machines.
    """
    total, spread_out = sum(len(job.cells) for job in jobs), []
    for job in jobs:
        count, cells = 1, len(job.cells)
        if job.batched and job.cells[0].settings.get("device") != "cuda":
            count = max(1, min(workers * cells // total, cells // sizing.FEWEST_SEEDS))
        spread_out += _pieces(job, count)
    sharers = min(a_machine or workers, len(spread_out))
    return [replace(job, sharers=sharers) for job in spread_out]


def _pieces(job: Job, count: int) -> list[Job]:
    """Of even sizes."""
    size = len(job.cells)
    ends = [(size * n // count, size * (n + 1) // count) for n in range(count)]
    return [replace(job, cells=job.cells[start:end]) for start, end in ends]
