"""Li and Bowling (2019): does a speaker that keeps teaching new listeners find more structure?"""

import math
from dataclasses import replace
from functools import partial
from string import ascii_lowercase

import numpy as np
import pandas as pd

from ..analysis.results import Chart, Claim, Findings, Panel, claim
from ..analysis.uncertainty import mean_of
from ..sweeps.grid import Sweep
from .shared.conditions import (
    BOTH_BY_REWARD,
    INTERVALS,
    Groups,
    column,
    course_and_end,
    departures,
    gain,
    mean_curve,
    means_table,
    sweep_of,
)
from .shared.study import ABOUT, Options, Study

_PAPER = BOTH_BY_REWARD | {
    "attributes": [8, 4],
    "candidates": 5,
    "vocab_size": 8,
    "message_length": 2,
    "network": "lstm",
    "hidden": 100,
    "batch_size": 100,
    "steps": 300_000,
    "eval_every": 6_000,
    "eval_rounds": 320,
    "test_rounds": 1_600,
}
_FAST = _PAPER | {"embedding": 8, "learning_rate": 3e-3, "steps": 16_000, "eval_every": 1_000}
_QUICK = {"hidden": 16, "steps": 60, "eval_every": 20}
_TEACHING = {"steps": 500, "eval_every": 50}
_KEPT, _TOGETHER, _STAGGERED = "no reset", "resets", "staggered resets"
_PUBLISHED = {
    _KEPT: {1: 0.51, 2: 0.53},
    _TOGETHER: {1: 0.59, 2: 0.59, 10: 0.59},
    _STAGGERED: {2: 0.57, 10: 0.56},
}
# A step takes as long again with each listener, so the fast preset gives audiences fewer seeds.
_SHARE_OF_SEEDS = {2: 1 / 4, 10: 1 / 16}
_PUBLISHED_ACCURACY = 0.97
_RHO = "topsim_with_self"
_WORDS = [ascii_lowercase[a] + ascii_lowercase[b] for a, b in np.ndindex(8, 4)]
_LANGUAGES = {
    "compositional": f"language:{' '.join(_WORDS)}",
    "permuted": f"language:{' '.join(np.random.default_rng(0).permutation(_WORDS))}",
}
_NOTES = [
    "Rho is Spearman's, over all ordered pairs of objects, each with itself too, as in the paper. "
    "The curve is over distinct objects, which gives lower values.",
    "Speed of teaching is a new listener's mean accuracy as it learns a fixed language. The "
    "permuted language has the compositional one's messages, dealt to the objects at random.",
    f'"About" means within {ABOUT}. {INTERVALS}',
]


def _sweep_with(options: Options, listeners: int) -> Sweep:
    options.check_free("attributes", "vocab_size", "message_length", "listeners", "audience")
    is_paper = options.preset == "paper"
    settings = (_PAPER if is_paper else _FAST) | (_QUICK if options.quick else {})
    own = {k: v for k, v in options.settings.items() if k in ("steps", "reset_every")}
    others = {name: value for name, value in options.settings.items() if name not in own}
    lifetime = own.pop("reset_every", settings["eval_every"])
    settings |= own | {"eval_every": lifetime}
    resets = {"reset_every": lifetime, "reset_optimizers": "all"}
    if listeners == 1:
        teaching = {"steps": 40, "eval_every": 10} if options.quick else _TEACHING
        cases = [{}, resets, *(teaching | {"speaker": each} for each in _LANGUAGES.values())]
    else:
        several = {"listeners": listeners, "audience": True}
        cases = [several, several | resets, several | resets | {"stagger_resets": True}]
    options = replace(options, settings=others)
    return sweep_of(options, settings, cases, seeds=1_000 if is_paper else 40)


def _audiences(options: Options) -> dict[str, Sweep]:
    sweeps = {}
    for listeners, share in _SHARE_OF_SEEDS.items():
        sweep = _sweep_with(options, listeners)
        count = math.ceil(len(sweep.seeds) * (1 if options.preset == "paper" else share))
        # A trial has a folder of its own, since the full study could not go on from it.
        name = f"{listeners}-listeners{'-quick' * options.quick}"
        sweeps[name] = replace(sweep, seeds=sweep.seeds[:count])
    return sweeps


def _name(run: pd.Series) -> str:
    given = {name: value for name, value in run.dropna().items() if value}
    for name, language in _LANGUAGES.items():
        if given.get("speaker") == language:
            return name
    regime = (
        _STAGGERED if "stagger_resets" in given else _TOGETHER if "reset_every" in given else _KEPT
    )
    return _title(regime, int(given.get("listeners", 1)))


def _title(regime: str, listeners: int) -> str:
    return regime if listeners == 1 else f"{regime}, {listeners} listeners"


_TITLES = [
    _title(regime, listeners)
    for listeners in (1, *_SHARE_OF_SEEDS)
    for regime in (_KEPT, _TOGETHER, *[_STAGGERED] * (listeners > 1))
]


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = table.assign(speed=[np.mean(curve) for curve in table.get("accuracy_curve", ())])
    varied = table.reindex(columns=["speaker", "listeners", "reset_every", "stagger_resets"])
    names = np.array([_name(run) for _, run in varied.iterrows()], dtype=object)
    groups = {name: table[names == name].set_index("seed") for name in (*_TITLES, *_LANGUAGES)}
    taught = {name: groups.pop(name) for name in _LANGUAGES}
    faster = gain(taught["compositional"], taught["permuted"], "speed")
    text = "A compositional language is taught faster than a permuted one (points of accuracy)"
    claims = [*_claims(groups), claim(text, "above 0", faster, above=0, percent=True)]
    tables = [
        means_table("At the end", groups, {_RHO: "Rho", "accuracy_seen": "Accuracy, %"}),
        means_table("Fixed languages", taught, {"speed": "Speed of teaching, %"}),
    ]
    rho = [mean_curve(name, groups[name], "rho_curve") for name in (_KEPT, _TOGETHER)]
    learning = [mean_curve(name, runs, "accuracy_curve") for name, runs in taught.items()]
    panels = [
        Panel("an emerging language", "step", "rho over distinct objects", rho, score="rho"),
        Panel("teaching a fixed language", "step of the new listener", "accuracy", learning),
    ]
    chart = Chart("ease-of-teaching", "Resetting the listener, and teaching a new one", panels)
    notes = departures(sweep.settings | sweep.cases[1], _PAPER | {"reset_every": 6_000}) + _NOTES
    return Findings(claims, tables, [chart], notes)


def _claims(groups: Groups) -> list[Claim]:
    levels = {
        _title(regime, listeners): rho
        for regime, by_listeners in _PUBLISHED.items()
        for listeners, rho in by_listeners.items()
    }
    claims = []
    rivals = [(_KEPT, 1), (_KEPT, 2), (_STAGGERED, 2), (_STAGGERED, 10)]
    for better, worse in ((_title(_TOGETHER, count), _title(r, count)) for r, count in rivals):
        text = f"Rho is higher with {better} than with {worse}"
        ours = gain(groups[better], groups[worse], _RHO)
        claims.append(claim(text, f"by {levels[better] - levels[worse]:.2f}", ours, above=0))
    for name, rho in levels.items():
        ours = mean_of(column(groups[name], _RHO), _RHO)
        claims.append(claim(f"Rho with {name}", f"about {rho}", ours, rho - ABOUT, rho + ABOUT))
    for name in (_KEPT, _TOGETHER):
        ours, least = (
            mean_of(column(groups[name], "accuracy_seen"), "accuracy"),
            _PUBLISHED_ACCURACY - ABOUT,
        )
        text = f"Accuracy with {name} is no lower than the paper's (%)"
        claims.append(claim(text, "about 97", ours, above=least, percent=True))
    return claims


_measure = partial(
    course_and_end, rho_curve="language/topsim_distinct", accuracy_curve="accuracy/seen"
)
STUDY = Study(
    partial(_sweep_with, listeners=1), _read, lambda options: _measure, side_sweeps=_audiences
)
