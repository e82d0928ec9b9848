"""Refuse to compare runs that differ in more than the user chose."""

from contextlib import suppress
from typing import Any

from emcom.agents import LEARNERS
from emcom.metrics.errors import InputError

from ..runs.config import resolve, resolve_stored
from ..runs.config.recipe import CHOOSERS, OF_NO_EFFECT
from .sources import Trained

_OF_A_RECIPE = {"learner"}.union(*(spec.settings.model_fields for spec in LEARNERS.values()))
_MOST_NAMED = 6


def refuse_confounds(a: Trained, b: Trained, by: list[str]) -> None:
    """`a` and `b` are a run of each side, and `by` has the settings that tell the sides apart."""
    if not (names := _confounds(a, b, by)):
        return
    listed = [f"{name} ({a.settings[name]} and {b.settings[name]})" for name in names]
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    who = "a preset chose" if None not in (a.chosen, b.chosen) else "a preset may have chosen"
    raise InputError(
        f"the two sides differ in {', '.join(listed[:_MOST_NAMED])}{more}, which {who}, so a "
        "difference could be due to that; give both sides the same values, as one new sweep over "
        "them does, or compare them anyway with --allow-confounds (allow_confounds=True)"
    )


def _confounds(a: Trained, b: Trained, by: list[str]) -> list[str]:
    differing = [
        name
        for name, text in a.settings.items()
        if b.settings.get(name, text) != text and name not in OF_NO_EFFECT
    ]
    if a.chosen is not None and b.chosen is not None:
        chosen = a.chosen | b.chosen
    else:  # A run with no record of that: the user chose what is asked for, and any game's setting.
        chosen = frozenset({*by, *(name for name in differing if name not in _OF_A_RECIPE)})
        if not chosen or chosen & {*CHOOSERS}:
            return []
    if "observation" in differing:
        chosen |= {"encoder"}  # No one encoder reads both.
    names = [name for name in differing if name in _OF_A_RECIPE - chosen]
    if names and chosen & {*CHOOSERS} & {*differing}:
        unexplained = _beyond_the_choosers(a, b)
        names = [name for name in names if name in unexplained]
    for run in (a, b) if names else ():
        with suppress(InputError):  # Its game or its parts are not at hand.
            idle = resolve_stored(run.values).idle
            names = [name for name in names if name not in idle]
    return names


def _beyond_the_choosers(a: Trained, b: Trained) -> set[str]:
    """What presets would still set apart if `a` had been given the `CHOOSERS` of `b`."""

    def given(run: Trained) -> dict[str, Any]:
        return {name: value for name, value in run.values.items() if name in (run.chosen or ())}

    choosers = {name: value for name, value in given(b).items() if name in CHOOSERS}
    others = {name: value for name, value in given(a).items() if name not in CHOOSERS}
    try:
        ours, theirs = resolve(others | choosers).values(), resolve(given(b)).values()
    except InputError:  # One side's settings mean nothing to the other's game or learner.
        return set()
    return {name for name, value in ours.items() if theirs.get(name, value) != value}
