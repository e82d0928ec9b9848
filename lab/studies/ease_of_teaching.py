"""Li and Bowling (2019): does a speaker that keeps teaching new listeners find more structure?"""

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


def _sweep(options: Options) -> Sweep:
    options.check_free("attributes", "vocab_size", "message_length")
    is_paper = options.preset == "paper"
    settings = (_PAPER if is_paper else _FAST) | (_QUICK if options.quick else {})
    own = {k: v for k, v in options.settings.items() if k in ("steps", "reset_every")}
    others = {name: value for name, value in options.settings.items() if name not in own}
    lifetime = own.pop("reset_every", settings["eval_every"])
    settings |= own | {"eval_every": lifetime}
    resets = {"reset_every": lifetime, "reset_optimizers": "all"}
    cases: list[Values] = [{}, resets]
    for count in (2, 10) if is_paper else ():
        several = {"listeners": count, "audience": True}
        cases += [several, several | resets, several | resets | {"stagger_resets": True}]
    teaching = {"steps": 40, "eval_every": 10} if options.quick else _TEACHING
    cases += [teaching | {"speaker": language} for language in _LANGUAGES.values()]
    options = replace(options, settings=others)
    return sweep_of(options, settings, cases, seeds=1_000 if is_paper else 10)


def _name(case: Values) -> str:
    if "speaker" in case:
        return next(name for name, language in _LANGUAGES.items() if language == case["speaker"])
    regime = (
        _STAGGERED if "stagger_resets" in case else _TOGETHER if "reset_every" in case else _KEPT
    )
    return _title(regime, case.get("listeners", 1))


def _title(regime: str, listeners: int) -> str:
    return regime if listeners == 1 else f"{regime}, {listeners} listeners"


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = table.assign(speed=[np.mean(curve) for curve in table.get("accuracy_curve", ())])
    groups = grouped(table, sweep, _name)
    taught = {name: groups.pop(name) for name in _LANGUAGES}
    faster = gain(taught["compositional"], taught["permuted"], "speed")
    text = "A compositional language is taught faster than a permuted one (points of accuracy)"
    claims = [*_claims(groups), claim(text, "above 0", faster, above=0, percent=True)]
    tables = [
        means_table("At the end", groups, {_RHO: "Rho", "accuracy_seen": "Accuracy, %"}),
        means_table("Fixed languages", taught, {"speed": "Speed of teaching, %"}),
    ]
    rho = [mean_curve(name, runs, "rho_curve") for name, runs in groups.items()]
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
        if worse in groups:
            ours, published = (
                gain(groups[better], groups[worse], _RHO),
                levels[better] - levels[worse],
            )
            text = f"Rho is higher with {better} than with {worse}"
            claims.append(claim(text, f"by {published:.2f}", ours, above=0))
    for name in (name for name in levels if name in groups):
        rho, ours = levels[name], mean_of(column(groups[name], _RHO), _RHO)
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
STUDY = Study(_sweep, _read, lambda options: _measure)
