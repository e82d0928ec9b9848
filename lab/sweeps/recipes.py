"""Presets improve, but one table must not mix two versions of one.

So a sweep goes on with the defaults that its finished cells were trained with, and says so.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

from emcom.metrics.errors import InputError

from ..runs.config.resolving import resolve
from ..runs.folder.run_folder import RunFolder
from .folder import SweepFolder
from .grid import Cell
from .records import Record

Values = dict[str, Any]

_NOT_OF_A_RECIPE = ("seed", "device", "engine", "max_memory_gb")
_PICK_THE_RECIPE = ("env", "learner", "preset")
# The first release noted no settings for a compiled cell. This was its `fast` preset for them.
_FIRST_FAST_PRESET = {
    "learning_rate": 3e-3,
    "baseline": "running",
    "speaker_entropy": 0.15,
    "listener_entropy": 0.15,
}


@dataclass(frozen=True)
class _Change:
    """How the defaults of a finished point of the grid have changed since it was trained."""

    cell: Cell
    then: Values
    """Each setting that the sweep did not give."""
    now: Values
    """Today's value of those that have changed."""
    harmless: tuple[str, ...] = ()
    """Those of `now` that the cell does not read, or that only spell out what was left blank."""


class EarlierDefaults:
    def __init__(self, folder: SweepFolder, examples: list[tuple[Cell, Record]]) -> None:
        """`examples` has one cell of each point of the grid that has been trained."""
        self._folder = folder
        self._changes: dict[str, _Change] = {}
        self._unknown = 0
        for cell, record in examples:
            stored = _trained_with(cell, record, folder)
            self._unknown += stored is None
            if stored and (change := _change(cell, stored)).now:
                self._changes[cell.point] = change

    def applied(self, case: list[Cell]) -> list[Cell]:
        """The cells of one point of the grid, with the defaults that they are to keep."""
        defaults = self._for(case[0]) if self._changes else {}
        return [replace(cell, defaults=defaults) for cell in case] if defaults else case

    def warn(self) -> None:
        changed = {
            name: f"{name} {change.then.get(name)} (now {value})"
            for change in self._changes.values()
            for name, value in change.now.items()
            if name not in change.harmless
        }
        if changed:
            warnings.warn(
                f"the earlier cells of {self._folder.path} were trained with earlier defaults: "
                f"{', '.join(changed.values())}. New cells of the same game, learner and preset "
                "keep those; for today's, choose a new --out",
                stacklevel=2,
            )
        if self._unknown:
            warnings.warn(
                f"some finished cells of {self._folder.path} have lost their run folders, so "
                "new cells may be trained with other defaults than they were; to be sure, choose "
                "a new --out",
                stacklevel=2,
            )

    def _for(self, cell: Cell) -> Values:
        if own := self._changes.get(cell.point):
            return own.then
        defaults: Values = {}
        kin = [change for change in self._changes.values() if _is_kin(change.cell, cell)]
        try:
            for change in kin[:1]:
                if "learner" in change.now:
                    defaults["learner"] = change.then["learner"]
            today = resolve(defaults | cell.settings).values() if kin else {}
            for change in kin:
                # A default that is another here even today depends on this point's settings.
                defaults |= {
                    name: change.then[name]
                    for name, value in change.now.items()
                    if name in change.then and today.get(name) == value
                }
            resolve(defaults | cell.settings)
        except InputError as error:
            raise InputError(
                f"the earlier cells of {self._folder.path} were trained with earlier defaults, "
                f"which a new point of the grid cannot take ({error}); choose a new --out"
            ) from None
        return defaults


def _trained_with(cell: Cell, record: Record, folder: SweepFolder) -> Values | None:
    if "settings" in record:
        return record["settings"]
    if "run" in record["results"]:
        run = RunFolder(folder.path / record["results"]["run"])
        return run.settings() if run.config_file.exists() else None
    if cell.settings.get("preset") == "paper":
        return {"learner": "ratio-pg"}
    holds_out = bool(float(cell.settings.get("holdout", 0)))
    return {"learner": "ratio-pg", "factored_guess": holds_out} | _FIRST_FAST_PRESET


def _change(cell: Cell, stored: Values) -> _Change:
    def not_given(values: Values) -> Values:
        return {k: v for k, v in values.items() if k not in (*cell.settings, *_NOT_OF_A_RECIPE)}

    try:
        then = not_given(resolve(stored | cell.settings, stored=True).values())
        learner = not_given({"learner": resolve(cell.settings).run.learner})
        given = {"learner": stored["learner"]} | cell.settings
        today = not_given(resolve(given).values())
        now = {name: value for name, value in today.items() if then.get(name) != value}
        unused = resolve(now | given).unused
    except InputError:  # Its data or its parts are gone, so no new cell can be like it.
        return _Change(cell, {}, {})
    harmless = tuple(name for name in now if name in unused or then.get(name) == "")
    now |= {name: value for name, value in learner.items() if then[name] != value}
    return _Change(cell, then, now, harmless)


def _is_kin(one: Cell, other: Cell) -> bool:
    def recipe(cell: Cell) -> list[Any]:
        return [({"preset": "fast"} | cell.settings).get(name) for name in _PICK_THE_RECIPE]

    return recipe(one) == recipe(other)
