"""A user's parts in a run's settings: load them, and give their own settings a place."""

from functools import cache
from typing import Any

from pydantic import create_model

from emcom.agents.settings.part_names import (
    MissingPart,
    is_outside,
    load_part,
    name_of,
    names_of,
    part_title,
)
from emcom.envs.settings import Settings
from emcom.metrics.errors import InputError

_NETWORKS = ("network", "speaker_network", "listener_network")
_SEVERAL = ("losses", "hooks", "scores")


def load_parts(values: dict[str, Any], may_be_missing: bool) -> tuple[list[Any], bool]:
    """The parts that `values` name, and whether all were found.

    A stored run may lack some: each is asked for only when it is needed, and to open or evaluate
    a run needs no loss or hook.
    """
    named = [(key, name_of(values[key])) for key in _NETWORKS if key in values]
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
    seats = [getattr(part, role, None) for part in parts for role in ("speaker", "listener")]
    owners: list[Any] = [part for part in (*parts, *seats) if hasattr(part, "Settings")]
    taken = set(settings.model_fields)
    bases = {owner.Settings: part_title(name_of(owner)) for owner in owners}
    for own, title in bases.items():
        if not (isinstance(own, type) and issubclass(own, Settings)):
            raise InputError(f"{title}.Settings must be a subclass of emcom.envs.settings.Settings")
        if shared := sorted(taken & set(own.model_fields)):
            raise InputError(f"{title} has a setting {shared[0]}, as another part has; rename it")
        taken |= set(own.model_fields)
    return _merged(settings, *bases) if bases else settings


def flag_names(sections: dict[str, type[Settings]]) -> dict[str, dict[str, str]]:
    """For each section, the flag of each field.

    Where a user's class has a field with the name of one of emcom's, it keeps the name, so that
    a new setting breaks nobody's game or learner. emcom's gets its section's name as a prefix.
    """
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


def is_a_users(settings: type[Settings], name: str) -> bool:
    declarers = [c for c in settings.__mro__ if name in vars(c).get("__annotations__", {})]
    return bool(declarers) and is_outside(declarers[-1])


@cache
def _merged(*bases: type[Settings]) -> type[Settings]:
    return create_model(bases[0].__name__, __base__=bases, __module__=__name__)
