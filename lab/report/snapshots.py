"""How a run's language formed and drifted, from its snapshots."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from emcom.metrics import read_episodes

from ..analysis.lexicon import lexicon, message_text, shortened
from ..analysis.results import Chart, Panel, Series
from ..analysis.uncertainty import Estimate
from ..runs.folder.run_folder import RunFolder
from .curves import with_events

_MOST_SNAPSHOTS, _MOST_COLUMNS, _MOST_CONCEPTS = 100, 12, 100


@dataclass(frozen=True)
class Timeline:
    steps: list[int]
    messages: dict[str, list[str]]
    """Each concept's commonest message at each of the steps."""
    left_out: list[str]


def snapshot_chart(folder: RunFolder) -> Chart | None:
    """None for a run with fewer than two snapshots. Of many, it takes 100 at even intervals."""
    logs = _logs(folder, _MOST_SNAPSHOTS)
    if len(logs) < 2:
        return None
    # Every snapshot plays the same rounds.
    said = {step: [tuple(message) for message in log["message"]] for step, log in logs.items()}

    def alike(step: int, other: int) -> Estimate:
        return Estimate(float(np.mean(list(map(tuple.__eq__, said[step], said[other])))))

    kept = [
        Series.of("as at the point before", {b: alike(a, b) for a, b in pairwise(said)}),
        Series.of("as at the end", {step: alike(step, max(said)) for step in said}),
    ]
    distinct = Series.of("", {step: Estimate(len(set(each))) for step, each in said.items()})
    panels = [
        Panel("Share of messages unchanged", "step", "", kept, y_limits=(-0.05, 1.05)),
        Panel("Distinct messages", "step", "", [distinct], y_range=(0, None)),
    ]
    summary = folder.summary() if folder.finished else {}
    return Chart("snapshots", "How the language changed", [with_events(p, summary) for p in panels])


def snapshot_timeline(folder: RunFolder) -> Timeline | None:
    logs = _logs(folder, _MOST_COLUMNS)
    if len(logs) < 2:
        return None
    messages: dict[str, list[str]] = {}
    for log in logs.values():
        for name, entry in lexicon(log, _MOST_CONCEPTS).items():
            commonest = message_text(entry.messages.most_common(1)[0][0])
            messages.setdefault(name, []).append(shortened(commonest, 60))
    left_out = []
    if len(logs) < (taken := len(folder.snapshots())):
        left_out.append(f"The table has {len(logs)} of the {taken:,} snapshots.")
    if len(messages) < (concepts := log["concept"].nunique()):
        left_out.append(f"The table has the {len(messages)} commonest of {concepts:,} concepts.")
    return Timeline(list(logs), messages, left_out)


def _logs(folder: RunFolder, most: int) -> dict[int, pd.DataFrame]:
    taken = list(folder.snapshots().items())
    picks = np.linspace(0, len(taken) - 1, min(most, len(taken))).round().astype(int)
    return {taken[pick][0]: read_episodes(taken[pick][1].episodes_file) for pick in picks}
