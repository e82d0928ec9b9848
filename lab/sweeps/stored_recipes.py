"""A sweep that has begun goes on with the recipe that it began with, and says so.

Today's may be another, since presets improve and since a grid can gain a harder game. One table
must not mix the two.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

from emcom.metrics.errors import InputError

from ..runs.config import resolve_stored
from ..runs.config.recipe import CHOOSERS, Recipe
from ..runs.folder.run_folder import RunFolder
from ..storage.migration import settings_of_unrecorded_cell
from .folder import SweepFolder
from .grid import Cell
from .records import Record

Values = dict[str, Any]


@dataclass(frozen=True)
class _Begun:
    """A point of the grid that has been trained."""

    given: Values
    trained_with: Values
    recipe: Values
    """The learner, and those of its settings that the sweep did not give."""

    def is_kin_of(self, cell: Cell) -> bool:
        """Whether the cell asks for the game, the preset, the learner and the networks of this."""
        usual = {"preset": "fast", "learner": cell.recipe.learner if cell.recipe else None}
        for name in CHOOSERS:
            if name in cell.settings:
                if cell.settings[name] != self.trained_with.get(name):
                    return False
            elif name in self.given and self.given[name] != usual.get(name):
                return False
        return True


class StoredRecipes:
    def __init__(self, folder: SweepFolder, examples: list[tuple[Cell, Record]]) -> None:
        """`examples` has one cell of each point of the grid that has been begun."""
        self._path = folder.path
        self._begun: dict[str, _Begun] = {}
        self._kept: dict[str, str] = {}
        self._has_lost_some = False
        for cell, record in examples:
            stored = _trained_with(cell, record, folder)
            self._has_lost_some |= stored is None
            if stored and (begun := _read(cell, stored)):
                self._begun[cell.point] = begun

    def has_begun(self, cell: Cell) -> bool:
        return cell.point in self._begun

    def applied(self, case: list[Cell]) -> list[Cell]:
        """The cells of one point, with the stored recipe in place of today's where there is one."""
        cell = case[0]
        kin = [self._begun[cell.point]] if self.has_begun(cell) else self._kin(cell)
        if not kin:
            return case
        stored = {name: value for begun in kin for name, value in begun.recipe.items()}
        today = cell.recipe.values if cell.recipe else {}
        recipe = Recipe(stored["learner"], today | stored)
        if cell.recipe:
            self._note_changes(cell, replace(cell, recipe=recipe))
        return [replace(each, recipe=recipe) for each in case]

    def warn(self) -> None:
        if self._kept:
            warnings.warn(
                f"{self._path} goes on with the recipe that it began with: "
                f"{', '.join(self._kept.values())}. For the recipe that this grid would get today, "
                "choose a new --out",
                stacklevel=2,
            )
        if self._has_lost_some:
            warnings.warn(
                f"some finished cells of {self._path} have lost their run folders, so new cells "
                "may be trained with another recipe than they were; to be sure, choose a new --out",
                stacklevel=2,
            )

    def _kin(self, cell: Cell) -> list[_Begun]:
        kin = [begun for begun in self._begun.values() if begun.is_kin_of(cell)]
        firsts: Values = {}
        for name, value in (item for begun in kin for item in begun.recipe.items()):
            if firsts.setdefault(name, value) != value and name not in cell.settings:
                raise InputError(
                    f"the finished cells of {self._path} differ in more than their axes, as in "
                    f"{name} ({firsts[name]} and {value}), so no one recipe serves a new point of "
                    "the grid; choose a new --out"
                )
        return kin

    def _note_changes(self, fresh: Cell, kept: Cell) -> None:
        try:
            config = kept.config()
        except InputError as error:
            raise InputError(
                f"{self._path} goes on with the recipe that it began with, which a new point of "
                f"the grid cannot take ({error}); choose a new --out"
            ) from None
        then, now = config.values(), fresh.config().values()
        for name in (name for name in then if name in now and then[name] != now[name]):
            if then[name] != "" and name not in (*config.idle, "max_memory_gb"):
                self._kept.setdefault(name, f"{name} {then[name]} (now {now[name]})")


def _trained_with(cell: Cell, record: Record, folder: SweepFolder) -> Values | None:
    if "settings" in record:
        return record["settings"]
    if "run" not in record["results"]:
        return settings_of_unrecorded_cell(cell.settings)
    run = RunFolder(folder.path / record["results"]["run"])
    return run.settings() if run.config_file.exists() else None


def _read(cell: Cell, stored: Values) -> _Begun | None:
    try:
        config = resolve_stored(stored)
    except InputError:  # Its data or its parts are gone, so no new cell can be like it.
        return None
    values = config.values()
    names = set(config.flags["learner"].values()) - cell.settings.keys()
    if "observation" in cell.settings:  # That brings its own encoder, whatever the recipe.
        names.discard("encoder")
    recipe = {name: value for name, value in values.items() if name in (*names, "learner")}
    return _Begun(cell.settings, values, recipe)
