"""Appendix C of the generalizations paper: the three games over four sizes of channel."""

from itertools import product

import pandas as pd

from ...analysis.results import Chart, Claim, Findings, claim
from ...analysis.uncertainty import Estimate, mean_of, number_text
from ...sweeps.grid import Sweep
from ..shared.study import Options, Study
from . import published, set_games
from .set_games import COLUMNS, KINDS

CHANNELS = {"S": (3, 3), "M": (5, 5), "L": (100, 20), "XL": (1000, 20)}
"""The paper's vocabularies and lengths. Its speaker has two more symbols, and its length seems to
count the start and the end, which -v1 follows."""
_UNCOUNTED = 2
_KEYS = ["data", "game", "channel"]
_LEARNED = 0.55
_NOTE = (
    "A claim's interval is over pairs of runs that differ only in what it compares: over games "
    "and seeds for a change of channel, and over channels and seeds for a change of game. The "
    "published H(M|C) at L and XL is only the logarithm of the authors' sample, which seems to "
    "have had about 100,000 messages."
)


def _sweep(options: Options) -> Sweep:
    options.check_free("vocab_size", "message_length")
    pairs = product(set_games.data_sets(options), KINDS)
    shift = _UNCOUNTED * options.game_version
    # The paper's, where photographs would get linear agents.
    network = {"network": "gru"} if options.game_version else {}
    games = [set_games.game_case(options, data, kind, **network) for data, kind in pairs]
    channels = [
        {"vocab_size": size + shift, "message_length": length - shift}
        for size, length in CHANNELS.values()
    ]
    return options.sweep({}, {"game": games, "channel": channels}, seeds=3, quick_seeds=1)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    shift = 0 if set_games.is_on_v0(table) else _UNCOUNTED
    names = {size + shift: name for name, (size, _) in CHANNELS.items()}
    table = set_games.labelled(table).assign(channel=table["vocab_size"].map(names))
    claims, charts = [], []
    for data, runs in table.groupby("data", sort=False):
        claims += _claims(data, runs)
        panels = set_games.score_panels(runs, _KEYS, published.CHANNELS, "channel", "game")
        charts.append(Chart(f"channel-size-{data.lower()}", f"{data}, by channel", panels))
    tables = [set_games.score_table("Accuracy and language", table, _KEYS, published.CHANNELS)]
    return Findings(claims, tables, charts, [*set_games.language_notes(table), _NOTE])


def _claims(data: str, runs: pd.DataFrame) -> list[Claim]:
    theirs = pd.DataFrame(
        [(*key, 0, *row) for key, row in published.CHANNELS.items() if key[0] == data],
        columns=[*_KEYS, "seed", *COLUMNS],
    )
    gaps = [
        ("accuracy_seen", "channel", "XL", "S"),
        ("accuracy_unseen", "channel", "XL", "S"),
        ("sampled_entropy", "channel", "XL", "S"),
        ("sampled_ami", "channel", "M", "XL"),
        *(("sampled_entropy", "game", "ref", kind) for kind in KINDS[1:]),
        *product(["sampled_ami", "rho_edit"], ["game"], KINDS[1:], ["ref"]),
        *([("rho_edit", "channel", "XL", "S")] if data == "ShapeWorld" else []),
    ]
    failing = "S" if data == "ShapeWorld" else "XL"
    cell = f"game == 'concept' and channel == '{failing}'"
    claims = [
        claim(
            f"{data}: concept fails to learn at {failing} (seen accuracy under {_LEARNED:.0%})",
            mean_of(theirs.query(cell)["accuracy_seen"]).text(percent=True),
            mean_of(runs.query(cell)["accuracy_seen"]),
            below=_LEARNED,
            percent=True,
        )
    ]
    for gap in gaps:
        column, _, higher, lower = gap
        percent = column.startswith("accuracy")
        text = f"{data}: {higher} exceeds {lower} in {COLUMNS[column]}"
        figure = number_text(_paired(theirs, *gap).mean, percent)
        claims.append(claim(text, figure, _paired(runs, *gap), above=0, percent=percent))
    return claims


def _paired(runs: pd.DataFrame, column: str, axis: str, higher: str, lower: str) -> Estimate:
    if column not in runs:
        return Estimate()
    others = [key for key in ("game", "channel", "seed") if key != axis]
    wide = runs.pivot(index=others, columns=axis, values=column).reindex(columns=[higher, lower])
    return mean_of(wide[higher].astype(float) - wide[lower].astype(float))


STUDY = Study(_sweep, _read, set_games.language_measure)
