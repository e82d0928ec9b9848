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
    differing = {name for name, text in a.settings.items() if b.settings.get(name, text) != text}
    differing -= {*OF_NO_EFFECT}
    if "env" in differing:  # Another game brings a whole other recipe.
        return []
    chosen = _chosen(a, b, by, differing)
    names = (differing & _OF_A_RECIPE) - chosen
    if "observation" in differing:  # No one encoder reads both kinds of objects.
        names -= {"encoder"}
    if names and differing & chosen & {*CHOOSERS}:
        names &= _beyond_the_choosers(a, b, chosen) | _beyond_the_choosers(b, a, chosen)
    for run in (a, b) if names else ():
        with suppress(InputError):  # Its game or its parts are not at hand.
            names -= resolve_stored(run.values).idle.keys()
    return [name for name in a.settings if name in names]


def _chosen(a: Trained, b: Trained, by: list[str], differing: set[str]) -> set[str]:
    """The settings that the user chose on either side."""
    recorded = {*(a.chosen or ()), *(b.chosen or ())}
    if a.chosen is not None and b.chosen is not None:
        return recorded
    # A run has no record of that. No preset sets a game, and none acts without a cause.
    certain = (differing - _OF_A_RECIPE) | {*by}
    has_a_cause = certain or differing & {*CHOOSERS}
    return recorded | certain if has_a_cause else differing


def _beyond_the_choosers(a: Trained, b: Trained, chosen: set[str]) -> set[str]:
    """What presets would still set apart if `a` had been given the `CHOOSERS` of `b`."""

    def given(run: Trained) -> dict[str, Any]:
        names = run.chosen or chosen | (run.values.keys() - _OF_A_RECIPE)
        return {name: run.values[name] for name in names if name in run.values}

    choosers = {name: value for name, value in given(b).items() if name in CHOOSERS}
    others = {k: v for k, v in given(a).items() if k not in CHOOSERS and k in b.values}
    try:
        ours, theirs = resolve(others | choosers).values(), resolve(given(b)).values()
    except InputError:  # The game or the parts are not at hand.
        return set()
    return {name for name, value in ours.items() if theirs.get(name, value) != value}
