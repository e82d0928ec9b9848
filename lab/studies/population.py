"""Rita et al. (2022): does a population's size, or its mix of learning speeds, add structure?"""

from dataclasses import replace

import pandas as pd

from ..analysis.results import Chart, Claim, Findings, Panel, Series, Verdict, claim, judge
from ..analysis.uncertainty import Estimate, mean_of
from ..sweeps.grid import Sweep
from .shared.conditions import (
    INTERVALS,
    PLAIN_REINFORCE,
    Groups,
    Values,
    column,
    departures,
    gain,
    grouped,
    means_panel,
    means_table,
    over_members,
    steps_of,
    sweep_of,
)
from .shared.study import ABOUT, Options, Study

# From a configuration in the authors' repository. `steps` is here that of one pair at full speed.
_PAPER = PLAIN_REINFORCE | {
    "attributes": [5] * 5,
    "vocab_size": 20,
    "message_length": 10,
    "network": "lstm",
    "hidden": 128,
    "embedding": 128,
    "batch_size": 1_024,
    "learning_rate": 5e-4,
    "speaker_entropy": 0.005,
    "steps": 4_000,
    "eval_rounds": 625,
    "test_rounds": 3_125,
}
_FAST = PLAIN_REINFORCE | {
    "attributes": [4] * 3,
    "vocab_size": 8,
    "message_length": 3,
    "network": "mlp",
    "hidden": 32,
    "batch_size": 64,
    "learning_rate": 1e-2,
    "speaker_entropy": 0.3,
    "steps": 600,
    "eval_rounds": 64,
    "test_rounds": 64,
}
_SIZES = {"fast": (2, 6), "paper": (2, 4, 10, 20), "quick": (2, 3)}
_SLOW = 0.2
_MIXED = {"speaker_speed": 0.5, "listener_speed": 0.5, "speed_spread": 1.0}
_PAIRS = {
    "both fast": {},
    "both slow": {"speaker_speed": _SLOW, "listener_speed": _SLOW},
    "slow listener": {"listener_speed": _SLOW},
    "slow speaker": {"speaker_speed": _SLOW},
}
_RHO, _ALIKE, _SPREAD = "topsim_distinct", "equal speeds", "mixed speeds"
_NOTES = [
    f"A slow agent takes its update with a chance of {_SLOW}. Mixed speeds are the quantiles of a "
    "log-normal with median 0.5 and width 1, up to 1.",
    "Steps grow with the size of a population and with its slowness, so that the slower agent of "
    "a pair, or a population's median one, takes as many updates in every condition.",
    "Structure is rho over distinct objects, as a mean over the speakers. We read a stable "
    "language as one whose speakers are synchronised.",
    f'"No difference" means within {ABOUT}. {INTERVALS}',
]


def _sweep(options: Options) -> Sweep:
    options.check_not_plain()
    settings = dict(_PAPER if options.preset == "paper" else _FAST)
    others = {name: value for name, value in options.settings.items() if name != "steps"}
    steps = steps_of(options, 10 if options.quick else settings["steps"])

    def lasting(case: Values) -> Values:
        speed = min(case.get("speaker_speed", 1), case.get("listener_speed", 1))
        total = round(steps * case.get("speakers", 1) / speed)
        return case | {"steps": total, "eval_every": total}

    sizes = _SIZES["quick" if options.quick else options.preset]
    crowds = [{"speakers": n, "listeners": n} | mix for mix in ({}, _MIXED) for n in sizes]
    cases = [lasting(case) for case in (*_PAIRS.values(), *crowds)]
    options = replace(options, settings=others)
    return sweep_of(options, settings | {"steps": steps}, cases, seeds=150)


def _name(case: Values) -> str:
    if "speakers" in case:
        return f"{case['speakers']}, {_SPREAD if 'speed_spread' in case else _ALIKE}"
    speeds = {name: value for name, value in case.items() if name.endswith("_speed")}
    return next(name for name, own in _PAIRS.items() if own == speeds)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    groups = grouped(over_members(table, _RHO, "accuracy_seen"), sweep, _name)
    sizes = sorted({case["speakers"] for case in sweep.cases if "speakers" in case})
    headings = {"accuracy_seen": "Accuracy, %", _RHO: "Rho", "synchronisation": "Synchronisation"}

    def by_size(title: str, key: str) -> Panel:
        series = [
            Series.of(mix, {str(n): mean_of(column(groups[f"{n}, {mix}"], key)) for n in sizes})
            for mix in (_ALIKE, _SPREAD)
        ]
        return Panel(title, "speakers, and listeners", "", series, score=key)

    panels = [
        means_panel("rho of one pair", {name: groups[name] for name in _PAIRS}, _RHO),
        by_size("rho of a population", _RHO),
        by_size("synchronisation", "synchronisation"),
    ]
    return Findings(
        _claims(groups, sizes[0], sizes[-1]),
        [means_table("One pair, and populations by their size", groups, headings)],
        [Chart("population", "Learning speeds, and the size of a population", panels)],
        departures(sweep.settings, _PAPER) + _NOTES,
    )


def _claims(groups: Groups, small: int, large: int) -> list[Claim]:
    def growth(mix: str, key: str) -> Estimate:
        return gain(groups[f"{large}, {mix}"], groups[f"{small}, {mix}"], key)

    sizes = f"{large} agents a seat against {small}"
    relative = gain(groups["slow listener"], groups["slow speaker"], _RHO)
    absolute = gain(groups["both slow"], groups["both fast"], _RHO)
    return [
        claim(f"Size alone adds no rho ({sizes})", "no gain", growth(_ALIKE, _RHO), below=ABOUT),
        Claim(
            "Relative speed changes rho (slow listener against slow speaker)",
            "a difference",
            relative.text(),
            _differs(relative),
        ),
        claim("Slowing both leaves rho as it is", "no difference", absolute, -ABOUT, ABOUT),
        claim(f"With mixed speeds, size adds rho ({sizes})", "above 0", growth(_SPREAD, _RHO), 0),
        claim(
            f"With mixed speeds, size adds synchronisation ({sizes})",
            "above 0",
            growth(_SPREAD, "synchronisation"),
            above=0,
        ),
    ]


def _differs(gap: Estimate) -> Verdict:
    if gap.low > 0 or gap.high < 0:
        return "holds"
    return "does not hold" if judge(gap, -ABOUT, ABOUT) == "holds" else "unclear"


STUDY = Study(_sweep, _read)
