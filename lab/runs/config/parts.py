"""A user's parts in a run's settings: load them, and give their own settings a place."""

from collections.abc import Callable
from functools import cache
from inspect import get_annotations
from typing import Any

from pydantic import create_model

from emcom.agents.plugins.registry import LEARNERS, learner_class
from emcom.agents.settings.part_names import NETWORK_SETTINGS, load_part
from emcom.envs import Game
from emcom.envs.parts import MissingPart, is_outside, name_of, names_of, part_title
from emcom.envs.rounds import ROLES
from emcom.envs.settings import Settings
from emcom.metrics.errors import InputError

from .run_settings import RunSettings

_SEVERAL = ("losses", "hooks", "scores")


def load_parts(values: dict[str, Any], may_be_missing: bool) -> tuple[list[Any], bool]:
    """The parts that `values` name, and whether all were found.

    A stored run may lack some: each is asked for only when it is needed, and to open or evaluate
    a run needs no loss or hook.
    """
    named = [(key, name_of(values[key])) for key in NETWORK_SETTINGS if key in values]
    named = [(key, name) for key, name in named if isinstance(name, str) and ":" in name]
    named += [(key, name) for key in _SEVERAL for name in names_of(values.get(key, ()))]
    parts = []
    for setting, name in named:
        if not isinstance(name, str):
            raise InputError(
                f"{setting} cannot hold {name!r}: give module:name, or the part itself"
            )
        try:
            parts.append(load_part(name, setting))
        except MissingPart:
            if not may_be_missing:
                raise
    return parts, len(parts) == len(named)


def with_own_settings(settings: Any, parts: list[Any]) -> type[Any]:
    """The learner's settings, with the fields of each part's `Settings` added."""
    owners = [part for part in _with_seats(parts) if hasattr(part, "Settings")]
    taken = set(settings.model_fields)
    bases = {owner.Settings: part_title(name_of(owner)) for owner in owners}
    for own, title in bases.items():
        if not (isinstance(own, type) and issubclass(own, Settings)):
            raise InputError(f"{title}.Settings must be a subclass of emcom.envs.Settings")
        if shared := sorted(taken & set(own.model_fields)):
            raise InputError(f"{title} has a setting {shared[0]}, as another part has; rename it")
        taken |= set(own.model_fields)
    return _merged(settings, *bases) if bases else settings


def read_by_users_parts(run: RunSettings, game: Game, settings: Any) -> Callable[[str], bool]:
    """Whether a user's code may read a setting. It reads all, unless it lists them in `reads`."""
    kind: Any = type(settings)
    ours = {name: value for name, value in settings if not is_a_users(kind, name)}
    parts, found_all = load_parts(ours | {"hooks": run.hooks}, may_be_missing=True)
    parts += [] if run.learner in LEARNERS else [learner_class(run.learner)]
    lists = [
        getattr(part, "reads", None)
        for part in parts
        if is_outside(part if hasattr(part, "__qualname__") else type(part))
    ]
    if not found_all or None in lists:
        return lambda name: True
    own = type(game).model_fields if is_outside(type(game)) else ()
    return {*own, *(name for names in lists for name in names or ())}.__contains__


def by_section(values: dict[str, Any], sections: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The values of each section, by the names of its fields."""
    return {
        section: {name: values[flag] for name, flag in flags.items() if flag in values}
        for section, flags in flag_names(sections).items()
    }


def beside_the_game(
    given: dict[str, Any], settings: type[Settings], rules: type[Settings]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values of `settings` by their fields, and all the others."""
    flags = flag_names({"run": settings, "game": rules})["run"]
    own = {name: given[flag] for name, flag in flags.items() if flag in given}
    return own, {flag: value for flag, value in given.items() if flag not in flags.values()}


def flag_names(sections: dict[str, type[Settings]]) -> dict[str, dict[str, str]]:
    """For each section, the flag of each field.

    Where a user's class has a field with the name of one of emcom's, it keeps the name, so that
    a new setting breaks nobody's game or learner. emcom's gets its section's name as a prefix.
    """
    return _flag_names(*sections.items())


@cache
def _flag_names(*named: tuple[str, type[Settings]]) -> dict[str, dict[str, str]]:
    sections = dict(named)
    fields = {section: setting_names(kind) for section, kind in sections.items()}
    flags = {section: {name: name for name in names} for section, names in fields.items()}
    everyone = [name for names in fields.values() for name in names]
    for name in {name for name in everyone if everyone.count(name) > 1}:
        holders = [section for section in sections if name in fields[section]]
        built_in = [section for section in holders if not is_a_users(sections[section], name)]
        if len(holders) - len(built_in) > 1:
            raise InputError(f"the game and the learner both use the name {name}; rename one")
        for section in built_in:
            flags[section][name] = f"{section}_{name}"
    return flags


def setting_names(settings: type[Settings]) -> list[str]:
    return [name for name, field in settings.model_fields.items() if not field.exclude]


@cache
def is_a_users(settings: type[Settings], name: str) -> bool:
    declarers = [c for c in settings.__mro__ if name in get_annotations(c)]
    return bool(declarers) and is_outside(declarers[-1])


@cache
def _merged(*bases: type[Settings]) -> type[Settings]:
    return create_model(bases[0].__name__, __base__=bases, __module__=__name__)


def _with_seats(parts: list[Any]) -> list[Any]:
    """A `Network` holds a class for each seat."""
    return [
        *parts,
        *(getattr(part, role) for part in parts for role in ROLES if hasattr(part, role)),
    ]
