"""A sweep's table in brief: means over seeds, against each axis of the grid."""

import json
import re
from collections.abc import Collection
from itertools import product
from typing import Any

import pandas as pd

from emcom.metrics.scoring.registry import BUILT_IN, SCORES, score_title
from emcom.metrics.terminal.text_tables import Table

from ..analysis.results import Chart, Panel, Series
from ..analysis.uncertainty import Estimate, mean_of, share_of
from ..runs.config.recipe import CHOOSERS
from ..storage.migration import RHO_OVER_ALL_PAIRS
from .folder import BROUGHT_ALONG
from .grid import Sweep

_TITLES = {
    "converged": "Convergence rate",
    "accuracy_seen": "Seen accuracy",
    "accuracy_unseen": "Unseen accuracy",
    "noiseless_accuracy_seen": "Seen accuracy without noise",
    "noiseless_accuracy_unseen": "Unseen accuracy without noise",
    **{
        f"{control}_accuracy_{group}": f"{group.title()} accuracy, {control}"
        for control, group in product(("shuffled", "muted"), ("seen", "unseen"))
    },
    "return_mean": "Return",
    "return_shuffled": "Return, shuffled",
    "return_muted": "Return, muted",
    "policy_mis": "MIS of the policies",
    "synchronisation": "Synchronisation",
}
_HEADLINES = [
    *("converged", "accuracy_seen", "accuracy_unseen"),
    *("noiseless_accuracy_seen", "noiseless_accuracy_unseen"),
    *("return_mean", "return_shuffled", "return_muted"),
    *("topsim_distinct", "topsim_edit_distinct"),
    *("mis", "mis_chance", "ami", "synchronisation"),
]
_POPULATION = "population_"
_NO_SCORES = {
    *_TITLES,
    *("synchronisation_chance", "seed", "steps_trained", "extended_from", "cell", "error"),
}
_ACCURACIES = tuple(
    f"{kind}accuracy_" for kind in ("", "sampled_", "noiseless_", "shuffled_", "muted_")
)
_MOST_ROWS, _MOST_SERIES, _MOST_CHARTS = 60, 8, 8


def overview(
    table: pd.DataFrame, sweep: Sweep, intervals: bool = False, unused: Collection[str] = ()
) -> Table:
    """`unused` names the settings that no cell read."""
    runs, axes = _with_axes(table, sweep, unused)
    shown = [*_present(runs, _HEADLINES), *_users_scores(table, sweep)]
    if "mis" in shown and "mis_chance" not in shown:
        shown.insert(shown.index("mis") + 1, "mis_chance")
    points = runs.assign(all="").groupby([*axes.values(), "all"], sort=False)
    rows = []
    for key, part in list(points)[:_MOST_ROWS]:
        cells = [_cell(part, name, intervals and not name.endswith("mis_chance")) for name in shown]
        rows.append([*map(str, key[: len(axes)]), str(len(part)), *cells])
    cut = f": the first {_MOST_ROWS} of {len(points):,} points" if len(points) > _MOST_ROWS else ""
    return Table(f"Means over seeds{cut}", [*axes, "Seeds", *map(score_heading, shown)], rows)


def axis_charts(table: pd.DataFrame, sweep: Sweep, unused: Collection[str] = ()) -> list[Chart]:
    """Each score against each axis. The other axes get a line each, or are pooled if too many."""
    runs, axes = _with_axes(table, sweep, unused)
    swept = {axis: column for axis, column in axes.items() if runs[column].nunique() > 1}
    main = [*_TITLES, *(key for key in SCORES if key in BUILT_IN and SCORES[key].brief)]
    scores = [*_present(runs, main), *_users_scores(table, sweep)]
    charts = []
    for axis, column in list(swept.items())[:_MOST_CHARTS] or [("seed", "seed")]:
        others = {name: other for name, other in swept.items() if other != column}
        labels = pd.Series("", runs.index)
        for name, other in others.items():
            labels += f"{name} " + runs[other].astype(str) + ", "
        labels, title = labels.str.removesuffix(", "), f"Scores by {axis}"
        x_label = axis
        if labels.nunique() > _MOST_SERIES:
            pooled = f", pooled over runs that differ in {', '.join(others)}"
            labels[:], title, x_label = "", title + pooled, axis + pooled
        is_number = pd.api.types.is_numeric_dtype(runs[column])
        ticks = runs[column].unique().tolist() if is_number else []
        panels = [
            Panel(column_title(s), x_label, "", _series(runs, labels, column, s), s, x_ticks=ticks)
            for s in scores
        ]
        name = "by-" + re.sub(r"\W+", "-", column.removeprefix("axis "))
        charts.append(Chart(name, title, panels))
    return charts


def brought_along(table: pd.DataFrame, sweep: Sweep) -> str | None:
    """A sentence on what the cells differ in besides their axes, if anything."""
    if not (names := table.attrs.get(BROUGHT_ALONG)):
        return None
    axes = " and ".join(name for name in sweep.varied if name in CHOOSERS)
    lead = (
        f"Along with {axes}, the cells differ in"
        if axes
        else "Besides the axes, the cells differ in"
    )
    values = (", ".join(map(str, table[name].dropna().unique()[:_MOST_SERIES])) for name in names)
    listed = "; ".join(f"{name} ({each})" for name, each in zip(names, values, strict=True))
    return f"{lead} {listed}. A difference between them may be due to any of these."


def column_title(score: str) -> str:
    if score.startswith(_POPULATION):
        return f"{column_title(score.removeprefix(_POPULATION))}, population mean"
    return _TITLES.get(score) or score_title(score)


def _chance_of(score: str) -> str:
    return "mis_chance" if score == "policy_mis" else f"{score}_chance"


def score_heading(score: str) -> str:
    """Short enough for a terminal of 80 columns."""
    return (
        "Converged"
        if score == "converged"
        else column_title(score).replace("Topographic rho", "Rho")
    )


def _cell(runs: pd.DataFrame, score: str, with_interval: bool) -> str:
    """A mean over only some of the runs says so, since those may be no fair sample."""
    estimate = _estimate(runs, score)
    known = int(runs[score].notna().sum()) if score in runs else 0
    some = f" ({known} of {len(runs)})" if 0 < known < len(runs) else ""
    return (estimate if with_interval else Estimate(estimate.mean)).text(score=score) + some


def _present(runs: pd.DataFrame, scores: list[str]) -> list[str]:
    """Those that some cell has, with rho over all pairs for cells that have no other."""
    older = runs[runs["mean_length"].isna()] if "mean_length" in runs else runs
    shown = []
    for score in scores:
        shown += [name for name in (score, _POPULATION + score) if _has(runs, name)]
        shown += (
            [RHO_OVER_ALL_PAIRS[score]] if _has(older, RHO_OVER_ALL_PAIRS.get(score, "")) else []
        )
    return list(dict.fromkeys(shown))


def _users_scores(table: pd.DataFrame, sweep: Sweep) -> list[str]:
    known = {*BUILT_IN, *_NO_SCORES, *sweep.varied, *table.attrs.get(BROUGHT_ALONG, ())}
    kinds = {name: name.removeprefix(_POPULATION) for name in table.select_dtypes("number")}
    own = (
        n for n, kind in kinds.items() if not ({n, kind} & known or kind.startswith(_ACCURACIES))
    )
    return [name for name in own if _has(table, name)]


def _series(runs: pd.DataFrame, labels: pd.Series, column: str, score: str) -> list[Series]:
    in_order = pd.api.types.is_numeric_dtype(runs[column])
    series = []
    for label, part in runs.groupby(labels, sort=False):
        points = dict(list(part.groupby(column, sort=in_order)))
        has_chance = _has(part, _chance_of(score))
        name = str(label) or ("mean" if has_chance else "")
        series.append(Series.of(name, {x: _estimate(c, score) for x, c in points.items()}))
        if has_chance:
            levels = {x: Estimate(_estimate(c, _chance_of(score)).mean) for x, c in points.items()}
            kind = "chance of the likeliest messages" if score == "policy_mis" else "chance"
            series.append(Series.of(f"{name}: {kind}", levels, reference=True))
    return series


def _estimate(runs: pd.DataFrame, score: str) -> Estimate:
    values = runs.get(score, [])
    return share_of(values) if score == "converged" else mean_of(values, score)


def _has(runs: pd.DataFrame, score: str) -> bool:
    return score in runs and bool(runs[score].notna().any())


def _with_axes(
    table: pd.DataFrame, sweep: Sweep, unused: Collection[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The finished cells with a column for each axis, and those columns by the axes' titles."""
    axes = {_marked(name, axis, unused): f"axis {name}" for name, axis in sweep.grid.items()}
    points = product(*map(_labels, sweep.grid.values()))
    rows = [(c.id, *point) for point, case in zip(points, sweep.cells(), strict=True) for c in case]
    places = pd.DataFrame(rows, columns=["cell", *axes.values()]).drop_duplicates("cell")
    return table[table["error"].isna()].merge(places, on="cell"), axes


def _marked(name: str, axis: list[Any], unused: Collection[str]) -> str:
    """Differences along an axis that nothing reads are noise, so its title says so."""
    keys = dict.fromkeys(
        k for value in axis for k in (value if isinstance(value, dict) else [name])
    )
    idle = [key for key in keys if key.replace("-", "_") in unused]
    if not idle:
        return name
    return f"{name} (unused)" if len(idle) == len(keys) else f"{name} ({', '.join(idle)} unused)"


def _labels(axis: list[Any]) -> list[Any]:
    if all(type(value) in (int, float) for value in axis):
        return axis
    tables = [value for value in axis if isinstance(value, dict)]

    def label(value: Any) -> str:
        if not isinstance(value, dict):
            return value if isinstance(value, str) else json.dumps(value)
        # A game's id says enough about where its data lies.
        own = {k: v for k, v in value.items() if any(other.get(k) != v for other in tables)}
        own = {k: v for k, v in own.items() if k != "data_dir" or "env" not in own}
        return " ".join(str(v) if k == "env" else f"{k}={v}" for k, v in own.items()) or "base"

    return list(map(label, axis))
