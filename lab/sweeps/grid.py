"""What a sweep is to train."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from emcom.envs.parts import name_of
from emcom.metrics.errors import InputError
from emcom.metrics.io.formats import check_format

from ..runs.config import Config, RunSettings, resolve
from ..runs.config.files import normalized_keys, read_toml
from ..runs.config.recipe import AT_THE_END, Recipe, shared_recipes
from ..storage.formats import SWEEP_FORMAT

MAX_CELLS, MAX_CASES, MAX_LISTED = 100_000, 5_000, 1_000_000
# These say where a cell runs, not what it is.
_PLACEMENT = ("device",)


@dataclass(frozen=True)
class Cell:
    """One run: a point of the grid, and a seed."""

    settings: dict[str, Any]
    recipe: Recipe | None = None
    """The one that its sweep chose. A cell needs it only to be trained."""
    earlier: str | None = None
    """The name of a run folder with fewer steps, to train on from."""

    def config(self) -> Config:
        assert self.recipe is not None
        return resolve(self.settings, recipe=self.recipe)

    @cached_property
    def id(self) -> str:
        """It comes from the settings alone, so that a grid can grow and keep its finished cells."""
        return self._hash_without(*_PLACEMENT)

    @property
    def point(self) -> str:
        """The same for cells that differ only in their seeds and their steps."""
        return self._hash_without(*_PLACEMENT, "seed", "steps")

    def _hash_without(self, *names: str) -> str:
        essence = {key: value for key, value in self.settings.items() if key not in names}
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
        axes = self._axes().values()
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

    def cells_to_train(self) -> list[list[Cell]]:
        """The same, each with today's recipe for the whole grid. It refuses where there is none."""
        recipes = shared_recipes([self.settings | case for case in self.cases])
        pairs = zip(self.cells(), recipes, strict=True)
        cases = [[replace(cell, recipe=recipe) for cell in case] for case, recipe in pairs]
        self.check_together(cases, "drop it, or give it that value")
        return cases

    def check(self, with_data: bool = False) -> None:
        """Refuse now whatever can be known to be wrong without training.

        `with_data` also refuses a game whose data on this machine cannot deal the test rounds.
        """
        for name, axis in (self.grid | {"seeds": self.seeds}).items():
            if not isinstance(axis, list) or not axis:
                raise InputError(f"the axis {name} must be a list of at least one value")
            if name in self.settings:
                raise InputError(f"{name} is both fixed and an axis of the grid; keep one")
            _check_distinct(name, axis)
        check_size(math.prod(map(len, self.grid.values())), len(self.seeds))
        self._check_overlap()
        for seed in self.seeds:
            RunSettings(env="", seed=seed)
        used = []
        for case in self.cases:
            config = resolve(self.settings | case)
            config.engine()
            if with_data:
                config.game.check_split("test")
            used.append(
                case | {k: v for k, v in config.values().items() if k not in config.overruled}
            )
        self._check_distinct_as_read(used)

    def _check_distinct_as_read(self, used: list[dict[str, Any]]) -> None:
        """Two values of an axis, such as 8 and "8", may be read alike at every point."""
        points = np.arange(len(used)).reshape([len(axis) for axis in self.grid.values()])
        for place, (name, axis) in enumerate(self.grid.items()):
            if not any(isinstance(value, dict) for value in axis):
                by_value = np.moveaxis(points, place, 0).reshape(len(axis), -1)
                _check_distinct(name, [[used[at][name] for at in row] for row in by_value])

    def check_together(self, cases: list[list[Cell]], remedy: str) -> None:
        """Refuse cells that their recipe does not serve, or that would stop by different rules."""
        configs = [case[0].config() for case in cases]
        for config in configs:
            config.engine()
        if not any(config.society.is_active for config in configs):
            return
        for name, needed in AT_THE_END.items():
            others = {getattr(config.learner, name) for config in configs} - {needed}
            if others and name not in self.varied:
                raise InputError(
                    f"cells with a population, speeds, resets or generations need {name} {needed}, "
                    f"and the others would have {others.pop()}, so they would differ in more than "
                    f"the axes; {remedy}"
                )

    def _axes(self) -> dict[str, list[dict[str, Any]]]:
        """Each axis's values, as the settings that they stand for."""
        return {
            name: [normalized_keys(v) if isinstance(v, dict) else {name: v} for v in axis]
            for name, axis in self.grid.items()
        }

    def _check_overlap(self) -> None:
        """Or else the table would show values that were not used."""
        owners = {"seed": "seeds"}
        for axis, values in self._axes().items():
            for name in {name: None for value in values for name in value}:
                if owners.setdefault(name, axis) != axis:
                    raise InputError(
                        f"the axes {owners[name]} and {axis} both set {name}, so one would "
                        "override the other; set it in one of them"
                    )
        devices: dict[str, Any] = {}
        for cell in (Cell(self.settings | case) for case in self.cases):
            device = cell.settings.get("device")
            if devices.setdefault(cell.id, device) != device:
                raise InputError(
                    "two points of the grid differ only in device, which says where a cell runs, "
                    "not what it is; make a sweep for each device"
                )


def read_sweep(path: Path) -> Sweep:
    values = read_toml(path)
    check_format(values.pop("format", SWEEP_FORMAT), SWEEP_FORMAT, path)
    try:
        return parse_sweep(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_sweep(values: Mapping[str, Any]) -> Sweep:
    """A checked sweep, from what a sweep file holds or from the same in Python."""
    values = normalized_keys(_plain(values))
    grid = values.pop("grid", {})
    if not isinstance(grid, dict):
        raise InputError("grid must be a table; write [grid] above its axes")
    grid = normalized_keys(grid)
    # In TOML a key that follows [grid] belongs to it, which is easy to overlook.
    counts = [part.pop("seeds") for part in (values, grid) if "seeds" in part]
    lists = [grid.pop("seed")] if "seed" in grid else []
    lists += [[values.pop("seed")]] if "seed" in values else []
    if len(counts + lists) > 1:
        raise InputError("the sweep gives its seeds twice; keep only `seeds`")
    (seeds,) = counts + lists or [1]
    if type(seeds) is int:
        check_size(1, seeds)
        seeds = list(range(seeds))
    if not isinstance(seeds, list) or not seeds:
        raise InputError("seeds must be a count such as 10, without quotes, or a list of seeds")
    sweep = Sweep(values, grid, seeds)
    sweep.check()
    return sweep


def check_size(cases: int, seeds: int) -> None:
    if cases > MAX_CASES or cases * seeds > MAX_CELLS:
        raise InputError(
            f"the grid has {cases:,} points by {seeds:,} seeds, past the limit of {MAX_CASES:,} "
            f"points and {MAX_CELLS:,} cells; split the sweep"
        )


def _check_distinct(axis: str, values: list[Any]) -> None:
    """8, 8.0 and [8] are one value."""
    alone = (v[0] if isinstance(v, list) and len(v) == 1 else v for v in values)
    spelled = (json.dumps(value, default=str, sort_keys=True) for value in alone)
    if len({repr(json.loads(text, parse_int=float)) for text in spelled}) < len(values):
        raise InputError(f"the axis {axis} lists a value twice; remove one")


def _plain(value: Any, name: str = "") -> Any:
    """As JSON holds it, since a cell's id and the sweep's folder need that."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    ):
        if len(value) > MAX_LISTED:
            raise InputError(f"{name} has {len(value):,} values, past the limit of {MAX_LISTED:,}")
        return [_plain(item, name) for item in value]
    if isinstance(value, PathLike):
        return str(Path(value))
    plain = value.item() if isinstance(value, np.generic) else name_of(value)
    if plain is None or isinstance(plain, str | int | float):
        return plain
    raise InputError(
        f"{name} cannot be a {type(value).__name__} in a sweep; give text, numbers, lists, classes "
        "or functions, and data as the path of a file"
    )
