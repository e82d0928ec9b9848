"""What the page of a run or of a log shows."""

import warnings
from dataclasses import replace
from typing import Any

import pandas as pd

from emcom.metrics import read_episodes, score_episodes, table_keys
from emcom.metrics.errors import InputError
from emcom.metrics.scoring.registry import SCORES
from emcom.metrics.scoring.whole_log import MAX_ROWS_FOR_RHO, usual_groups
from emcom.metrics.shares import percent_text

from ..analysis.results import Chart
from ..analysis.score_table import score_findings, with_stored_levels, with_stored_scores
from ..runs.folder.inputs import checked
from ..runs.folder.run_folder import RunFolder
from ..runs.tasks.playing import deal_test
from .courses import chain_chart, dialogue_chart
from .curves import learning_curves
from .groups import languages
from .maps import language_maps
from .population import generations_chart, population_content
from .samples import Picture, changed_in_transit, sample_pictures
from .snapshots import snapshot_chart, snapshot_timeline

_WHOLE_RUN = (
    "The flags apply to the log of test rounds. What training recorded, which is the boxes above, "
    "the curves and any snapshots or population, is about the whole run."
)
_FIRST_PAIR = (
    "This run has a population. Its accuracy above, the language, the scores and the curves are "
    "those of speaker 0 with listener 0, unless they say otherwise."
)


def log_content(
    log: pd.DataFrame, stored: dict[str, Any] | None = None, **scoring: Any
) -> dict[str, Any]:
    """`scoring` goes to `score_episodes`, and `stored` has the values of a user's own scores."""
    options: dict[str, Any] = {"permutations": "auto", "max_rows": MAX_ROWS_FOR_RHO} | scoring
    # Apart, so that the main scores get the very permutations that `emcom score` gives them.
    scores = score_episodes(log, only=table_keys(), **options)
    rest = [key for key, score in SCORES.items() if not (score.brief or key.endswith("_chance"))]
    options.pop("scores", None)
    further = score_episodes(log, only=rest, **options)
    for shown_elsewhere in ("log_notes", "dictionary"):
        further.pop(shown_elsewhere, None)
    if stored and not scoring:
        scores = with_stored_levels(scores, stored)
    notes = [f"Note: {note.removesuffix('.')}." for note in scores.pop("log_notes", [])]
    group_by = scoring.get("group_by") or usual_groups(log)
    charts = list(
        filter(None, [chain_chart(log, scoring), dialogue_chart(log), *language_maps(log)])
    )
    shown = languages(log, group_by)
    matrices = [
        replace(each.matrix, title=each.name or each.matrix.title) for each in shown if each.matrix
    ]
    return {
        "facts": {"Rounds": f"{len(log):,}"},
        "notes": notes,
        "scores": score_findings(with_stored_scores(scores, stored or {})),
        "further": score_findings(further),
        "languages": shown,
        "groups": len(scores.get("splits", [scores])) if group_by else 0,
        "words": bool(log.attrs.get("emcom", {}).get("chars")),
        "real_valued": any(chart.name == "message-map" for chart in charts),
        "changed": changed_in_transit(log),
        "courses": charts,
        "figures": charts + [Chart("mis-matrix", "The MIS matrix", matrices)] * bool(matrices),
    }


def run_content(
    folder: RunFolder, reading: dict[str, Any] | None = None, **scoring: Any
) -> dict[str, Any]:
    summary = folder.summary()
    log = read_episodes(folder.episodes_file, **reading or {})
    content = log_content(log, None if reading else summary["metrics"], **scoring)
    content["facts"] = {
        "Game": summary["env"],
        "Learner": f"{summary['learner']}, {summary['preset']}",
        "Seed": summary["seed"],
        "Training": f"{'converged' if summary['converged'] else 'did not converge'}, "
        f"{summary['steps']:,} steps",
        **{f"Accuracy, {g.replace('_', '-')}": _accuracy(summary, g) for g in summary["accuracy"]},
        **{
            f"Without noise, {g.replace('_', '-')}": percent_text(s)
            for g, s in summary.get("noiseless_accuracy", {}).items()
        },
    }
    population, changes = population_content(summary), snapshot_chart(folder)
    content["notes"] += [_WHOLE_RUN] * bool(reading) + [_FIRST_PAIR] * bool(population)
    content["notes"] += summary["advice"]
    charts = list(filter(None, [generations_chart(summary), learning_curves(folder)]))
    content["figures"] += filter(None, [*charts, changes, population and population["chart"]])
    is_as_played = not (reading or scoring.get("group_by"))
    return content | {
        "population": population,
        "timeline": snapshot_timeline(folder),
        "changes": changes,
        "charts": charts,
        "pictures": _pictures(folder, summary, log) if is_as_played else [],
        "settings": folder.settings(),
    }


def _pictures(folder: RunFolder, summary: dict[str, Any], log: pd.DataFrame) -> list[Picture]:
    if log.attrs["emcom"].get("guess") == "meaning":
        return []  # Only set games have pictures, so this page needs none of the run's code.
    try:
        config = checked(folder, folder.config())
        deal = deal_test if summary["coverage"] else None
        return sample_pictures(config.game, config.learner.test_rounds, log, deal)
    except InputError as error:  # The photographs, or a user's own module, may be elsewhere.
        warnings.warn(f"the report has no pictures of rounds: {error}", stacklevel=2)
        return []


def _accuracy(summary: dict[str, Any], group: str) -> str:
    constant = summary["constant_guess"].get(group)
    beside = "" if constant is None else f" (best constant guess {percent_text(constant)})"
    return f"{percent_text(summary['accuracy'][group])}{beside}"
