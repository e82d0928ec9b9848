"""Chaabouni et al. (2019) and Rita et al. (2020): do frequent objects get short messages?"""

from pathlib import Path

import numpy as np
import pandas as pd

from emcom.metrics import read_episodes

from ..analysis.results import Chart, Claim, Findings, Panel, Series, claim
from ..analysis.uncertainty import Estimate, mean_of
from ..runs.config import resolve
from ..runs.folder.run_folder import RunFolder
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
    means_table,
    sweep_of,
)
from .shared.study import Options, Study

# The papers count the end symbol in their vocabulary of 40 and in their length of 30.
_PAPER = PLAIN_REINFORCE | {
    "attributes": [1_000],
    "frequencies": "zipf",
    "variable_length": True,
    "vocab_size": 39,
    "message_length": 29,
    "network": "lstm",
    "speaker_hidden": 250,
    "listener_hidden": 600,
    "embedding": 100,
    "batch_size": 512,
    "learning_rate": 1e-3,
    "speaker_entropy": 2.0,
    "cost_delay": 0.0,
    "steps": 250_000,
    "eval_every": 5_000,
}
_FAST = {
    "learner": "reinforce",
    "attributes": [50],
    "frequencies": "zipf",
    "variable_length": True,
    "vocab_size": 9,
    "message_length": 6,
    "network": "gru",
    "speaker_hidden": 64,
    "listener_hidden": 64,
    "embedding": 16,
    "batch_size": 96,
    "speaker_entropy": 0.3,
    "steps": 800,
    "eval_every": 800,
}
_QUICK = {"attributes": [20], "speaker_hidden": 8, "listener_hidden": 8, "steps": 10}
_CASES: dict[str, Values] = {
    "no cost": {},
    "length cost": {"length_cost": 0.3},
    "lazy": {"losses": "lazy"},
    "impatient": {"losses": "impatient"},
    "lazy and impatient": {"losses": "lazy impatient"},
}
_TERMS: dict[str, dict[str, Values]] = {
    "paper": {"lazy": {"laziness": 0.1}, "impatient": {"impatient_cuts": 8}},
    # A short run needs a higher price than the paper's to give up a symbol.
    "fast": {"lazy": {"laziness": 0.3}, "impatient": {"impatient_cuts": 1}},
}
_CROWDED, _BINS = 0.8, 8
_NOTES = [
    "Lengths count content symbols. Accuracy and mean length weigh the objects as they are dealt.",
    "Abbreviation is the mean length for the rarer half of the objects, less that for the most "
    "frequent tenth. Above 0 is Zipf's law.",
    "The shortest code gives each object a message of its own, the empty one included.",
    INTERVALS,
]


def _sweep(options: Options) -> Sweep:
    options.check_not_plain()
    options.check_free("frequencies", "variable_length", "holdout")
    settings = (_PAPER if options.preset == "paper" else _FAST) | (_QUICK if options.quick else {})
    cases = [dict(case) for case in _CASES.values()]
    for case in cases:
        for term in case.get("losses", "").split():
            case |= _TERMS[options.preset][term]
    return sweep_of(options, settings, cases, seeds=21)


def _measure(run: Path) -> Values:
    """The test plays every object, and an object's index is its rank."""
    log = read_episodes(RunFolder(run).episodes_file)
    by_object = log.assign(
        length=log["message"].map(len), right=log["guess"].map(tuple) == log["answer"].map(tuple)
    )
    by_object = by_object.groupby(log["meaning"].map(tuple))[["length", "right"]].mean()
    return {"lengths": by_object["length"].tolist(), "objects_right": by_object["right"].mean()}


def _name(case: Values) -> str:
    essence = {name: case[name] for name in ("length_cost", "losses") if name in case}
    return next(name for name, own in _CASES.items() if own == essence)


def abbreviation(lengths: list[float]) -> float:
    frequent, rare = lengths[: max(1, len(lengths) // 10)], lengths[len(lengths) // 2 :]
    return float(np.mean(rare) - np.mean(frequent))


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = table.assign(abbreviation=list(map(abbreviation, table.get("lengths", ()))))
    groups, game = grouped(table, sweep, _name), resolve(sweep.settings).game
    headings = {
        "accuracy_seen": "Accuracy, %",
        "objects_right": "Objects right, %",
        "mean_length": "Mean length",
        "abbreviation": "Abbreviation",
    }
    ranks = np.arange(len(game.concept_names))
    room = np.cumsum([float(game.vocab_size) ** n for n in range(game.message_length + 1)])
    shortest = np.searchsorted(room, ranks, side="right")
    edges = np.unique(np.geomspace(1, len(ranks) + 1, _BINS + 1).round().astype(int)) - 1
    bins = np.split(ranks, edges[1:-1])

    def by_rank(label: str, runs: list[list[float]], reference: bool = False) -> Series:
        points = {
            part.mean() + 1: mean_of(np.take(run, part).mean() for run in runs) for part in bins
        }
        return Series.of(label, points, reference)

    series = [by_rank(name, list(runs.get("lengths", ()))) for name, runs in groups.items()]
    series.append(by_rank("shortest code", [shortest.tolist()], reference=True))
    panel = Panel(
        "",
        "rank of frequency",
        "length",
        series,
        y_range=(0, game.message_length),
        x_scale="log",
        width=1.4,
    )
    least = float(np.average(shortest, weights=1 / (ranks + 1)))
    paper = _PAPER | _CASES["lazy and impatient"]
    paper |= _TERMS["paper"]["lazy"] | _TERMS["paper"]["impatient"]
    return Findings(
        _claims(groups, game.message_length),
        [means_table(f"Lengths; the shortest code has a mean of {least:.2f}", groups, headings)],
        [Chart("zipf", "Message length by an object's frequency", [panel])],
        departures(sweep.settings | sweep.cases[-1], paper) + _NOTES,
    )


def _claims(groups: Groups, longest: int) -> list[Claim]:
    def mean(condition: str, key: str) -> Estimate:
        return mean_of(column(groups[condition], key), key)

    both, crowded = groups["lazy and impatient"], _CROWDED * longest
    return [
        claim(
            f"With no cost, messages crowd the maximum (mean above {crowded:g} of {longest})",
            "near the maximum",
            mean("no cost", "mean_length"),
            above=crowded,
        ),
        claim(
            "With no cost, frequent objects get the longest (abbreviation)",
            "below 0",
            mean("no cost", "abbreviation"),
            below=0,
        ),
        claim(
            "A length cost brings back the law of abbreviation",
            "above 0",
            mean("length cost", "abbreviation"),
            above=0,
        ),
        *(
            claim(
                f"Lazy and impatient gives shorter messages than {alone} alone (mean length)",
                "below 0",
                gain(both, groups[alone], "mean_length"),
                below=0,
            )
            for alone in ("lazy", "impatient")
        ),
    ]


STUDY = Study(_sweep, _read, lambda options: _measure)
