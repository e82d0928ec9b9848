"""The reference's pages, made from the code: commands, settings, and the packages' names."""

import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain
from typing import Any, Literal, get_args, get_origin

from emcom.agents import LEARNERS
from emcom.agents.plugins.brevity import Impatient, Lazy
from emcom.agents.settings.society import SocietySettings
from emcom.envs import GAMES, make_game
from emcom.envs.teams.outside import OutsideGame
from emcom.lab.cli import COMMANDS, command_parser
from emcom.lab.runs.config import RunSettings, resolve
from emcom.lab.runs.config.parts import setting_names

PACKAGES = ["lab", "agents", "envs", "metrics"]
CONSTANTS = {
    "EPISODES_FILE": "The name of the log within a run's folder.",
    "MIS_CAUTIONS": "The sentences that are printed beside MIS, on how to read it.",
    "Share": "The type of a setting that is a number from 0 to 1.",
    "GAMES": "Every registered game, by its id.",
    "LEARNERS": "The built-in learners, by the names that the setting `learner` takes.",
    "NETWORKS": "The built-in networks, by the names that the setting `network` takes.",
}
# Between them, these have each built-in learner.
USUAL_RUNS = {
    "the default game": {"env": "RefGame-v0"},
    "a large game": {"env": "RefGame-v0", "attributes": [10, 10], "vocab_size": 20},
    "variable length": {"env": "RefGame-v0", "variable_length": True},
    "ShapeWorld": {"env": "ShapeWorldConcept-v1"},
    "vectors": {"env": "ConceptGame-v1"},
    "photographs": {"env": "BirdsConcept-v1"},
    "a table": {"env": "TableRef-v0"},
    "`sb3-ppo`": {"env": "RefGame-v0", "learner": "sb3-ppo"},
    "Task and Talk": {"env": "TaskTalk-v0"},
    "the switch riddle": {"env": "SwitchRiddle-v0", "learner": "dial"},
    "Guide": {"env": "Guide-v0"},
    "mpe2": {"env": "MpeSpeakerListener-v0"},
}


def pages() -> dict[str, str]:
    found = {"reference/commands.md": _commands(), "reference/settings.md": _settings()}
    return found | {f"reference/{name}.md": _package(f"emcom.{name}") for name in PACKAGES}


def _commands() -> str:
    parts = ["# Commands", "`emcom train` takes every [setting](settings.md) as a flag too."]
    for name in COMMANDS:
        parts += [f"## emcom {name}", f"```text\n{command_parser(name).format_help()}```"]
    return "\n\n".join(parts)


def _package(name: str) -> str:
    package = import_module(name)
    parts = [f"# {name}", package.__doc__, f"```{{py:module}} {name}\n```"]
    for each in sorted(package.__all__, key=str.casefold):
        value = getattr(package, each)
        if inspect.isclass(value) or inspect.isroutine(value):
            entry = f".. auto{'class' if inspect.isclass(value) else 'function'}:: {each}"
        else:
            entry = f".. py:data:: {each}\n\n   {CONSTANTS[each]}"
        parts.append(f"```{{eval-rst}}\n{entry}\n```")
    return "\n\n".join(parts)


def _settings() -> str:
    runs = {label: resolve(given) for label, given in USUAL_RUNS.items()}
    commands = (f"| {label} | `{_flags(given)}` |" for label, given in USUAL_RUNS.items())
    parts = [
        "# Settings",
        "Each flag is also a keyword of `train`, a key of a config file and an axis of a sweep. "
        "There it has underscores for its dashes.",
        "A default is the value that a run gets if you do not give one. The "
        "[preset](../learners.md#the-presets) suits many of them to the game and the learner, so "
        "this page gives them for the runs below. For any other run, add `--settings` to its "
        "command.",
        "\n".join(["| The default for | Is that of `emcom train` with |", "|---|---|", *commands]),
        *_section("Every run", _entries([RunSettings], runs)),
        *_section("Populations, resets and generations", _entries([SocietySettings], runs)),
        *_games(),
        *_section("An environment from a function", _entries([OutsideGame])),
        *_learners(runs),
        *_section("The losses lazy and impatient", _entries([Lazy.Settings, Impatient.Settings])),
    ]
    return "\n\n".join(parts)


def _flags(given: dict[str, Any]) -> str:
    shown = (re.sub(r"[][,]|True", "", f"{_flag(name)} {value}") for name, value in given.items())
    return " ".join(shown).strip()


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _section(title: str, entries: Iterable[str]) -> Iterator[str]:
    yield from (f"## {title}", f"```{{program}} {title}\n```", *entries)


def _entries(classes: list[Any], runs: dict[str, Any] | None = None) -> Iterator[str]:
    for settings in classes:
        for name in setting_names(settings):
            yield _entry(settings, name, _values_in(runs or {}, name))


def _values_in(runs: dict[str, Any], name: str) -> dict[str, Any]:
    """By run, in those that read the setting or, if none does, in those that have it."""
    having = {label: run for label, run in runs.items() if name in run.values()}
    reading = {label: run for label, run in having.items() if name not in run.idle}
    return {label: run.values()[name] for label, run in (reading or having).items()}


def _games() -> Iterator[str]:
    """A section for each class of rules, over the newest version of each id."""
    newest = {game_id.rpartition("-v")[0]: game_id for game_id in sorted(GAMES)}
    families = defaultdict(list)
    for game_id in filter(lambda game_id: game_id in newest.values(), GAMES):
        families[GAMES[game_id].rules].append(game_id)
    for rules, ids in families.items():
        if not setting_names(rules):
            continue
        games = {f"`{game_id}`": make_game(game_id) for game_id in ids}
        entries = (
            _entry(rules, name, {label: getattr(game, name) for label, game in games.items()})
            for name in setting_names(rules)
        )
        if len(ids) > 1:
            entries = chain([f"These are {_listed(list(games))}."], entries)
        yield from _section(ids[-1] + " and its kin" * (len(ids) > 1), entries)


def _learners(runs: dict[str, Any]) -> Iterator[str]:
    """A setting stands once, under all the learners that have it in the same sense."""
    owners, groups = defaultdict(list), defaultdict(list)
    for learner, spec in LEARNERS.items():
        for name in setting_names(spec.settings):
            owners[name, spec.settings.model_fields[name].description].append(learner)
    for (name, _), having in owners.items():
        theirs = {label: run for label, run in runs.items() if run.run.learner in having}
        entry = _entry(LEARNERS[having[0]].settings, name, _values_in(theirs, name))
        groups[tuple(having)].append(entry)
    for having in sorted(groups, key=len, reverse=True):
        title = "Every learner" if len(having) == len(LEARNERS) else ", ".join(having)
        yield from _section(title, groups[having])


def _entry(settings: Any, name: str, values: dict[str, Any]) -> str:
    field = settings.model_fields[name]
    text = re.sub(r"[<*]", r"\\\g<0>", " ".join(field.description.split()))
    options = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    if not all(str(option) in text for option in options):
        text += f" It is one of {', '.join(f'`{option}`' for option in options)}."
    default = "" if field.is_required() else _default(values or {"": field.default})
    return f"```{{option}} {_flag(name)}\n`{name}`: {text}\n\n{default}\n```"


def _default(values: dict[str, Any]) -> str:
    labels = defaultdict(list)
    for label, value in values.items():
        shown = value if isinstance(value, str) else json.dumps(value)
        labels["none" if shown in ("", "null", "[]") else f"`{shown}`"].append(label)
    if len(labels) == 1:
        return "" if "none" in labels else f"The default is {next(iter(labels))}."
    each = (f"{shown} for {_listed(having)}" for shown, having in labels.items())
    return f"The default is {'; '.join(each)}."


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
