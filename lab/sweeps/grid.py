"""What a sweep is to train."""

import hashlib
import json
import math
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from emcom.metrics.errors import InputError

from ..runs.config import RunSettings, resolve
from ..runs.config_files import normalized_keys, read_toml
from ..storage.formats import SWEEP_FORMAT, check_format

MAX_CELLS, MAX_CASES = 100_000, 5_000
# These say where a cell runs, not what it is.
_PLACEMENT = ("device",)


@dataclass(frozen=True)
class Cell:
    """One run: a point of the grid, and a seed."""

    settings: dict[str, Any]

    @property
    def id(self) -> str:
        """It comes from the settings alone, so that a grid can grow and keep its finished cells."""
        essence = {key: value for key, value in self.settings.items() if key not in _PLACEMENT}
        return hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Sweep:
    """`settings` hold everywhere. An axis's value may be a table of settings that vary together."""

    settings: dict[str, Any]
    grid: dict[str, list[Any]] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=lambda: [0])

    @property
    def cases(self) -> list[dict[str, Any]]:
        """The varied settings at each point of the grid."""
        axes = [
            [normalized_keys(value) if isinstance(value, dict) else {name: value} for value in axis]
            for name, axis in self.grid.items()
        ]
        return [{k: v for part in point for k, v in part.items()} for point in product(*axes)]

    @property
    def varied(self) -> list[str]:
        return list(dict.fromkeys(name for case in self.cases for name in case))

    def cells(self) -> list[list[Cell]]:
        """For each case, a cell a seed."""
        return [
            [Cell(self.settings | case | {"seed": seed}) for seed in self.seeds]
            for case in self.cases
        ]

    def check(self, with_data: bool = False) -> None:
        """Refuse now whatever can be known to be wrong without training.

        `with_data` also refuses a game whose data on this machine cannot deal the test rounds.
        """
        for name, axis in (self.grid | {"seeds": self.seeds}).items():
            if not isinstance(axis, list) or not axis:
                raise InputError(f"the axis {name} must be a list of at least one value")
            if name in self.settings:
                raise InputError(f"{name} is both fixed and an axis of the grid; keep one")
            if len({json.dumps(value, default=str) for value in axis}) < len(axis):
                raise InputError(f"the axis {name} lists a value twice; remove one")
        cases = math.prod(map(len, self.grid.values()))
        check_size(cases, len(self.seeds))
        for seed in self.seeds:
            RunSettings(env="", seed=seed)
        games = [resolve(self.settings | case).game for case in self.cases]
        if with_data:
            for game in games:
                game.check_split("test")


def read_sweep(path: Path) -> Sweep:
    values = normalized_keys(read_toml(path))
    check_format(values.pop("format", SWEEP_FORMAT), SWEEP_FORMAT, path)
    grid = values.pop("grid", {})
    if not isinstance(grid, dict):
        raise InputError(f"{path}: grid must be a table; write [grid] above its axes")
    grid = normalized_keys(grid)
    # In TOML a key that follows [grid] belongs to it, which is easy to overlook.
    counts = [part.pop("seeds") for part in (values, grid) if "seeds" in part]
    lists = [grid.pop("seed")] if "seed" in grid else []
    lists += [[values.pop("seed")]] if "seed" in values else []
    if len(counts + lists) > 1:
        raise InputError(f"{path} gives its seeds twice; keep only `seeds`")
    (seeds,) = counts + lists or [1]
    try:
        if type(seeds) is int:
            check_size(1, seeds)
            seeds = list(range(seeds))
        if not isinstance(seeds, list) or not seeds:
            raise InputError("seeds must be a count such as 10, without quotes, or a list of seeds")
        sweep = Sweep(values, grid, seeds)
        sweep.check()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return sweep


def check_size(cases: int, seeds: int) -> None:
    if cases > MAX_CASES or cases * seeds > MAX_CELLS:
        raise InputError(
            f"the grid has {cases:,} points by {seeds:,} seeds, past the limit of {MAX_CASES:,} "
            f"points and {MAX_CELLS:,} cells; split the sweep"
        )
