"""Compare two sets of runs, or the runs along one setting."""

from collections.abc import Iterable, Iterator
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics.errors import InputError, unknown_name
from emcom.metrics.io.names import split_names
from emcom.metrics.io.selection import Where, select_rows
from emcom.metrics.scoring.ranges import score_range
from emcom.metrics.scoring.registry import BUILT_IN, SCORES

from ..analysis.uncertainty import Estimate, difference, mean_of, share_of
from ..storage.migration import RHO_OVER_ALL_PAIRS
from ..sweeps.records import with_noiseless_accuracy
from .comparison import CONVERGED, LEVEL, POPULATION, STEPS, Comparison, less_is_better
from .confounds import refuse_confounds
from .contrasts import FEWEST_RUNS, Contrast, conditions_by, other_changes, pair_up
from .permutations import levelled, p_values, smallest_p
from .sources import Gathered, Trained, as_text, gather

_LONGEST_NAME = 40
_NOTABLE_CHANGE_OF_CHANCE = 0.02


def compare(
    a: Any,
    b: Any = None,
    *,
    by: str | Iterable[str] | None = None,
    baseline: Any = None,
    scores: str | Iterable[str] | None = None,
    where: Where = None,
    converged_only: bool = False,
    allow_confounds: bool = False,
) -> Comparison:
    """Each score's difference between the runs `a` and `b`, or among those of `a` by a setting.

    Args:
        a: a sweep's folder, a folder of runs, a pattern such as `runs/small-*`, a list of runs,
            or a data frame with a row for each run.
        b: the same. Differences are `b` less `a`.
        by: in place of `b`, a setting or an axis. Each value is compared with `baseline`.
        baseline: by default the smallest value, or the first.
        scores: the keys to compare; by default the accuracies, the main scores and your own.
        where: keeps the runs with these settings, as in {"learner": "gumbel"}.
        converged_only: leaves the other runs out of every row but the convergence rate.
        allow_confounds: compares even runs that differ in a value that a preset chose.
    """
    asked = _names(by)
    if (b is None) != bool(asked) or (baseline is not None and not asked):
        raise InputError("give two sets of runs, or else one with --by SETTING and any --baseline")
    sides = [gather(a, asked)] if b is None else [gather(a), gather(b)]
    notes = [note for side in sides for note in side.notes]
    runs, settings, values, side = _tables(sides, where, notes)
    if b is None:
        axes = {name: [name] for name in settings} | sides[0].axes
        names = [key for name in asked for key in axes.get(name, [name.replace("-", "_")])]
        conditions = conditions_by(settings, names)
        notes += [f"{n} has no effect on some of these runs." for n in sides[0].unused & {*names}]
    else:
        names, labels = [], _labels(a, b)
        conditions = pd.Series(pd.Categorical.from_codes(side, pd.Index(labels)))
    contrasts = pair_up(settings, conditions, _baseline(conditions, baseline, names), notes)
    for contrast in () if allow_confounds else contrasts:
        refuse_confounds(runs[contrast.a_rows[0]], runs[contrast.b_rows[0]], names)
    if changes := other_changes(settings, contrasts, names):
        notes.append(f"The two sides {'also ' * bool(names)}differ in {changes}.")
    if converged_only:
        values = _of_converged_runs(values)
        notes.append("All rows but the convergence rate count only the runs that converged.")
    keys = _chosen(values, _names(scores))
    rows = [row for contrast in contrasts for row in _rows(contrast, values[keys], len(contrasts))]
    if not rows:
        raise InputError(f"no score has {FEWEST_RUNS} values on each side; train more seeds")
    table = pd.DataFrame(rows)
    return Comparison(table, [*_cautions(table, values, keys, contrasts), *notes])


def _tables(
    sides: list[Gathered], where: Where, notes: list[str]
) -> tuple[list[Trained], pd.DataFrame, pd.DataFrame, np.ndarray]:
    """The runs that are kept, and the settings, the scores and the side of each."""
    kept = []
    for number, side in enumerate(sides):
        settings = pd.DataFrame([run.settings for run in side.runs], range(len(side.runs)))
        kept += [(number, side.runs[row]) for row in select_rows(settings, where, notes).index]
    places = pd.Series([run.place for _, run in kept if run.place])
    if places.duplicated().any():
        raise InputError(f"{places[places.duplicated()].iloc[0]} is given twice; give a run once")
    numbers = [
        {key: float(value) for key, value in run.scores.items() if isinstance(value, Real)}
        for _, run in kept
    ]
    values = pd.DataFrame(numbers, range(len(kept))).replace([np.inf, -np.inf], np.nan)
    values = with_noiseless_accuracy(values, (run.values.get("noise") for _, run in kept))
    settings = pd.DataFrame([run.settings for _, run in kept], range(len(kept)))
    return [run for _, run in kept], settings, values, np.array([number for number, _ in kept])


def _names(given: str | Iterable[str] | None) -> list[str]:
    listed = [given] if isinstance(given, str) else list(given or [])
    return list(
        dict.fromkeys(name.strip() for each in listed for name in split_names(each) if name)
    )


def _labels(a: Any, b: Any) -> list[str]:
    names = [Path(side).name if isinstance(side, str | PathLike) else "" for side in (a, b)]
    are_good = names[0] != names[1] and all(0 < len(name) <= _LONGEST_NAME for name in names)
    return names if are_good else ["A", "B"]


def _baseline(conditions: pd.Series, given: Any, names: list[str]) -> str:
    known = list(conditions.cat.categories)
    if given is None:
        return known[0]
    label = as_text(given) if as_text(given) in known else f"{names[0]}={as_text(given)}"
    if label not in known:
        raise InputError(f"no run has {label}; choose the baseline from {'; '.join(known)}")
    return label


def _of_converged_runs(values: pd.DataFrame) -> pd.DataFrame:
    if CONVERGED not in values:
        raise InputError(f"the runs have no column {CONVERGED!r}; add it, or compare them all")
    return values.where(values[CONVERGED] == 1).assign(**{CONVERGED: values[CONVERGED]})


def _chosen(values: pd.DataFrame, asked: list[str]) -> list[str]:
    known = list(values.columns[values.notna().any()])
    for key in asked:
        if key not in known:
            raise unknown_name("score of these runs:", key, known)
    scores = {key: key.removeprefix(POPULATION) for key in known if not key.endswith("_chance")}
    main = [key for key, score in scores.items() if score not in BUILT_IN or SCORES[score].brief]
    main += [old for new, old in RHO_OVER_ALL_PAIRS.items() if old in known and new not in known]
    return asked or [key for key in main if key != STEPS]


def _rows(contrast: Contrast, values: pd.DataFrame, count: int) -> Iterator[dict[str, Any]]:
    """`count` is the number of contrasts, which share the level of the test equally."""
    a, b = values.iloc[contrast.a_rows], values.iloc[contrast.b_rows]
    keys = list(values.columns[(a.count() >= FEWEST_RUNS) & (b.count() >= FEWEST_RUNS)])
    if not keys:
        return
    tests = p_values(a[keys].to_numpy(), b[keys].to_numpy())
    for key, alone, adjusted in zip(keys, *tests, strict=True):
        first, second = a[key].dropna().to_numpy(), b[key].dropna().to_numpy()
        estimate = share_of if key == CONVERGED else mean_of
        least, most = score_range(key)
        means = [estimate(sample).within(least, most) for sample in (first, second)]
        gap = _between_shares(*means) if key == CONVERGED else difference(second, first)
        gap = gap.within(least - most, most - least)
        higher = _chance_of_higher(second, first)
        row = {"score": key, "a": contrast.a, "b": contrast.b, "within": contrast.within}
        for side, sample, mean in zip("ab", (first, second), means, strict=True):
            row |= {f"{side}_runs": len(sample), f"{side}_mean": mean.mean}
            row |= {f"{side}_low": mean.low, f"{side}_high": mean.high}
        yield row | {
            "difference": gap.mean,
            "low": gap.low,
            "high": gap.high,
            "chance_of_improvement": 1 - higher if less_is_better(key) else higher,
            "p": alone,
            "p_adjusted": min(1.0, adjusted * count),
            "differs": bool(adjusted * count <= LEVEL),
        }


def _between_shares(a: Estimate, b: Estimate) -> Estimate:
    """Newcombe's interval, from Wilson's for each share."""
    gap = b.mean - a.mean
    below = np.hypot(b.mean - b.low, a.high - a.mean)
    above = np.hypot(b.high - b.mean, a.mean - a.low)
    return Estimate(gap, gap - below, gap + above)


def _chance_of_higher(ours: np.ndarray, theirs: np.ndarray) -> float:
    """That a run of ours has a higher score than a run of theirs. A tie counts as half."""
    ours, theirs = np.split(levelled(np.concatenate([ours, theirs])), [len(ours)])
    theirs = np.sort(theirs)
    beaten = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
    return float(beaten.mean() / (2 * len(theirs)))


def _cautions(
    table: pd.DataFrame, values: pd.DataFrame, keys: list[str], contrasts: list[Contrast]
) -> Iterator[str]:
    count = len(contrasts)
    a, b = min(((len(c.a_rows), len(c.b_rows)) for c in contrasts), key=lambda n: -smallest_p(*n))
    if smallest_p(a, b) * count > LEVEL:
        needed = next(n for n in range(2, 100) if smallest_p(n, n) * count <= LEVEL)
        yield (
            f"With {a} and {b} runs no difference, however large, can be told from luck here; "
            f"that takes at least {needed} on each side."
        )
    if lacking := [key for key in keys if (table["score"] == key).sum() < count]:
        yield f"Too few runs have a value to compare {', '.join(lacking)} throughout."
    for key in keys:
        levels = values.get(f"{key}_chance", pd.Series(np.nan, values.index))
        pairs = [(levels.iloc[c.a_rows].mean(), levels.iloc[c.b_rows].mean()) for c in contrasts]
        if apart := [pair for pair in pairs if abs(pair[0] - pair[1]) > _NOTABLE_CHANGE_OF_CHANCE]:
            yield "The chance level of {} differs too: {:.3f} and {:.3f}.".format(key, *apart[0])
