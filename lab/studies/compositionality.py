"""Chaabouni et al. (2020): what do large inputs, and what does compositionality, do for a pair?"""

import math
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from ..analysis.results import Chart, Claim, Findings, Panel, Series, claim
from ..analysis.uncertainty import Estimate, difference, mean_of
from ..sweeps.grid import Sweep
from .shared.conditions import (
    PLAIN_REINFORCE,
    Groups,
    Values,
    column,
    departures,
    grouped,
    means_table,
    sweep_of,
)
from .shared.study import Options, Study

_PAPER = PLAIN_REINFORCE | {
    "holdout": 0.1,
    "vocab_size": 100,
    "message_length": 3,
    "network": "gru",
    "hidden": 500,
    "batch_size": 5_120,
    "learning_rate": 1e-3,
    "speaker_entropy": 0.5,
    "steps": 100_000,
    "eval_every": 1_000,
}
_FAST = {
    "learner": "reinforce",
    "holdout": 0.1,
    "vocab_size": 25,
    "message_length": 3,
    "network": "gru",
    "hidden": 32,
    "embedding": 16,
    "batch_size": 128,
    "learning_rate": 1.5e-2,
    "steps": 1_000,
    "eval_every": 1_000,
}
_INPUTS = {
    "paper": [
        *([values] * 2 for values in (4, 10, 16, 25, 50, 100)),
        *([values] * 3 for values in (5, 10)),
        *([values] * 4 for values in (2, 3, 4, 5)),
    ],
    "fast": [[5, 5], [10, 10], [20, 20]],
    "quick": [[4, 4], [6, 6]],
}
_TEACHING_STEPS = {"paper": 1_000, "fast": 40, "quick": 3}
_SCORES = {"topsim_distinct": "Rho", "posdis": "posdis", "bosdis": "bosdis"}
_LEARNED, _GENERALISES, _WEAK = 0.95, 0.9, 0.3
_NOTES = [
    f"Correlations are over the runs with a seen accuracy of {_LEARNED:.0%} or more. They are "
    "Spearman's within each input space, pooled, with Fisher's interval. "
    f'"No correlation" means within {_WEAK} of 0.',
    "Ease of teaching is the mean accuracy of one new listener as it learns from the speaker.",
    "EGG's own re-run of 2 x 100 with the paper's agents has 99% seen, 91% unseen, rho 0.53, "
    "posdis 0.32 and bosdis 0.67.",
    "Intervals are 95%.",
]


def _size(options: Options) -> str:
    return "quick" if options.quick else options.preset


def _sweep(options: Options) -> Sweep:
    options.check_not_plain()
    settings = _PAPER if options.preset == "paper" else _FAST
    settings = settings | ({"hidden": 8, "batch_size": 32, "steps": 10} if options.quick else {})
    cases = [{"attributes": attributes} for attributes in _INPUTS[_size(options)]]
    return sweep_of(options, settings, cases, seeds=40)


def _measure(steps: int, run: Path) -> Values:
    from ..runs.evaluation.probes import speed_of_teaching

    return {"ease_of_teaching": speed_of_teaching(run, steps)}


def _name(case: Values) -> str:
    return f"{len(case['attributes'])} x {case['attributes'][0]}"


def pooled_correlation(groups: list[pd.DataFrame], first: str, second: str) -> Estimate:
    """Within each group, so that what differs between the groups cannot pass for a relation."""
    parts = (
        pd.concat([column(runs, first), column(runs, second)], axis=1).dropna() for runs in groups
    )
    ranks = [part.rank() / (len(part) + 1) - 0.5 for part in parts if part.nunique().min() > 1]
    freedom = sum(map(len, ranks)) - len(ranks) - 2
    if freedom < 1:
        return Estimate()
    value = float(pd.concat(ranks).corr().iloc[0, 1])
    # The variance of Fisher's z for ranks is that of Bonett and Wright (2000).
    margin = stats.norm.ppf(0.975) * math.sqrt((1 + value**2 / 2) / freedom)
    centre = np.arctanh(np.clip(value, -0.999999, 0.999999))
    return Estimate(value, float(np.tanh(centre - margin)), float(np.tanh(centre + margin)))


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    groups = grouped(table, sweep, _name)
    sizes = {_name(case): math.prod(case["attributes"]) for case in sweep.cases}
    groups = {name: groups[name] for name in sorted(groups, key=sizes.__getitem__)}
    learned = {
        name: runs[column(runs, "accuracy_seen") >= _LEARNED] for name, runs in groups.items()
    }
    headings = {"accuracy_seen": "Seen, %", "accuracy_unseen": "Unseen, %"} | _SCORES
    accuracy = [
        Series.of(
            group, {n: mean_of(column(runs, f"accuracy_{group}")) for n, runs in groups.items()}
        )
        for group in ("seen", "unseen")
    ]
    panels = [
        Panel("accuracy", "attributes x values", "", accuracy, score="accuracy"),
        _scatter("unseen accuracy", learned, "accuracy_unseen"),
        _scatter("ease of teaching", learned, "ease_of_teaching"),
    ]
    count = f"{sum(map(len, learned.values()))} of {len(table)} runs are in the correlations."
    return Findings(
        _claims(groups, learned),
        [means_table("By input space", groups, headings)],
        [Chart("compositionality", "Input size, generalisation and compositionality", panels)],
        [*departures(sweep.settings | sweep.cases[0], _PAPER | sweep.cases[0]), count, *_NOTES],
    )


def _scatter(title: str, groups: Groups, key: str) -> Panel:
    series = []
    for name, runs in groups.items():
        known = pd.concat([column(runs, "topsim_distinct"), column(runs, key)], axis=1).dropna()
        blank: list[float | None] = [None] * len(known)
        series.append(Series(name, known.iloc[:, 0].tolist(), known[key].tolist(), blank, blank))
    return Panel(title, "rho", "", series, score=key, dots=True)


def _claims(groups: Groups, learned: Groups) -> list[Claim]:
    (small, *_, large), runs = groups, list(learned.values())
    unseen = {name: column(groups[name], "accuracy_unseen") for name in (small, large)}
    rise = difference(unseen[large], unseen[small])
    claims = [
        claim(
            f"{large} generalises better than {small} (points)", "above 0", rise, 0, percent=True
        ),
        claim(
            f"{large} generalises (unseen, %, above {100 * _GENERALISES:.0f})",
            "large inputs do",
            mean_of(unseen[large], "accuracy"),
            above=_GENERALISES,
            percent=True,
        ),
    ]
    for key, title in _SCORES.items():
        ours = pooled_correlation(runs, key, "accuracy_unseen")
        text = f"{title} does not correlate with unseen accuracy"
        claims.append(claim(text, "no correlation", ours, -_WEAK, _WEAK))
    for key, title in _SCORES.items():
        ours = pooled_correlation(runs, key, "ease_of_teaching")
        claims.append(claim(f"{title} correlates with ease of teaching", "above 0", ours, above=0))
    return claims


STUDY = Study(_sweep, _read, lambda options: partial(_measure, _TEACHING_STEPS[_size(options)]))
