"""Choose each cell's engine, and gather the cells that can share a batch."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from emcom.agents.engines.batched import sizing

from ..runs.config import resolve
from .cell_runs import Measure
from .grid import Cell
from .tasks import Task, plan, why_not_compile


def plan_sweep(
    cases: list[list[Cell]],
    done: Collection[str],
    measure: Measure | None,
    compiled: bool,
    workers: int,
) -> list[Task]:
    """Tasks for the cells that are not done. Those count too in the choice of an engine."""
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

    tasks, a_worker = [], sum(len(case) for group in alike.values() for case in group) // workers
    for key, group in alike.items():
        config, cells = configs[key], [cell for case in group for cell in case]
        on_gpu = config.run.device == "cuda"
        width = sizing.best_width(config.game, config.learner, on_gpu)
        # With a core for nearly every cell, it is quicker to give each its own.
        pays = min(width, len(cells), width if on_gpu else a_worker) >= sizing.FEWEST_SEEDS
        if pays or config.run.engine == "batched":
            left = [cell for cell in cells if cell.id not in done]
            tasks += _pieces(Task(left, measure=measure, batched=True), -(-len(left) // width))
        else:
            apart += group
    for case in apart:
        tasks += plan([cell for cell in case if cell.id not in done], measure, compiled)
    return tasks


def spread(tasks: list[Task], workers: int, a_machine: int | None = None) -> list[Task]:
    """Split batches until each worker has one. A GPU is better used by one wide batch.

    `a_machine` is the most workers on one machine, if there are several machines.
    """
    total, spread_out = sum(len(task.cells) for task in tasks), []
    for task in tasks:
        count, cells = 1, len(task.cells)
        if task.batched and task.cells[0].settings.get("device") != "cuda":
            count = max(1, min(workers * cells // total, cells // sizing.FEWEST_SEEDS))
        spread_out += _pieces(task, count)
    sharers = min(a_machine or workers, len(spread_out))
    return [replace(task, sharers=sharers) for task in spread_out]


def _pieces(task: Task, count: int) -> list[Task]:
    """Of even sizes."""
    size = len(task.cells)
    ends = [(size * n // count, size * (n + 1) // count) for n in range(count)]
    return [replace(task, cells=task.cells[start:end]) for start, end in ends]
