"""Foerster et al. (2016): do gradients through a noisy channel solve the switch riddle?"""

from pathlib import Path

import pandas as pd

from ..analysis.results import Chart, Findings, Panel, claim
from ..analysis.uncertainty import mean_of
from ..runs.folder.run_folder import RunFolder
from ..sweeps.grid import Sweep
from .shared.conditions import (
    INTERVALS,
    Values,
    column,
    gain,
    grouped,
    mean_curve,
    means_table,
    name_in,
)
from .shared.study import ABOUT, Options, Study

_DIAL, _AS_ACTIONS, _NO_NOISE = "dial", "messages as actions", "dial without noise"
_CASES: dict[str, Values] = {
    _DIAL: {"learner": "dial"},
    _AS_ACTIONS: {"learner": "team-ppo"},
    _NO_NOISE: {"learner": "dial", "message_noise": 0.0},
}
_SETTINGS = {"env": "SwitchRiddle-v0", "share_weights": True, "steps": 1_000, "select_on": "last"}
_SETTINGS |= {"message_entropy": 0.015}  # Shared weights need less, in a pilot of dial.
_HEADINGS = {"share": "At the end", "mean_share": "Over training", "shuffled_share": "Shuffled"}
_NOTES = [
    "Each figure is a share of the oracle's return, with messages of one bit. That over training "
    "is the mean of all validations, so it is higher for a team that learns sooner.",
    "The prisoners share their weights. Their actions are learned by policy gradient in every "
    "condition, where the paper has Q-learning.",
    INTERVALS,
]


def _sweep(options: Options) -> Sweep:
    options.check_free("env", "learner", "message_noise")
    settings = (
        _SETTINGS | ({"steps": 4, "eval_every": 2} if options.quick else {}) | options.settings
    )
    return options.sweep(settings, {"case": list(_CASES.values())}, seeds=10, quick_seeds=1)


def _measure(run: Path) -> Values:
    returns, history = RunFolder(run).summary()["return"], pd.read_csv(RunFolder(run).history_file)
    curve = history["return/mean"] / returns["oracle"]
    return {
        "share": returns["mean"] / returns["oracle"],
        "shuffled_share": returns["shuffled"] / returns["oracle"],
        "mean_share": curve.mean(),
        "curve": curve.round(4).tolist(),
        "curve_steps": history["step"].tolist(),
    }


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    groups = grouped(table, sweep, name_in(_CASES))
    dial = groups[_DIAL]
    claims = [
        claim(
            f"dial reaches about the oracle's return (over {1 - ABOUT} of it)",
            "0.99",
            mean_of(column(dial, "share")),
            above=1 - ABOUT,
        ),
        claim(
            "It learns sooner than with messages as actions",
            "above 0",
            gain(dial, groups[_AS_ACTIONS], "mean_share"),
            above=0,
        ),
        claim(
            "Without noise it does worse, once a message is a bit",
            "above 0",
            gain(dial, groups[_NO_NOISE], "share"),
            above=0,
        ),
    ]
    series = [mean_curve(name, runs, "curve") for name, runs in groups.items()]
    panel = Panel("", "step", "share of the oracle's return", series, y_range=(None, 1), width=1.4)
    chart = Chart("switch-riddle", "Validation return", [panel])
    return Findings(claims, [means_table("Return", groups, _HEADINGS)], [chart], _NOTES)


STUDY = Study(_sweep, _read, lambda options: _measure)
