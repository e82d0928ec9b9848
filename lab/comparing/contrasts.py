"""Sort runs into conditions, and pair each condition with its like in all other settings."""

from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from emcom.metrics.errors import InputError, unknown_name
from emcom.metrics.scoring.intervals import NOT_OF_THE_KIND

MAX_CONTRASTS = 200
FEWEST_RUNS = 2
_CHANGES_SHOWN = 5


@dataclass(frozen=True)
class Contrast:
    """Two conditions, as the row numbers of their runs."""

    a: str
    b: str
    within: str
    """The values of the other settings that vary, which these runs share."""
    a_rows: list[int]
    b_rows: list[int]


def conditions_by(settings: pd.DataFrame, names: list[str]) -> pd.Series:
    """Each run's condition, as a category whose first value is the default baseline."""
    for name in names:
        if name not in settings:
            raise unknown_name("setting", name, settings.columns)
    labels = _labels(settings, names)
    order = list(labels.unique())
    if len(order) < 2:
        varied = ", ".join(_varied(settings)) or "only the seed"
        raise InputError(f"all these runs have {order[0]}; what varies is {varied}")
    if len(names) == 1:
        with suppress(ValueError):
            order = sorted(order, key=lambda label: float(label.removeprefix(f"{names[0]}=")))
    return labels.astype(pd.CategoricalDtype(order))


def pair_up(
    settings: pd.DataFrame, conditions: pd.Series, baseline: str, notes: list[str]
) -> list[Contrast]:
    """Each condition against the baseline. Runs that differ in more are kept apart."""
    within = _labels(settings, _other_axes(settings, conditions, notes))
    rows = settings.groupby([within, conditions], observed=True, sort=False).indices
    contrasts, too_few = [], []
    for point in within.unique():
        for condition in conditions.cat.categories.drop(baseline):
            a, b = (list(rows.get((point, side), [])) for side in (baseline, condition))
            if min(len(a), len(b)) >= FEWEST_RUNS:
                contrasts.append(Contrast(baseline, condition, point, a, b))
            elif a or b:
                place = f"with {point}, " if point else ""
                too_few.append(f"{place}{baseline} has {len(a)} and {condition} has {len(b)}")
    if not contrasts:
        raise InputError(
            f"a comparison needs {FEWEST_RUNS} or more runs on each side, and {too_few[0]}; train "
            f"more seeds{', or pick like runs with --where' * bool(within.any())}"
        )
    if len(contrasts) > MAX_CONTRASTS:
        raise InputError(
            f"that makes {len(contrasts):,} comparisons, and the limit is {MAX_CONTRASTS}; pick "
            "some of the runs with --where"
        )
    if too_few:
        notes.append(f"Left out for too few runs: {_first_few(too_few, '; ')}.")
    sides = [side for contrast in contrasts for side in (contrast.a_rows, contrast.b_rows)]
    kinds = (settings.iloc[side] for side in sides) if "seed" in settings else ()
    if any(kind.duplicated(["seed", *_varied(kind)]).any() for kind in kinds):
        notes.append("A condition has a seed twice, which makes its differences look too certain.")
    return contrasts


def other_changes(settings: pd.DataFrame, contrasts: list[Contrast], besides: list[str]) -> str:
    """What else sets the two sides apart."""
    changes: dict[str, str] = {}
    for contrast in contrasts:
        a, b = settings.iloc[contrast.a_rows], settings.iloc[contrast.b_rows]
        for name in _varied(pd.concat([a, b])):
            values = [side[name].dropna().unique() for side in (a, b)]
            if name not in besides and all(len(each) == 1 for each in values):
                changes.setdefault(name, f"{name} ({values[0][0]} and {values[1][0]})")
    return _first_few(list(changes.values()), ", ")


def _other_axes(settings: pd.DataFrame, conditions: pd.Series, notes: list[str]) -> list[str]:
    """The fewest settings that, with the condition, tell each kind of run from the others."""

    def is_shared(name: str) -> bool:
        return settings[name].groupby(conditions, observed=True).agg(frozenset).nunique() == 1

    axes: list[str] = []
    pooled: list[str] = []
    for name in sorted(_varied(settings), key=lambda name: not is_shared(name)):
        kinds = settings[name].groupby([conditions, _labels(settings, axes)], observed=True)
        if (kinds.nunique() <= 1).all():
            continue
        # One that differs in every run, such as a data_seed, is a second seed.
        (pooled if (kinds.nunique() == kinds.size()).all() else axes).append(name)
    if pooled:
        notes.append(f"The runs of a condition differ in {', '.join(pooled)}, and are pooled.")
    return axes


def _varied(settings: pd.DataFrame) -> list[str]:
    names = settings.columns[settings.nunique() > 1]
    return [name for name in names if name not in (*NOT_OF_THE_KIND, "engine")]


def _labels(settings: pd.DataFrame, names: list[str]) -> pd.Series:
    labels = pd.Series("", settings.index, dtype=object)
    for name in names:
        labels += f", {name}=" + settings[name].fillna("none").astype(object)
    return labels.str.removeprefix(", ")


def _first_few(items: list[str], joint: str) -> str:
    more = len(items) - _CHANGES_SHOWN
    return joint.join(items[:_CHANGES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
