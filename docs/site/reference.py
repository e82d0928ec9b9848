"""The reference's pages, made from the code: commands, settings, and the packages' names."""

import html
import json
from collections import defaultdict
from importlib import import_module
from typing import Literal, get_args, get_origin

from emcom.agents import LEARNERS
from emcom.agents.plugins.brevity import Impatient, Lazy
from emcom.agents.settings.society import SocietySettings
from emcom.envs import GAMES, make_game
from emcom.lab.cli import COMMANDS, command_parser
from emcom.lab.runs.config import RunSettings
from emcom.lab.runs.config.parts import setting_names

PACKAGES = ["lab", "agents", "envs", "metrics"]


def pages():
    found = {"reference/commands.md": _commands(), "reference/settings.md": _settings()}
    return found | {f"reference/{name}.md": _package(f"emcom.{name}") for name in PACKAGES}


def _commands():
    parts = ["# Commands", "`emcom train` takes every [setting](settings.md) as a flag too."]
    for name in COMMANDS:
        parts += [f"## emcom {name}", f"```text\n{command_parser(name).format_help()}```"]
    return "\n\n".join(parts)


def _package(name):
    package = import_module(name)
    names = sorted(package.__all__, key=str.casefold)
    return "\n\n".join([f"# {name}", package.__doc__, *(f"::: {name}.{each}" for each in names)])


def _settings():
    parts = [
        "# Settings",
        "Each is a keyword of `train`, a key of a config file, an axis of a sweep and, with dashes "
        "for its underscores, a flag. `emcom train --env ID --settings` prints the values that a "
        "run would get.",
        "## Every run",
        _defaults(RunSettings),
        "## Populations, resets and generations",
        _defaults(SocietySettings),
        *_games(),
        *_learners(),
        "## The losses lazy and impatient",
        _defaults(Lazy.Settings, Impatient.Settings),
    ]
    return "\n\n".join(parts)


def _defaults(*classes):
    rows = (_row(settings, name) for settings in classes for name in setting_names(settings))
    return _table("Default", rows)


def _games():
    """A table for each class of rules, over the newest version of each id."""
    newest = {game_id.rpartition("-v")[0]: game_id for game_id in sorted(GAMES)}
    families = defaultdict(list)
    for game_id in filter(lambda game_id: game_id in newest.values(), GAMES):
        families[GAMES[game_id].rules].append(game_id)
    for rules, ids in families.items():
        games = list(map(make_game, ids))
        yield f"## {ids[-1]}" + " and its kin" * (len(ids) > 1)
        if len(ids) > 1:
            yield f"These are {', '.join(ids)}. Defaults that differ are given in that order."
        names = setting_names(rules)
        yield _table("Default", (_row(rules, n, [getattr(g, n) for g in games]) for n in names))


def _learners():
    """A setting stands once, under all the learners that have it."""
    owners, groups = defaultdict(list), defaultdict(list)
    for learner, spec in LEARNERS.items():
        for name in setting_names(spec.settings):
            owners[_row(spec.settings, name)].append(learner)
    for row, having in owners.items():
        groups[tuple(having)].append(row)
    for having in sorted(groups, key=len, reverse=True):
        yield f"## {'Every learner' if len(having) == len(LEARNERS) else ', '.join(having)}"
        yield _table("Unless the [preset](../learners.md) sets it", groups[having])


def _table(heading, rows):
    return "\n".join([f"| Setting | {heading} | Meaning |", "|---|---|---|", *rows])


def _row(settings, name, values=None):
    field = settings.model_fields[name]
    values = values or [None if field.is_required() else field.default]
    shown = [value if isinstance(value, str) else json.dumps(value) for value in values]
    shown = shown if len(set(shown)) > 1 else shown[:1]
    defaults = ", ".join(f"`{each}`" for each in shown if each not in ("", "null", "[]"))
    text = html.escape(" ".join((field.description or "").split()), quote=False)
    options = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    if not all(str(option) in text for option in options):
        text += f" One of {', '.join(f'`{option}`' for option in options)}."
    return f"| `{name}` | {defaults} | {text.replace('|', '&#124;')} |"
