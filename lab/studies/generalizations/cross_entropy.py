"""Appendix E of the generalizations paper: does the single-target ref game change anything?"""

import pandas as pd

from ...analysis.results import Chart, Claim, Findings, claim
from ...analysis.uncertainty import difference, number_text
from ...sweeps.grid import Sweep
from ..shared.study import Options, Study
from . import published, set_games
from .set_games import COLUMNS

_KEYS = ["data", "game"]
# The largest changes that still count as "no qualitative difference". Each is below the gap that
# the paper finds between its ref and setref games, on both data sets.
_TOLERANCES = {"sampled_entropy": 0.5, "sampled_ami": 0.1, "rho_edit": 0.1}
_NOTE = (
    "The two accuracies do not compare: the standard game labels each object, where chance is "
    "50%, and the single-target game picks one of 11."
)


def _sweep(options: Options) -> Sweep:
    options.check_free("single_target", "targets")
    games = [
        set_games.game_case(options, data, "ref", **variant)
        for data in set_games.data_sets(options)
        for variant in ({}, {"single_target": True})
    ]
    return options.sweep({}, {"game": games}, seeds=5, quick_seeds=1)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = set_games.labelled(table)
    table["game"] = table["game"].mask(
        table["single_target"].astype(str) == "True", "single target"
    )
    claims = [c for data, runs in table.groupby("data", sort=False) for c in _claims(data, runs)]
    tables = [set_games.score_table("Accuracy and language", table, _KEYS, published.MAIN)]
    panels = set_games.score_panels(table, _KEYS, published.MAIN, x="game", colour="data")
    charts = [Chart("cross-entropy", "The standard ref game and the single-target one", panels)]
    return Findings(claims, tables, charts, [*set_games.language_notes(table), _NOTE])


def _claims(data: str, runs: pd.DataFrame) -> list[Claim]:
    single = runs["game"] == "single target"
    theirs = [published.MAIN.get((data, game)) for game in ("single target", "ref")]
    claims = []
    for column, tolerance in _TOLERANCES.items():
        index = list(COLUMNS).index(column)
        gap = theirs[0][index] - theirs[1][index] if theirs[0] and theirs[1] else None
        text = f"{data}: a single target changes {COLUMNS[column]} by less than {tolerance}"
        ours = difference(runs.loc[single, column], runs.loc[~single, column])
        claims.append(claim(text, number_text(gap), ours, -tolerance, tolerance))
    return claims


STUDY = Study(_sweep, _read, set_games.language_measure)
