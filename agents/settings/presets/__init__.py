"""Look up a preset. The values stand in the TOML files beside this one, a file for each learner.

A file has a table for each preset. Each of its sections is headed by words, and applies to a run of
which all those words are true; `a|b` means either. A later section overrides an earlier one. The
words come from the kind of game and from the networks, and from nothing else.
"""

import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np

from emcom.envs.rounds import ROLES
from emcom.metrics.errors import InputError

from ..game_kinds import GameKind
from ..network_names import NETWORKS

Preset = Literal["fast", "plain", "paper"]


def default_learner(preset: Preset, kind: GameKind) -> str:
    return _values(_read("default-learners")[preset], kind.words)["learner"]


def has_preset(learner: str, preset: Preset) -> bool:
    return preset in _read(learner)


def preset_values(
    preset: Preset, learner: str, kind: GameKind, networks: Mapping[str, Any]
) -> dict[str, Any]:
    """`networks` has `network`, `speaker_network` and `listener_network`, if they are given."""
    if not has_preset(learner, preset):
        raise InputError(f"neither paper uses {learner}, so it has no {preset} preset")
    sections, words = _read(learner)[preset], kind.words
    shared = networks.get("network") or _values(sections, words).get("network")
    for role in ROLES:
        name = networks.get(f"{role}_network") or shared
        word = name if isinstance(name, str) and name in NETWORKS else "own"
        words |= {word, f"{word}-{role}"}
    return {
        name: by_size(value, kind.sizes) if isinstance(value, dict) else value
        for name, value in _values(sections, words).items()
    }


def by_size(rule: Mapping[str, Mapping[str, float]], sizes: Mapping[str, int]) -> float:
    """The one rule by which a value follows a game's size.

    `rule` gives the value at a few sizes. Between them it runs straight on logarithmic scales, and
    beyond them it stays as at the nearest. Where it follows two sizes, the results are multiplied.
    """
    value = 1.0
    for measure, points in rule.items():
        at, values = np.log(list(map(int, points))), np.log(list(points.values()))
        value *= float(np.exp(np.interp(np.log(max(1, sizes[measure])), at, values)))
    is_whole = all(type(each) is int for points in rule.values() for each in points.values())
    return round(value) if is_whole else float(f"{value:.4g}")


def _values(sections: Mapping[str, dict[str, Any]], words: Collection[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for heading, section in sections.items():
        if all({"all", *words} & set(word.split("|")) for word in heading.split()):
            values |= section
    return values


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__name__) / f"{name}.toml").read_text("utf-8"))
