"""Choose one recipe, which is a learner and its preset's values, for a run or for several."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from emcom.agents.plugins.registry import LEARNERS, learner_settings, preset_of
from emcom.agents.settings.game_kinds import hardest, kind_of
from emcom.agents.settings.part_names import NETWORK_SETTINGS
from emcom.agents.settings.presets import default_learner, has_preset
from emcom.envs.rounds import ROLES
from emcom.metrics.errors import InputError

from .parts import flag_names
from .request import Request
from .run_settings import LEARNS

CHOOSERS = ("env", "preset", "learner", *NETWORK_SETTINGS)
"""The settings that may bring another recipe with them, even along an axis of a sweep."""
OF_NO_EFFECT = ("seed", "device", "engine", "max_memory_gb")
"""Runs that differ only in these are of one condition."""
AT_THE_END = {"patience": 0, "select_on": "last"}
"""Populations, resets and generations need these, or an earlier checkpoint would undo them."""
TAKES_ALL_STEPS = (
    "With a population, speeds, resets or generations, every run takes all its steps and tests its "
    "last checkpoint: patience is 0, and select_on is last."
)
_STAND_INS, _FOR_TEAMS = ("gumbel", "ratio-pg", "reinforce"), ["team-ppo", "dial"]


@dataclass(frozen=True)
class Recipe:
    learner: str
    values: dict[str, Any]
    """By flag. A run passes over those that it has no setting for."""
    notes: tuple[str, ...] = ()


def shared_recipes(points: Sequence[dict[str, Any]]) -> list[Recipe]:
    """A recipe for each point of a grid. Points that agree in the `CHOOSERS` get the same one."""
    requests = list(map(Request, points))
    families: dict[str, list[Request]] = defaultdict(list)
    for request in requests:
        families[family_of(request.values)].append(request)
    to_the_end = any(request.society.is_active for request in requests)
    recipes = {family: choose_recipe(members, to_the_end) for family, members in families.items()}
    return [recipes[family_of(point)] for point in points]


def family_of(given: dict[str, Any]) -> str:
    return json.dumps([({"preset": "fast"} | given).get(name) or None for name in CHOOSERS])


def choose_recipe(requests: Sequence[Request], to_the_end: bool = False) -> Recipe:
    """The recipe of the hardest game among requests that agree in the `CHOOSERS`."""
    lead = requests[0]
    notes: tuple[str, ...]
    learner, notes = (lead.first.learner, ()) if lead.first.learner else _choose_learner(requests)
    games = [request.game_for_preset for request in requests]
    values = preset_of(learner_settings(learner), lead.first.preset, games, lead.networks)
    if any(kind_of(game) != kind_of(games[0]) for game in games[1:]):
        notes += (f"Every cell has the recipe of the hardest game, with the learner {learner}.",)
    if to_the_end:
        values, notes = values | AT_THE_END, (*notes, TAKES_ALL_STEPS)
    flags = flag_names(lead.sections(learner))["learner"]
    return Recipe(learner, {flags.get(name, name): value for name, value in values.items()}, notes)


def _choose_learner(requests: Sequence[Request]) -> tuple[str, tuple[str, ...]]:
    """The preset's learner, or with a note the first other one that can do what is asked."""
    preset = requests[0].first.preset
    usual = default_learner(preset, hardest([kind_of(each.game_for_preset) for each in requests]))
    order = _FOR_TEAMS
    if not requests[0].has_turns:
        order = [name for name in dict.fromkeys([usual, *_STAND_INS]) if has_preset(name, preset)]
    wanted = [_lacking(request, order) for request in requests]
    lacking = {name: sorted({what for each in wanted for what in each[name]}) for name in order}
    if not lacking[usual]:
        return usual, ()
    if able := [name for name in order if not lacking[name]]:
        needs = " and ".join(lacking[usual])
        return able[0], (f"The learner is {able[0]}, since {usual} does not take {needs}.",)
    if all([] in each.values() for each in wanted):  # Each cell alone has a learner.
        raise InputError(
            "no one learner serves all the cells: "
            + "; ".join(f"{name} does not take {what[0]}" for name, what in lacking.items())
            + "; name the learner in each value of that axis"
        )
    return usual, ()  # Resolving the run names the setting that it lacks.


def _lacking(request: Request, learners: list[str]) -> dict[str, list[str]]:
    """For each learner, what the request asks for that only others of them can do."""
    fields = {name: LEARNERS[name].settings.model_fields.keys() for name in learners}
    asked = request.beside_the_game & set().union(*fields.values())
    lacking = {name: sorted(asked - fields[name]) for name in learners}
    learning = [role for role in ROLES if request.values.get(role, LEARNS) == LEARNS]
    for name in learners:
        if LEARNERS[name].settings.why_not_for(request.game, learning):
            lacking[name].append(f"the medium {request.game.medium}")
    if request.first.listener != LEARNS and "gumbel" in lacking:
        lacking["gumbel"].append("a fixed listener")
    return lacking
