"""Appendix G of the generalizations paper: is the language compositional enough to predict?"""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from emcom.metrics.errors import InputError
from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Chart, Claim, Findings, Panel, Series, claim
from ...analysis.uncertainty import Estimate, mean_of, number_text
from ...sweeps.grid import Sweep
from ..shared.study import Options, Study
from . import published, set_games

LANGUAGES = {
    "own": "Speaker's own",
    "same_concept": "Same concept",
    "acre": "ACRe",
    "acre_likeliest": "ACRe, likeliest",
    "closest_concept": "Closest concept",
    "any_concept": "Any concept",
    "random": "Random symbols",
}
FIGURES = list(product(["accuracy", "bleu1"], ["train", "test"]))
HEADINGS = ["Accuracy, train", "Accuracy, test", "BLEU-1, train", "BLEU-1, test"]
NOTES = [
    "Accuracy is the trained listener's, in %. Test concepts are held out from ACRe, not from the "
    "agents. BLEU-1 compares a message with all that the speaker said about its concept in the "
    "same rounds. Messages are sampled unless marked as likeliest."
]
# A figure, the language that the paper finds higher on it, and the one that it finds lower.
_ORDERINGS = [
    (("accuracy", "train"), "acre", "closest_concept"),
    (("accuracy", "test"), "acre", "closest_concept"),
    (("accuracy", "test"), "acre", "any_concept"),
    (("accuracy", "test"), "own", "acre"),
    (("bleu1", "test"), "acre", "closest_concept"),
]


def measure(run: Path, quick: bool, preset: str) -> dict[str, Any]:
    from ...runs.evaluation.acre import acre

    result = acre(run, quick=quick, preset="paper" if preset == "paper" else "fast")
    return {"acre_wall_time": result["wall_time"]} | {
        _column(language, figure): groups[figure[1]][figure[0]]
        for (language, groups), figure in product(result["languages"].items(), FIGURES)
    }


def _column(language: str, figure: tuple[str, str]) -> str:
    return "/".join([language, *figure])


def _sweep(options: Options) -> Sweep:
    options.check_free("holdout")
    if options.data == "birds":
        raise InputError("ACRe composes ShapeWorld's formulas, and Birds has none; drop --data")
    kinds = ("setref", "concept")
    games = [set_games.game_case(options, "ShapeWorld", kind, holdout=0.0) for kind in kinds]
    return options.sweep({}, {"game": games}, seeds=5, quick_seeds=1)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    by_game = dict(list(set_games.labelled(table).groupby("game", sort=False)))
    rows = [
        [game, name, *(_cell(runs, game, language, figure) for figure in FIGURES)]
        for (game, runs), (language, name) in product(by_game.items(), LANGUAGES.items())
    ]
    return Findings(
        [claim for game, runs in by_game.items() for claim in _claims(game, runs)],
        [Table("ACRe and its baselines", ["Game", "Message", *HEADINGS], rows)],
        [Chart("acre", "ACRe and its baselines", [_panel(by_game, f) for f in FIGURES], 2)],
        [*NOTES, "Intervals are 95%, over seeds; the published figure is in parentheses."],
    )


def _published(game: str, language: str, figure: tuple[str, str]) -> float | None:
    row = published.ACRE.get((game, language))
    return row[FIGURES.index(figure)] if row else None


def _cell(runs: pd.DataFrame, game: str, language: str, figure: tuple[str, str]) -> str:
    ours = mean_of(runs[_column(language, figure)], figure[0])
    return set_games.beside(ours, _published(game, language, figure), percent=True)


def _claims(game: str, runs: pd.DataFrame) -> list[Claim]:
    claims = []
    for figure, higher, lower in _ORDERINGS:
        index = FIGURES.index(figure)
        gap = published.ACRE[game, higher][index] - published.ACRE[game, lower][index]
        ours = mean_of(runs[_column(higher, figure)] - runs[_column(lower, figure)])
        text = f"{game}: {LANGUAGES[higher]} exceeds {LANGUAGES[lower]} ({HEADINGS[index]})"
        claims.append(claim(text, number_text(gap, percent=True), ours, above=0, percent=True))
    return claims


def _panel(by_game: dict[str, pd.DataFrame], figure: tuple[str, str]) -> Panel:
    series = []
    for game, runs in by_game.items():
        ours = {name: mean_of(runs[_column(key, figure)]) for key, name in LANGUAGES.items()}
        figures = {name: _published(game, key, figure) for key, name in LANGUAGES.items()}
        theirs = {name: Estimate(value) for name, value in figures.items() if value is not None}
        series += [Series.of(game, ours), Series.of(f"{game}: published", theirs, reference=True)]
    return Panel(HEADINGS[FIGURES.index(figure)], "", "", series, score=figure[0])


STUDY = Study(
    _sweep, _read, lambda options: partial(measure, quick=options.quick, preset=options.preset)
)
