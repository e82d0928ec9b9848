"""Warn of what could mislead in a sweep's table."""

import sys
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from ..runs.tasks.advice import why_no_unseen_names
from .grid import Cell, Sweep


def warn_of_unused(cases: list[list[Cell]]) -> list[str]:
    """Name each setting that some cells do not read, and return those that none does."""
    given: Counter[str] = Counter()
    reasons: dict[str, list[str]] = defaultdict(list)
    for cell, *_ in cases:
        given.update(cell.settings.keys())
        for name, reason in cell.config().unused.items():
            if name in cell.settings:
                reasons[name].append(reason)
    for name, found in reasons.items():
        where = "this sweep"
        if len(found) < given[name]:
            where = f"{len(found):,} of this sweep's {len(cases):,} points"
        warnings.warn(f"{name} has no effect on {where}: {found[0]}", stacklevel=2)
    return [name for name, found in reasons.items() if len(found) == given[name]]


def print_notes(cases: list[list[Cell]]) -> None:
    """Say once what each run would say as it starts, since a worker's words reach nobody."""
    configs = [cell.config() for cell, *_ in cases]
    for note in dict.fromkeys(note for config in configs for note in config.notes):
        print(note, file=sys.stderr)
    for reason in filter(None, dict.fromkeys(map(why_no_unseen_names, configs))):
        warnings.warn(reason, stacklevel=2)


def warn_of_part(out: Path) -> None:
    warnings.warn(
        f"{out} holds more than these cells, and its files go on describing all of them; for "
        "files of these alone, choose a new --out",
        stacklevel=2,
    )


def warn_of_engines(sweep: Sweep, table: pd.DataFrame, compiled: bool) -> None:
    """Unless the grid asks for both engines, or varies the learner, which explains them."""
    counts = table["engine"].value_counts()
    if not compiled and "compiled" in counts:
        warnings.warn(
            f"{counts['compiled']:,} cells were finished by the compiled engine and are kept; "
            "to train them in PyTorch, choose a new --out",
            stacklevel=2,
        )
    elif "engine" not in sweep.varied:
        learners = table["learner"].fillna("") if "learner" in table else [""] * len(table)
        engines = table["engine"].replace("batched", "single")  # The two run the same step.
        if engines.groupby(pd.Series(learners)).nunique().max() > 1:
            warnings.warn(
                f"{counts['compiled']:,} cells were trained by the compiled engine and "
                f"{(engines == 'single').sum():,} in PyTorch, which draws other random numbers; "
                "the column `engine` tells which",
                stacklevel=2,
            )


def warn_of_not_batched(reasons: list[str]) -> None:
    if reasons:
        warnings.warn(
            f"{len(reasons):,} cells were trained one by one, since {reasons[0]}", stacklevel=2
        )


def warn_of_failures(table: pd.DataFrame) -> None:
    errors = table["error"].dropna()
    if len(errors):
        warnings.warn(
            f"{len(errors)} of {len(table)} cells failed, and the table has their errors; "
            f"the first: {errors.iloc[0]}",
            stacklevel=2,
        )
