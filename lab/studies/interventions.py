"""The field's remedies for unstructured languages, side by side on one game."""

from dataclasses import replace

import pandas as pd

from emcom.metrics.errors import InputError
from emcom.metrics.terminal.text_tables import Table

from ..analysis.results import Chart, Findings, Series
from ..analysis.uncertainty import mean_of
from ..sweeps.grid import Sweep
from .shared.conditions import (
    INTERVALS,
    Groups,
    Values,
    gain,
    grouped,
    means_panel,
    means_table,
    over_members,
    steps_of,
    sweep_of,
)
from .shared.study import Options, Study

_SETTINGS = {
    "attributes": [8, 8],
    "holdout": 0.25,
    "vocab_size": 12,
    "learner": "reinforce",
    "hidden": 64,
    # The best without weight decay, in the search of benchmarks/interventions_tuning.toml.
    "learning_rate": 1e-2,
    "speaker_entropy": 0.5,
    "weight_decay": 0.0,
    "decay_share": 0.05,  # Less than a listener's life, so that the last one can learn.
    "batch_size": 32,
    "steps": 6_000,
    "eval_rounds": 48,
    "test_rounds": 64,
}
_SMALL, _MEMBERS, _LISTENERS, _GENERATIONS = 12, 4, 12, 6
# From the same search: the best decay for the baseline, and the best of all three together.
_DECAY = {"weight_decay": 0.3}
_RETUNED = {"learning_rate": 3e-2, "speaker_entropy": 1.0, "weight_decay": 0.1}
_NAMES = {
    "learning_rate": "weight decay, retuned",
    "weight_decay": "weight decay",
    "hidden": "small capacity",
    "reset_every": "resets",
    "generations": "generations",
    "speakers": "population",
}
_NONE = "none"
_SCORES = {"topsim_distinct": "Rho", "mis": "MIS", "accuracy_unseen": "Unseen, %"}
_NOTES = [
    "Every run has the same number of steps, whoever imitates in them. A population has as many "
    "for each member, and its figures are means over its speakers, and over its pairs.",
    "The baseline and the two rows with weight decay were tuned on another split. The other rows "
    "take the baseline's settings.",
    "Rho is over distinct objects. Chance for MIS is that of the same messages dealt to other "
    "objects.",
    f"{INTERVALS} There is no correction for the number of comparisons.",
]


def _sweep(options: Options) -> Sweep:
    if options.preset == "paper":
        raise InputError("no paper has this comparison, so it has no paper preset; drop --preset")
    settings = _SETTINGS | ({"steps": 120} if options.quick else {})
    steps = steps_of(options, settings["steps"])
    cases: list[Values] = [
        {},
        _DECAY,
        _RETUNED,
        {"hidden": _SMALL},
        {"reset_every": -(-steps // _LISTENERS)},
        {"generations": _GENERATIONS},
        {"speakers": _MEMBERS, "listeners": _MEMBERS, "steps": _MEMBERS * steps},
    ]
    # A change to these is one to the baseline, and the rows that have their own keep them.
    own = {k: v for k, v in options.settings.items() if k in ("steps", *_RETUNED)}
    others = replace(options, settings={k: v for k, v in options.settings.items() if k not in own})
    return sweep_of(others, settings | own | {"eval_every": steps}, cases, seeds=50)


def _name(case: Values) -> str:
    return next((name for key, name in _NAMES.items() if key in case), _NONE)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    groups = grouped(over_members(table, *_SCORES, "mis_chance", "accuracy_seen"), sweep, _name)
    means = means_table("Each intervention", groups, {"accuracy_seen": "Seen, %"} | _SCORES)
    chance = {name: mean_of(runs["mis_chance"]) for name, runs in groups.items()}
    panels = [
        means_panel("topographic rho", groups, "topsim_distinct"),
        means_panel("MIS", groups, "mis", Series.of("chance", chance, reference=True)),
        means_panel("unseen accuracy", groups, "accuracy_unseen"),
    ]
    chart = Chart("interventions", "Seven ways to train, on one game", panels)
    return Findings([], [means, _gains(groups)], [chart], _NOTES)


def _gains(groups: Groups) -> Table:
    rows = [
        [name, *(gain(runs, groups[_NONE], k).text(v.endswith("%")) for k, v in _SCORES.items())]
        for name, runs in groups.items()
        if name != _NONE
    ]
    return Table("Gain over no intervention", ["Condition", *_SCORES.values()], rows)


STUDY = Study(_sweep, _read)
