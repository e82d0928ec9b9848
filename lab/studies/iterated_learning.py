"""Ren et al. (2020): does a language gain structure as it passes through generations?"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics import topsim

from ..analysis.results import Chart, Findings, Panel, claim
from ..analysis.uncertainty import mean_of
from ..runs.config import resolve
from ..sweeps.grid import Sweep
from .shared.conditions import (
    BOTH_BY_REWARD,
    INTERVALS,
    Values,
    column,
    course_and_end,
    departures,
    gain,
    grouped,
    mean_curve,
    means_table,
    sweep_of,
)
from .shared.study import Options, Study

_GAME = {
    "attributes": [8, 8],
    "holdout": 0.125,
    "candidates": 15,
    "vocab_size": 8,
    "message_length": 2,
    "network": "lstm",
    "batch_size": 64,
    "eval_rounds": 224,
    "test_rounds": 640,
}
_PAPER = BOTH_BY_REWARD | _GAME | {"hidden": 128, "steps": 80 * 4_200}
_PAPER_GENERATIONS = {
    "generations": 80,
    "imitation_rounds": 100,
    "imitation_messages": "sampled",
    "imitation_steps": 1_200,
    "listening_steps": 200,
}
_FAST = _GAME | {
    "learner": "reinforce",
    "hidden": 32,
    "embedding": 8,
    "learning_rate": 1e-2,
    "speaker_entropy": 0.4,
    **dict.fromkeys(["entropy_fade", "decay_share", "weight_decay", "max_grad_norm"], 0.0),
    "steps": 25 * 400,
}
_FAST_GENERATIONS = _PAPER_GENERATIONS | {
    "generations": 25,
    "imitation_steps": 60,
    "listening_steps": 40,
}
_QUICK_GENERATIONS = {"generations": 3, "imitation_steps": 10, "listening_steps": 5}
_LONE, _ITERATED = "one pair", "generations"
_NEAR_ONE = 0.9
_NOTES = [
    "Rho is Pearson's, over all ordered pairs of objects, each with itself too. The table has it "
    "over all objects, and the curves and the first claim over the seen ones.",
    "The one pair has as many steps as all the generations together.",
    INTERVALS,
]


def pearson_rho(meanings: Any, messages: Any) -> float:
    return topsim(meanings, messages, correlation="pearson", pairs="with_self")


def _sweep(options: Options) -> Sweep:
    options.check_free("scores")
    is_paper = options.preset == "paper"
    settings, iterated = (_PAPER, _PAPER_GENERATIONS) if is_paper else (_FAST, _FAST_GENERATIONS)
    if options.quick:
        settings, iterated = settings | {"steps": 90}, iterated | _QUICK_GENERATIONS
    own = {name: value for name, value in options.settings.items() if name in iterated}
    others = {name: value for name, value in options.settings.items() if name not in own}
    iterated, settings = iterated | own, settings | others
    config = resolve({"env": "RefGame-v0"} | settings | iterated)
    length = config.learner.steps // config.society.generations
    settings |= {"eval_every": length, "scores": f"{__name__}:pearson_rho"}
    options = replace(options, settings=others)
    return sweep_of(options, settings, [{}, iterated], seeds=32)


def _name(case: Values) -> str:
    return _ITERATED if case else _LONE


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    groups = grouped(table, sweep, _name)
    iterated, lone = groups[_ITERATED], groups[_LONE]
    curves = (np.array(curve, dtype=float) for curve in iterated.get("rho_curve", ()))
    rise = mean_of(curve[-1] - curve[0] for curve in curves)
    claims = [
        claim("Rho is higher in the last generation than in the first", "above 0", rise, above=0),
        claim(
            "Rho ends higher than that of one pair",
            "above 0",
            gain(iterated, lone, "pearson_rho"),
            above=0,
        ),
        claim(
            f"Rho nears 1 (ends above {_NEAR_ONE})",
            "near 1",
            mean_of(column(iterated, "pearson_rho"), "rho"),
            above=_NEAR_ONE,
        ),
    ]
    headings = {"pearson_rho": "Rho", "accuracy_seen": "Seen, %", "accuracy_unseen": "Unseen, %"}
    length = int(sweep.settings["eval_every"])

    def panel(title: str, curve: str, score: str) -> Panel:
        series = [mean_curve(name, runs, curve, length) for name, runs in groups.items()]
        return Panel(title, "generation, or as many steps", "", series, score=score)

    panels = [
        panel("rho", "rho_curve", "rho"),
        panel("unseen accuracy", "unseen_curve", "accuracy"),
    ]
    chart = Chart("iterated-learning", "The language at the end of each generation", panels)
    notes = departures(sweep.settings | sweep.cases[1], _PAPER | _PAPER_GENERATIONS) + _NOTES
    return Findings(claims, [means_table("At the end", groups, headings)], [chart], notes)


_measure = partial(course_and_end, rho_curve="language/pearson_rho", unseen_curve="accuracy/unseen")
STUDY = Study(_sweep, _read, lambda options: _measure)
