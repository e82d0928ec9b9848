"""Choose each cell's engine, and gather the cells that can share a batch."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from emcom.agents.engines.batched import sizing

from ..runs.config import Config, resolve
from .cell_runs import Measure
from .grid import Cell
from .tasks import Task, plan, why_not_compile


def plan_sweep(
    cases: list[list[Cell]], done: Collection[str], measure: Measure | None, compiled: bool
) -> list[Task]:
    """Tasks for the cells that are not done. Those count too in the choice of an engine."""
    if all(cell.id in done for case in cases for cell in case):
        return []
    alike: dict[str, list[tuple[Config, list[Cell]]]] = defaultdict(list)
    apart = []
    for case in cases:
        config = resolve(case[0].values)
        is_compiled = config.run.engine == "compiled"
        if not is_compiled and config.engine(why_not_compile(measure, compiled)) == "batched":
            alike[config.batch_key()].append((config, case))
        else:
            apart.append(case)
    tasks = []
    for group in alike.values():
        config, cells = group[0][0], [cell for _, case in group for cell in case]
        if width := _width(config, len(cells)):
            left = Task(
                [cell for cell in cells if cell.id not in done], False, measure, batched=True
            )
            tasks += _pieces(left, -(-len(left.cells) // width))
        else:
            apart += [case for _, case in group]
    for case in apart:
        tasks += plan([cell for cell in case if cell.id not in done], measure, compiled)
    return tasks


def spread(tasks: list[Task], workers: int, a_machine: int | None = None) -> list[Task]:
    """Split batches until each worker has one. A GPU is better used by one wide batch.

    `a_machine` is the most workers on one machine, if there are several machines.
    """
    total, spread_out = sum(len(task.cells) for task in tasks), []
    for task in tasks:
        splits = task.batched and task.cells[0].settings.get("device") != "cuda"
        spread_out += _pieces(task, max(1, workers * len(task.cells) // total) if splits else 1)
    sharers = min(a_machine or workers, len(spread_out))
    return [replace(task, sharers=sharers) for task in spread_out]


def _width(config: Any, cells: int) -> int:
    """The seeds in a batch, or 0 where `auto` does better to train them one by one."""
    on_gpu = config.run.device == "cuda"
    width = sizing.best_width(config.game, config.learner, on_gpu)
    pays = min(width, cells) >= sizing.FEWEST_SEEDS
    return width if pays or config.run.engine == "batched" else 0


def _pieces(task: Task, count: int) -> list[Task]:
    """Of even sizes."""
    size, count = len(task.cells), min(count, len(task.cells))
    ends = [(size * n // count, size * (n + 1) // count) for n in range(count)]
    return [replace(task, cells=task.cells[start:end]) for start, end in ends]
