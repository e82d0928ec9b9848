"""A run's history, as learning curves."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from emcom.metrics.scoring.registry import score_title

from ..analysis.results import Chart, Panel, Series
from ..analysis.uncertainty import Estimate
from ..runs.folder.run_folder import RunFolder

Values: TypeAlias = pd.Series | dict[int, float]

_MOST_POINTS, _MOST_MARKS = 500, 60
_FIRST = ("Validation accuracy", "Accuracy of the pairs", "Validation return")
_PAIRS = {"mean_accuracy": "mean", "least_accuracy": "worst pair"}
_CHANCE_OF_MIS = "language/mis_chance"


def learning_curves(folder: RunFolder) -> Chart:
    """A panel for each figure of a finished run's history, with resets and generations marked."""
    summary = folder.summary()
    history = pd.read_csv(folder.history_file).set_index("step")
    panels: dict[str, Panel] = {}
    for column in history.columns.drop(_CHANCE_OF_MIS, errors="ignore"):
        title, label, score = _place(column, summary)
        known = history[history[column].notna()]
        if known.empty:
            continue
        known = known.iloc[np.unique(np.linspace(0, len(known) - 1, _MOST_POINTS).round())]
        series = panels.setdefault(title, Panel(title, "step", "", [], score=score)).series
        if column.startswith("language/"):
            series += language_lines(summary, known[column], known.get(f"{column}_chance", {}))
        else:
            series.append(line(label, known[column]))
    titles = sorted(panels, key=lambda title: title not in _FIRST)
    return Chart("curves", "Learning curves", [with_events(panels[t], summary) for t in titles])


def line(label: str, values: Values, reference: bool = False) -> Series:
    return Series.of(label, {x: Estimate(y) for x, y in values.items()}, reference)


def language_lines(summary: dict[str, Any], values: Values, chance: Values) -> list[Series]:
    """A score's line, and the chance level that each validation recorded for its own language."""
    label = _rounds(_validated_groups(summary), "validation")
    level = line(f"{label}: chance", chance, reference=True)
    return [line(label, values), *[level] * any(y is not None for y in level.y)]


def accuracy_label(summary: dict[str, Any], group: str) -> str:
    """A group that the validation rounds lack is followed on rounds of the test."""
    if "return" in summary:
        return f"{group} validation episodes"
    if group in (groups := _validated_groups(summary)) or group == "seen":
        return _rounds([group], "validation")
    return _rounds([group], "test" if groups else "")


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


def _place(column: str, summary: dict[str, Any]) -> tuple[str, str, str]:
    """The title of a column's panel, the label of its line, and its score."""
    group, _, name = column.partition("/")
    role, _, rest = name.partition("_")
    if group == "accuracy":
        return _FIRST[0], accuracy_label(summary, name), "accuracy"
    if group == "population" and name in _PAIRS:
        return _FIRST[1], f"{_PAIRS[name]}, {accuracy_label(summary, 'seen')}", "accuracy"
    if group in ("language", "population"):
        return score_title(name), _rounds(_validated_groups(summary), "validation"), name
    if group == "hook":
        return name, "", ""
    if group == "return":
        return _FIRST[2], "", "return_mean"
    if "_entropy/" in name:
        kind, _, agent = name.partition("/")
        return f"Training {kind.replace('_', ' ')}", agent, ""
    if role in ("speaker", "listener"):
        return f"Training {rest.replace('_', ' ')}", role, ""
    return f"Training {name.replace('_', ' ')}", "", ""


def _validated_groups(summary: dict[str, Any]) -> list[str]:
    """Empty for a run that did not record them."""
    return (summary.get("validation") or {}).get("groups", [])


def _rounds(groups: list[str], split: str) -> str:
    return " ".join(filter(None, [" and ".join(groups).replace("_", "-"), split, "rounds"]))
