"""The generalizations paper's main study: how the game shapes the language."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Chart, Claim, Findings, claim
from ...analysis.uncertainty import difference, mean_of, number_text
from ...runs.folder.run_folder import RunFolder
from ...sweeps.grid import Sweep
from ..shared.study import Options, Study
from . import published, set_games
from .set_games import COLUMNS, KINDS

_KEYS = ["data", "game"]
# A score, the game that the paper finds higher on it, and the game that it finds lower.
_ORDERINGS = [
    ("accuracy_unseen", "ref", "setref"),
    ("accuracy_unseen", "setref", "concept"),
    ("sampled_entropy", "ref", "setref"),
    ("sampled_entropy", "setref", "concept"),
    ("sampled_ami", "setref", "ref"),
    ("sampled_ami", "concept", "setref"),
    *product(["rho_edit", "rho_hausdorff"], ["setref", "concept"], ["ref"]),
]


def measure(run: Path, messages: int) -> dict[str, Any]:
    from ...runs.evaluation.evaluate import evaluate

    figures = set_games.measure_language(run, messages)
    data, own, version = set_games.id_parts(RunFolder(run).settings()["env"])
    for kind in KINDS:
        env, is_own = set_games.game_id(data, kind, version), kind == own
        result = evaluate(
            run, env, sample=version > 0, controls=is_own, scores=False, regroup=False
        )
        shares = [share for group, share in result["accuracy"].items() if group != "held_out"]
        figures[f"accuracy_on_{kind}"] = float(np.mean(shares))
        if is_own:
            figures["accuracy_muted"] = result["muted"]["all"]
            figures["accuracy_shuffled"] = result["shuffled"]["all"]
    return figures


def _sweep(options: Options) -> Sweep:
    pairs = product(set_games.data_sets(options), KINDS)
    games = [set_games.game_case(options, data, kind) for data, kind in pairs]
    return options.sweep({}, {"game": games}, seeds=5, quick_seeds=1)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = set_games.labelled(table)
    by_data = dict(list(table.groupby("data", sort=False)))
    tables = [
        set_games.score_table("Accuracy and language", table, _KEYS, published.MAIN),
        _orderings(by_data),
        _cross_game(table),
        _checks(table),
    ]
    panels = set_games.score_panels(table, _KEYS, published.MAIN, x="game", colour="data")
    claims = [claim for data, runs in by_data.items() for claim in _claims(data, runs)]
    charts = [Chart("generalization", "Accuracy and language, by game", panels)]
    return Findings(claims, tables, charts, set_games.language_notes(table))


def _claims(data: str, runs: pd.DataFrame) -> list[Claim]:
    def values(kind: str, column: str) -> pd.Series:
        return runs[runs["game"] == kind].get(column, [])

    claims = []
    for column, higher, lower in _ORDERINGS:
        if data == "Birds" and column == "rho_hausdorff" and runs[column].isna().all():
            continue
        index, percent = list(COLUMNS).index(column), column.startswith("accuracy")
        gap = published.MAIN[data, higher][index] - published.MAIN[data, lower][index]
        ours = difference(values(higher, column), values(lower, column))
        text = f"{data}: {higher} exceeds {lower} in {COLUMNS[column].replace('Unseen', 'unseen')}"
        claims.append(claim(text, number_text(gap, percent), ours, above=0, percent=percent))
    for kind in KINDS[1:]:
        ours = difference(values(kind, "accuracy_on_ref"), values("ref", f"accuracy_on_{kind}"))
        text = f"{data}: {kind} pairs play ref better than ref pairs play {kind}, %"
        there = published.CROSS_GAME.get((data, kind, "ref"))
        back = published.CROSS_GAME.get((data, "ref", kind))
        theirs = number_text(there - back, percent=True) if there and back else "not measured"
        claims.append(claim(text, theirs, ours, above=0, percent=True))
    return claims


def _orderings(by_data: dict[str, pd.DataFrame]) -> Table:
    def order(means: pd.Series) -> str:
        return " > ".join(means.dropna().sort_values(ascending=False, kind="stable").index) or "n/a"

    rows = []
    for (data, runs), (index, (column, title)) in product(
        by_data.items(), enumerate(COLUMNS.items())
    ):
        ours = {kind: mean_of(part.get(column, [])).mean for kind, part in runs.groupby("game")}
        theirs = {kind: published.MAIN[data, kind][index] for kind in KINDS}
        rows.append([data, title, order(pd.Series(ours)), order(pd.Series(theirs))])
    return Table("The order of the means", ["Data", "Score", "Ours", "Published"], rows)


def _cross_game(table: pd.DataFrame) -> Table:
    rows = []
    for (data, game), runs in table.groupby(_KEYS, sort=False):
        ours = {kind: mean_of(runs[f"accuracy_on_{kind}"], "accuracy") for kind in KINDS}
        theirs = {kind: published.CROSS_GAME.get((data, game, kind)) for kind in KINDS}
        cells = [set_games.beside(ours[kind], theirs[kind], percent=True) for kind in KINDS]
        rows.append([data, game, *cells])
    headings = ["Data", "Trained on", *(f"On {kind}" for kind in KINDS)]
    return Table("Cross-game accuracy, %: the mean of seen and unseen", headings, rows)


def _checks(table: pd.DataFrame) -> Table:
    columns = {
        "likeliest_seen": "Seen, likeliest",
        "likeliest_unseen": "Unseen, likeliest",
        "accuracy_colour_only": "Colour-only concepts, likeliest",
        "accuracy_shape": "Shape concepts, likeliest",
        "accuracy_held_out": "Held-out photographs, likeliest",
        "accuracy_muted": "Channel muted",
        "accuracy_shuffled": "Messages shuffled",
    }
    shown = {column: title for column, title in columns.items() if column in table}
    rows = [
        [*key, *(mean_of(runs[column], "accuracy").text(percent=True) for column in shown)]
        for key, runs in table.groupby(_KEYS, sort=False)
    ]
    return Table("Further accuracies, %", ["Data", "Game", *shown.values()], rows)


STUDY = Study(
    _sweep, _read, lambda options: partial(measure, messages=set_games.message_count(options))
)
