"""The capacity paper's teaching study, Figure 8: a fixed speaker, and a small listener."""

import numpy as np
import pandas as pd

from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Chart, Claim, Findings, Panel, Series, claim
from ...analysis.uncertainty import difference, mean_of, share_of, spread_of
from ...runs.config import resolve
from ...sweeps.grid import Sweep
from ..shared.study import Options, Study, compiled_only

LANGUAGES = {
    "LA": "aa ab ac ba bb bc ca cb cc",
    "LB": "aa ab bb dc ac bc ca cb cc",
    "LC": "bb cc ca dd aa cd da dc ba",
}
_NAMES = {f"language:{words}": name for name, words in LANGUAGES.items()}
_NOTES = [
    "LB and LC are ours, with the MIS of the paper's (0.83 and 0.41); LA has MIS 1. That is "
    "for a listener that is always right, and random languages then average 0.7 to 0.8.",
    "A listener has learned a language when its greedy accuracy reaches 1. A claim that it learns "
    "or does not is about the majority of runs.",
    "Speed of learning is the mean greedy accuracy over the whole run. Intervals are 95%.",
]


def _sweep(options: Options) -> Sweep:
    options.check_free("env", "learner", "attributes", "message_length", "hidden")
    options.check_free("speaker", "listener", "patience")
    settings = {"env": "RefGame-v0", "patience": 0, "test_rounds": 9}
    settings["steps"] = 1_000 if options.quick else 10_000
    grid = {"speaker": list(_NAMES), "hidden": [1, 2, 3, 8] if options.quick else [*range(1, 9)]}
    return compiled_only(options.sweep(settings | options.settings, grid, seeds=50, quick_seeds=3))


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = table.assign(language=table["speaker"].map(_NAMES), speed=table["curve"].map(np.mean))
    rows = [
        [
            str(hidden),
            language,
            share_of(runs["converged"]).text(percent=True),
            mean_of(runs["accuracy_seen"], "accuracy").text(percent=True),
            mean_of(runs["speed"], "accuracy").text(percent=True),
        ]
        for (hidden, language), runs in table.groupby(["hidden", "language"])
    ]
    headings = ["Hidden", "Language", "Learned, %", "Best accuracy, %", "Mean accuracy, %"]
    tables = [Table("What each listener learns", headings, rows)]
    return Findings(_claims(table), tables, [_curves(table, sweep)], _NOTES)


def _claims(table: pd.DataFrame) -> list[Claim]:
    def runs(language: str, hidden: int) -> pd.DataFrame:
        return table[(table["language"] == language) & (table["hidden"] == hidden)]

    claims = []
    for hidden, language in ((hidden, language) for hidden in (1, 2) for language in LANGUAGES):
        share = share_of(runs(language, hidden)["converged"])
        if (hidden, language) == (2, "LA"):
            text = "Hidden 2 learns LA (% of runs)"
            claims.append(claim(text, "yes", share, above=0.5, percent=True))
        else:
            text = f"Hidden {hidden} does not learn {language} (% of runs that do)"
            claims.append(claim(text, "none do", share, below=0.5, percent=True))
    for language in LANGUAGES:
        gain = difference(runs(language, 8)["speed"], runs(language, 3)["speed"])
        text = f"Hidden 8 learns {language} faster than hidden 3 (points of mean accuracy)"
        claims.append(claim(text, "above 0", gain, above=0, percent=True))
    return claims


def _curves(table: pd.DataFrame, sweep: Sweep) -> Chart:
    settings = resolve(sweep.settings).learner

    def curve(language: str, runs: pd.DataFrame) -> Series:
        by_step = np.array(runs["curve"].tolist()).T
        steps = np.minimum(settings.eval_every * (1 + np.arange(len(by_step))), settings.steps)
        return Series.of(language, dict(zip(steps, map(spread_of, by_step), strict=True)))

    panels = [
        Panel(f"hidden {hidden}", "step", "accuracy", [curve(*g) for g in runs.groupby("language")])
        for hidden, runs in table.groupby("hidden")
    ]
    return Chart("figure-8", "Figure 8: mean accuracy and its standard deviation", panels, 4)


STUDY = Study(_sweep, _read)
