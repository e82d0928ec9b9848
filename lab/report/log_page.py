"""What the page of a run or of a log shows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics import mis_matrix, read_episodes, score_episodes
from emcom.metrics.errors import InputError
from emcom.metrics.registry import SCORES
from emcom.metrics.scoring import MAX_ROWS_FOR_RHO

from ..analysis.figures import heat_map_svg
from ..analysis.results import Chart, Panel, Series
from ..analysis.score_table import score_findings
from ..analysis.uncertainty import Estimate
from ..runs.folder import RunFolder
from .language import language_data
from .samples import sample_pictures, sample_table

_MOST_POINTS = 500


def log_content(log: pd.DataFrame) -> dict[str, Any]:
    scores = score_episodes(log, permutations="auto", max_rows=MAX_ROWS_FOR_RHO)
    return {
        "facts": {"Rounds": f"{len(log):,}"},
        "scores": score_findings(scores),
        "matrix": _matrix(log, scores),
        "language": language_data(log),
        "samples": sample_table(log),
    }


def run_content(folder: RunFolder) -> dict[str, Any]:
    summary, log = folder.summary(), read_episodes(folder.episodes_file)
    content = log_content(log)
    content["facts"] = {
        "Game": summary["env"],
        "Learner": f"{summary['learner']}, {summary['preset']}",
        "Seed": summary["seed"],
        "Training": f"{'converged' if summary['converged'] else 'did not converge'}, "
        f"{summary['steps']:,} steps",
        **{f"Accuracy, {group}": f"{share:.1%}" for group, share in summary["accuracy"].items()},
    }
    content["charts"] = [_curves(pd.read_csv(folder.history_file))]
    content["settings"] = folder.settings()
    try:
        config = folder.config()
        content["pictures"] = sample_pictures(config.game, config.learner.test_rounds, log)
    except InputError as error:  # The photographs, or a user's own module, may be elsewhere.
        warnings.warn(f"the report has no pictures of rounds: {error}", stacklevel=2)
    return content


def _matrix(log: pd.DataFrame, scores: dict[str, Any]) -> dict[str, Any] | None:
    if scores["mis"] is None and scores["speaker_mis"] is None:
        return None
    bilateral = scores["mis"] is not None
    with warnings.catch_warnings(action="ignore"):  # The scores' notes have said it.
        matrix = mis_matrix(log["meaning"], log["message"], log["guess"] if bilateral else None)
    return {"svg": heat_map_svg(np.asarray(matrix), "attribute", "position"), "both": bilateral}


def _curves(history: pd.DataFrame) -> Chart:
    history = history.iloc[:: -(-len(history) // _MOST_POINTS)]
    panels: dict[str, list[Series]] = {}
    for column in history.columns.drop("step"):
        group, _, name = column.partition("/")
        role, _, rest = name.partition("_")
        if group == "accuracy":
            title, label = "Validation accuracy", name
        elif role in ("speaker", "listener"):
            title, label = f"Training {rest.replace('_', ' ')}", role
        else:
            title, label = SCORES[name].title if name in SCORES else f"Training {name}", ""
        known = history.dropna(subset=column)
        points = dict(zip(known["step"], map(Estimate, known[column]), strict=True))
        panels.setdefault(title, []).append(Series.of(label, points))
    titles = sorted(panels, key=lambda title: title != "Validation accuracy")
    return Chart("curves", "Learning curves", [Panel(t, "step", "", panels[t]) for t in titles])
