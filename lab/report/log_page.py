"""What the page of a run or of a log shows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics import mis_matrix, read_episodes, score_episodes, score_values
from emcom.metrics.errors import InputError
from emcom.metrics.registry import BUILT_IN, SCORES, score_title
from emcom.metrics.scoring import MAX_ROWS_FOR_RHO

from ..analysis.figures import heat_map_svg
from ..analysis.lexicon import MAX_CONCEPTS, concept_codes, language_table
from ..analysis.results import Chart, Panel, Series
from ..analysis.score_table import score_findings
from ..analysis.uncertainty import Estimate
from ..runs.folder import RunFolder
from ..runs.inputs import checked
from ..runs.playing import deal_test
from .language import language_data
from .samples import sample_pictures, sample_table

_MOST_POINTS = 500


def log_content(log: pd.DataFrame, **scoring: Any) -> dict[str, Any]:
    """`scoring` goes to `score_episodes`."""
    return _content(log, _scores(log, scoring))


def run_content(
    folder: RunFolder, reading: dict[str, Any] | None = None, **scoring: Any
) -> dict[str, Any]:
    summary, whole = folder.summary(), read_episodes(folder.episodes_file)
    log = read_episodes(folder.episodes_file, **reading) if reading else whole
    scores = _scores(log, scoring)
    content = _content(log, scores if reading else _with_stored(scores, summary["metrics"]))
    content["facts"] = {
        "Game": summary["env"],
        "Learner": f"{summary['learner']}, {summary['preset']}",
        "Seed": summary["seed"],
        "Training": f"{'converged' if summary['converged'] else 'did not converge'}, "
        f"{summary['steps']:,} steps",
        **{f"Accuracy, {group}": _accuracy(summary, group) for group in summary["accuracy"]},
    }
    content["advice"] = summary.get("advice", [])
    content["charts"] = [_curves(pd.read_csv(folder.history_file), scores)]
    content["settings"] = folder.settings()
    if whole.attrs["emcom"].get("guess") == "meaning":
        return content  # Only set games have pictures, so this page needs none of the run's code.
    try:
        config = checked(folder, folder.config())
        deal = deal_test if "coverage" in summary else None  # A released run sat the plain exam.
        content["pictures"] = sample_pictures(config.game, config.learner.test_rounds, whole, deal)
    except InputError as error:  # The photographs, or a user's own module, may be elsewhere.
        warnings.warn(f"the report has no pictures of rounds: {error}", stacklevel=2)
    return content


def _accuracy(summary: dict[str, Any], group: str) -> str:
    constant = summary.get("constant_guess", {}).get(group)
    beside = "" if constant is None else f" (best constant guess {constant:.1%})"
    return f"{summary['accuracy'][group]:.1%}{beside}"


def _scores(log: pd.DataFrame, scoring: dict[str, Any]) -> dict[str, Any]:
    defaults: dict[str, Any] = {"permutations": "auto", "max_rows": MAX_ROWS_FOR_RHO}
    return score_episodes(log, **defaults | scoring)


def _content(log: pd.DataFrame, scores: dict[str, Any]) -> dict[str, Any]:
    further = {key for key in BUILT_IN if not SCORES[key].brief and not key.endswith("_chance")}
    left_out = {*score_values(scores), "log_notes"} - further
    concepts = int(concept_codes(log).max()) + 1
    return {
        "facts": {"Rounds": f"{len(log):,}"},
        "scores": score_findings(scores),
        "further": score_findings({k: v for k, v in scores.items() if k not in left_out}),
        "matrix": _matrix(log, scores),
        "language": language_data(log),
        "concepts": concepts,
        "sample": language_table(log) if concepts > MAX_CONCEPTS else None,
        "samples": sample_table(log),
    }


def _with_stored(scores: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """Add the user's scores from the run's summary, so that a report runs none of their code."""
    own = {k: v for k, v in score_values(stored).items() if k not in {*scores, *BUILT_IN}}
    notes = {key: note for key, note in stored.get("notes", {}).items() if key in own}
    merged = scores | own | {"notes": scores["notes"] | notes}
    if "splits" in scores:
        theirs = stored.get("splits", {})
        merged["splits"] = {
            name: _with_stored(split, theirs.get(name, {}))
            for name, split in scores["splits"].items()
        }
    return merged


def _matrix(log: pd.DataFrame, scores: dict[str, Any]) -> dict[str, Any] | None:
    if scores.get("mis") is None and scores.get("speaker_mis") is None:
        return None
    bilateral = scores.get("mis") is not None
    with warnings.catch_warnings(action="ignore"):  # The scores' notes have said it.
        matrix = mis_matrix(log["meaning"], log["message"], log["guess"] if bilateral else None)
    return {"svg": heat_map_svg(np.asarray(matrix), "attribute", "position"), "both": bilateral}


def _curves(history: pd.DataFrame, scores: dict[str, Any]) -> Chart:
    history = history.iloc[:: -(-len(history) // _MOST_POINTS)]
    panels: dict[str, list[Series]] = {}
    for column in history.columns.drop("step"):
        group, _, name = column.partition("/")
        role, _, rest = name.partition("_")
        if group == "accuracy":
            title, label = "Validation accuracy", "unseen (held out)" if name == "unseen" else name
        elif group == "hook":
            title, label = name, ""
        elif group == "language":
            title, label = score_title(name), ""
        elif role in ("speaker", "listener"):
            title, label = f"Training {rest.replace('_', ' ')}", role
        else:
            title, label = f"Training {name}", ""
        known = history.dropna(subset=column)
        points = dict(zip(known["step"], map(Estimate, known[column]), strict=True))
        chance = scores.get(f"{name}_chance") if group == "language" else None
        if chance is None:
            panels.setdefault(title, []).append(Series.of(label, points))
        else:
            level = Series.of(
                "chance, at the best step", dict.fromkeys(points, Estimate(chance)), True
            )
            panels[title] = [Series.of(title, points), level]
    titles = sorted(panels, key=lambda title: title != "Validation accuracy")
    return Chart("curves", "Learning curves", [Panel(t, "step", "", panels[t]) for t in titles])
