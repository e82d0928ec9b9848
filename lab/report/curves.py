"""A run's history, as learning curves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics import read_episodes, score_episodes
from emcom.metrics.scoring.registry import score_title

from ..analysis.results import Chart, Panel, Series
from ..analysis.uncertainty import Estimate
from ..runs.folder.run_folder import RunFolder

_MOST_POINTS, _MOST_MARKS = 500, 60
_FIRST = ("Validation accuracy", "Accuracy of the pairs")
_PAIRS = {"mean_accuracy": "mean", "least_accuracy": "worst pair"}


def learning_curves(folder: RunFolder, mis_chance: float | None = None) -> Chart:
    """A panel for each figure of a finished run's history, with resets and generations marked."""
    summary = folder.summary()
    history = pd.read_csv(folder.history_file)
    panels: dict[str, Panel] = {}
    for column in history.columns.drop("step"):
        title, label, score = _place(column)
        known = history[["step", column]].dropna()
        if known.empty:
            continue
        known = known.iloc[np.unique(np.linspace(0, len(known) - 1, _MOST_POINTS).round())]
        points = dict(zip(known["step"], map(Estimate, known[column]), strict=True))
        series = panels.setdefault(title, Panel(title, "step", "", [], score=score)).series
        series.append(Series.of(label, points))
        if column == "language/mis" and (chance := mis_chance or _chance_of_mis(folder, summary)):
            level = dict.fromkeys(known["step"].iloc[[0, -1]], Estimate(chance))
            series.append(Series.of("chance, for the tested language", level, reference=True))
    titles = sorted(panels, key=lambda title: title not in _FIRST)
    return Chart("curves", "Learning curves", [with_events(panels[t], summary) for t in titles])


def with_events(panel: Panel, summary: dict[str, Any]) -> Panel:
    """Marks that would be too close to tell apart are counted on the axis instead."""
    events = {
        "reset": summary.get("resets", []),
        "new generation": [ended["step"] for ended in summary.get("generations", [])[:-1]],
    }
    marks = {name: steps for name, steps in events.items() if 0 < len(steps) <= _MOST_MARKS}
    dense = [f"{len(s):,} {name}s" for name, s in events.items() if len(s) > _MOST_MARKS]
    x_label = f"step ({dense[0]}, too many to mark)" if dense else panel.x_label
    return replace(panel, marks=marks, x_label=x_label)


def _place(column: str) -> tuple[str, str, str]:
    """The title of a column's panel, the label of its line, and its score."""
    group, _, name = column.partition("/")
    role, _, rest = name.partition("_")
    if group == "accuracy":
        return _FIRST[0], "unseen (held out)" if name == "unseen" else name, "accuracy"
    if group == "population" and name in _PAIRS:
        return _FIRST[1], _PAIRS[name], "accuracy"
    if group in ("language", "population"):
        return score_title(name), "", name
    if group == "hook":
        return name, "", ""
    if role in ("speaker", "listener"):
        return f"Training {rest.replace('_', ' ')}", role, ""
    return f"Training {name.replace('_', ' ')}", "", ""


def _chance_of_mis(folder: RunFolder, summary: dict[str, Any]) -> float | None:
    scores = summary["metrics"]
    if "mis_chance" not in scores:
        scores = score_episodes(read_episodes(folder.episodes_file), only=["mis_chance"])
    return scores["mis_chance"]
