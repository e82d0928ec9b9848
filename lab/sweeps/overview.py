"""A sweep's table in brief: means over seeds, against each axis of the grid."""

import json
import re
from itertools import product
from typing import Any

import pandas as pd

from emcom.metrics.registry import SCORES

from ..analysis.results import Chart, Panel, Series, Table
from ..analysis.uncertainty import Estimate, mean_of, share_of
from .grid import Sweep

_TITLES = {
    "converged": "Convergence rate",
    "accuracy_seen": "Seen accuracy",
    "accuracy_unseen": "Unseen accuracy",
    "policy_mis": "MIS of the policies",
    **{key: score.title for key, score in SCORES.items()},
}
_HEADLINES = ["converged", "accuracy_seen", "accuracy_unseen", "mis", "ami", "topsim"]
_MOST_ROWS, _MOST_SERIES, _MOST_CHARTS = 60, 8, 8


def overview(table: pd.DataFrame, sweep: Sweep, intervals: bool = False) -> Table:
    runs, axes = _with_axes(table, sweep)
    shown = [name for name in _HEADLINES if _has(runs, name)]
    points = runs.assign(all="").groupby([*axes.values(), "all"], sort=False)
    rows = []
    for key, part in list(points)[:_MOST_ROWS]:
        estimates = (_estimate(part, name) for name in shown)
        cells = [(e if intervals else Estimate(e.mean)).text() for e in estimates]
        rows.append([*map(str, key[: len(axes)]), str(len(part)), *cells])
    cut = f": the first {_MOST_ROWS} of {len(points):,} points" if len(points) > _MOST_ROWS else ""
    return Table(f"Means over seeds{cut}", [*axes, "Seeds", *map(_TITLES.get, shown, shown)], rows)


def axis_charts(table: pd.DataFrame, sweep: Sweep) -> list[Chart]:
    """Each score against each axis. The other axes get a line each, or are pooled if too many."""
    runs, axes = _with_axes(table, sweep)
    swept = {axis: column for axis, column in axes.items() if runs[column].nunique() > 1}
    charts = []
    for axis, column in list(swept.items())[:_MOST_CHARTS] or [("seed", "seed")]:
        others = {name: other for name, other in swept.items() if other != column}
        labels = pd.Series("", runs.index)
        for name, other in others.items():
            labels += f"{name} " + runs[other].astype(str) + ", "
        labels, title = labels.str.removesuffix(", "), f"Scores by {axis}"
        if labels.nunique() > _MOST_SERIES:
            labels[:], title = "", f"{title}, pooled over {', '.join(others)}"
        panels = [
            Panel(_TITLES[score], axis, "", _series(runs, labels, column, score))
            for score in _TITLES
            if _has(runs, score)
        ]
        charts.append(Chart("by-" + re.sub(r"\W+", "-", axis), title, panels, columns=4))
    return charts


def _series(runs: pd.DataFrame, labels: pd.Series, column: str, score: str) -> list[Series]:
    in_order = pd.api.types.is_numeric_dtype(runs[column])
    return [
        Series.of(label, {x: _estimate(c, score) for x, c in part.groupby(column, sort=in_order)})
        for label, part in runs.groupby(labels, sort=False)
    ]


def _estimate(runs: pd.DataFrame, score: str) -> Estimate:
    return (share_of if score == "converged" else mean_of)(runs[score])


def _has(runs: pd.DataFrame, score: str) -> bool:
    return score in runs and bool(runs[score].notna().any())


def _with_axes(table: pd.DataFrame, sweep: Sweep) -> tuple[pd.DataFrame, dict[str, str]]:
    """The finished cells with a column for each axis, and those columns by the axes' names."""
    axes = {name: f"axis {name}" for name in sweep.grid}
    points = product(*map(_labels, sweep.grid.values()))
    rows = [(c.id, *point) for point, case in zip(points, sweep.cells(), strict=True) for c in case]
    places = pd.DataFrame(rows, columns=["cell", *axes.values()]).drop_duplicates("cell")
    return table[table["error"].isna()].merge(places, on="cell"), axes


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
