"""Appendix D of the generalizations paper: how well can a listener do, given the truth?"""

import warnings
from pathlib import Path

import pandas as pd

from emcom.metrics.errors import InputError
from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Chart, Findings, Panel, Series, claim
from ...analysis.uncertainty import Estimate, mean_of, number_text
from ...sweeps.grid import Sweep
from ..shared.study import ABOUT, Options, Study
from . import published, set_games

_GROUPS = ("seen", "unseen")
_NEAR_PERFECT = 0.99
_NOTES = [
    "On ShapeWorld the speaker says the concept's formula, word by word. On Birds it says a random "
    "caption of the class. Intervals are 95%, over seeds; the published figure is in parentheses."
]


def _sweep(options: Options) -> Sweep:
    options.check_free("speaker", "listener", "observation")
    if options.data == "birds" and not options.captions:
        raise InputError("on Birds this study needs people's captions; give --captions DIR")
    games = []
    if options.data != "birds":
        if not options.captions and options.data is None:
            warnings.warn("leaving out Birds; give --captions DIR", stacklevel=2)
        games += [
            set_games.game_case(options, "ShapeWorld", "concept", speaker="scripted", observation=o)
            for o in ("attributes", "images")
        ]
    if options.captions and options.data != "shapeworld":
        speaker = f"captions:{Path(options.captions).expanduser().absolute()}"
        channel = {"vocab_size": 1_000, "message_length": 20}
        games.append(set_games.game_case(options, "Birds", "concept", speaker=speaker, **channel))
    return options.sweep({}, {"game": games}, seeds=5, quick_seeds=1)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = set_games.labelled(table)
    table["input"] = table.reindex(columns=["observation"])["observation"].fillna("photographs")
    claims, rows, series = [], [], []
    for (data, source), runs in table.groupby(["data", "input"], sort=False):
        ours = {group: mean_of(runs.get(f"accuracy_{group}", []), "accuracy") for group in _GROUPS}
        theirs = dict(zip(_GROUPS, published.IDEAL_LANGUAGE[data], strict=True))
        rows.append([data, source, *(set_games.beside(ours[g], theirs[g], True) for g in _GROUPS)])
        series.append(Series.of(source, ours))
        if source != "attributes":
            figures = {group: Estimate(figure) for group, figure in theirs.items()}
            series.append(Series.of(f"{source}: published", figures, reference=True))
        for group, figure in theirs.items():
            if data == "Birds":
                text, ends = "as published", (figure - ABOUT, figure + ABOUT)
            else:
                text, ends = f"above {_NEAR_PERFECT:.0%}", (_NEAR_PERFECT, float("inf"))
            text = f"{data}, from {source}: {group} accuracy is {text}"
            claims.append(claim(text, number_text(figure, True), ours[group], *ends, percent=True))
    tables = [Table("The listener's accuracy, %", ["Data", "Input", "Seen", "Unseen"], rows)]
    panel = Panel("A listener given the true concept", "concepts", "accuracy", series)
    return Findings(claims, tables, [Chart("ideal-language", "Ideal language", [panel])], _NOTES)


STUDY = Study(_sweep, _read)
