"""What a sweep keeps of the one that its folder holds already: all of it, or it is refused."""

import json
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from emcom.metrics.errors import InputError

from .folder import SweepFolder
from .grid import Cell, Sweep
from .outside_inputs import OutsideInputs
from .records import Record
from .stored_recipes import StoredRecipes

Case = list[Cell]
"""The cells of one point of the grid."""


@dataclass
class Growth:
    cases: list[Case]
    """The new grid. Its cells know their recipe, and which run to go on from."""
    reused: list[Record] = field(default_factory=list)
    """Finished cells under new ids, as when a default has become a value of an axis."""
    raised: set[str] = field(default_factory=set)
    """The cells that take the place of finished ones with fewer steps."""
    stored: StoredRecipes | None = None
    is_part: bool = False
    """The folder knows each cell, and has more. Its sweep and its tables stay its own."""


def plan_growth(sweep: Sweep, folder: SweepFolder) -> Growth:
    """This writes nothing. It refuses a sweep that has new cells, and lacks finished ones."""
    if not folder.sweep_file.exists():
        return Growth(sweep.cells_to_train())
    records, stored = folder.records(), folder.sweep().cells()
    examples = _examples(stored, records, folder)
    recipes = StoredRecipes(folder, examples)
    growth = Growth(_with_recipes(sweep, recipes, folder.path), stored=recipes)
    done = {cell for cell, record in records.items() if "error" not in record}
    finished = [cells for case in stored if (cells := [c for c in case if c.id in done])]
    wanted, known = _ids(growth.cases), _ids(stored)
    if _ids(finished) <= wanted <= done:
        return growth
    if not wanted <= done:
        OutsideInputs(folder).refuse_changes(record for _, record in examples)

    left_out = [cells for case in finished if (cells := [c for c in case if c.id not in wanted])]
    earlier = {cell: r["earlier"] for cell, r in records.items() if "earlier" in r}
    if left_out:
        new = [case for case in growth.cases if not _ids([case]) & known]
        old = [recipes.applied(case) for case in left_out]
        try:
            successions = _successions(old, new, folder.path)
        except InputError:
            if not wanted <= known | done:
                raise
            successions, growth.is_part = [], True
        for cell, source, is_raised in successions:
            record = records[source.id]
            if is_raised:
                growth.raised.add(cell.id)
                # Generations share out the steps, so with more each is another from its start.
                goes_on = record.get("settings", {}).get("generations", 1) <= 1
                # A compiled cell is quicker to start again.
                goes_on &= record["results"]["engine"] != "compiled"
                run = record["results"].get("run", "") if goes_on else ""
                earlier[cell.id] = Path(run).name or None
            elif cell.id not in done:
                settings = record.get("settings") or source.config().values()
                growth.reused.append(record | {"cell": cell.id, "settings": settings})
    growth.cases = [[replace(c, earlier=earlier.get(c.id)) for c in case] for case in growth.cases]
    return growth


def _with_recipes(sweep: Sweep, recipes: StoredRecipes, out: Path) -> list[Case]:
    """A grid whose points have all been begun goes on, even if today's emcom would refuse it."""
    has_new_points = not all(recipes.has_begun(case[0]) for case in sweep.cells())
    try:
        cases = sweep.cells_to_train()
    except InputError:
        if has_new_points:
            raise
        cases = sweep.cells()
    cases = list(map(recipes.applied, cases))
    if has_new_points:
        sweep.check_together(cases, f"{out} began so, so choose a new --out")
    return cases


def _examples(
    cases: list[Case], records: dict[str, Record], folder: SweepFolder
) -> list[tuple[Cell, Record]]:
    """A cell of each point that has been begun. An unfinished run goes on with its own settings."""
    begun: dict[str, Record] = {
        config.parent.name: {"results": {"run": f"{folder.runs.name}/{config.parent.name}"}}
        for config in folder.runs.glob("*/config.toml")
    }
    begun |= {cell: record for cell, record in records.items() if "error" not in record}
    firsts = (next((cell for cell in case if cell.id in begun), None) for case in cases)
    return [(cell, begun[cell.id]) for cell in firsts if cell]


def _successions(old: list[Case], new: list[Case], out: Path) -> list[tuple[Cell, Cell, bool]]:
    """Each new cell that stands for an old one, that old one, and whether it has more steps."""
    alike: dict[str, dict[int, int]] = defaultdict(dict)
    for number, case in enumerate(new):
        keys, steps = _identity(case[0])
        for key in keys:
            alike[key][number] = steps
    found: dict[str, tuple[Cell, Cell, bool]] = {}
    # Where two old cells lead to one new one, that with more steps comes last, and is kept.
    for (keys, steps), case in sorted(((_identity(c[0]), c) for c in old), key=lambda p: p[0][1]):
        heirs = {n: more for key in keys for n, more in alike[key].items() if more >= steps}
        heirs = {n: more for n, more in heirs.items() if more == steps} or heirs
        for source in case:
            seed = source.settings["seed"]
            cells = [(c, heirs[n]) for n in heirs for c in new[n] if c.settings["seed"] == seed]
            if not cells:
                raise _unrelated(source, out)
            found |= {cell.id: (cell, source, more > steps) for cell, more in cells}
    return list(found.values())


def _identity(cell: Cell) -> tuple[list[str], int]:
    """Two keys, as given and as resolved, of which either tells a recipe; and its steps."""
    if cell.recipe is None:  # Its data or its parts are gone.
        return [], 0
    resolved = cell.config().values()
    recipes = (
        {name: value for name, value in values.items() if name not in ("seed", "device", "steps")}
        for values in (cell.settings, resolved)
    )
    return [json.dumps(recipe, sort_keys=True) for recipe in recipes], resolved["steps"]


def _ids(cases: list[Case]) -> set[str]:
    return {cell.id for case in cases for cell in case}


def _unrelated(cell: Cell, out: Path) -> InputError:
    settings = ", ".join(f"{name} {value}" for name, value in cell.settings.items())
    return InputError(
        f"{out} holds another sweep, whose table would lose finished cells such as ({settings}); "
        "a sweep may gain values, seeds and steps, but for any other change choose a new --out"
    )
