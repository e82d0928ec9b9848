"""Kottur et al. (2017): does a dialogue compose only when the channel is minimal?"""

from pathlib import Path

import numpy as np
import pandas as pd

from emcom.metrics import message_entropy, mutual_information, read_episodes

from ..analysis.results import Chart, Findings, Series, claim
from ..analysis.uncertainty import Estimate, difference, mean_of
from ..sweeps.grid import Sweep
from .shared.conditions import Values, column, grouped, means_panel, means_table, name_in
from .shared.study import Options, Study

_MINIMAL = "minimal"
_CASES: dict[str, Values] = {
    "overcomplete": {"question_vocab": 64, "answer_vocab": 64, "answerer_memory": True},
    "attribute and value": {"question_vocab": 3, "answer_vocab": 12, "answerer_memory": True},
    _MINIMAL: {"question_vocab": 3, "answer_vocab": 4, "answerer_memory": False},
}
_PUBLISHED_UNSEEN = dict(zip(_CASES, (0.256, 0.385, 0.744), strict=True))
_SOLVED = 0.9
_HEADINGS = {
    "accuracy_seen": "Seen, %",
    "accuracy_unseen": "Unseen, %",
    "shuffled_accuracy_seen": "Seen, shuffled, %",
    "purity": "Purity",
}
_NOTES = [
    "Every condition has the same recipe. It is not the paper's: the guess learns from the right "
    "answer, and the answerer has a large entropy bonus, which favours answers about one "
    "attribute.",
    "Purity is the share of an answer's entropy, given its question and its turn, that one "
    "attribute explains. It is 1 where each question asks for an attribute.",
    "Intervals are 95%: Student's for a mean, and Welch's for a difference.",
]


def _sweep(options: Options) -> Sweep:
    options.check_free("env", *_CASES[_MINIMAL])
    settings = {"env": "TaskTalk-v0"} | ({"steps": 10} if options.quick else {}) | options.settings
    return options.sweep(settings, {"case": list(_CASES.values())}, seeds=11, quick_seeds=1)


def purity(log: pd.DataFrame) -> float:
    """Of a `TaskTalk-v0` log, in which each answer follows its question."""
    answers = log[log["sender"] == "answerer"]
    questions = [message[0] for message in log["message"].shift()[answers.index]]
    explained = total = 0.0
    for _, rows in answers.groupby([answers["turn"], np.array(questions)]):
        said, attributes = rows["message"].tolist(), rows["concept"].str.split(expand=True)
        explained += len(rows) * max(mutual_information(attributes[a], said) for a in attributes)
        total += len(rows) * message_entropy(said)
    return explained / total if total else 0.0


def _measure(run: Path) -> Values:
    return {"purity": purity(read_episodes(run))}


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    groups = grouped(table, sweep, name_in(_CASES))
    claims = [
        claim(
            f"Pairs solve the training objects, {name} (over {_SOLVED:.0%})",
            "about 100",
            mean_of(column(runs, "accuracy_seen"), "accuracy"),
            above=_SOLVED,
            percent=True,
        )
        for name, runs in groups.items()
    ]
    for name in (name for name in groups if name != _MINIMAL):
        unseen, pure = (
            difference(column(groups[_MINIMAL], key), column(groups[name], key))
            for key in ("accuracy_unseen", "purity")
        )
        lead = f"{100 * (_PUBLISHED_UNSEEN[_MINIMAL] - _PUBLISHED_UNSEEN[name]):.1f}"
        claims += [
            claim(f"Minimal generalises better than {name}", lead, unseen, above=0, percent=True),
            claim(f"Minimal has purer answers than {name}", "above 0", pure, above=0),
        ]
    theirs = {name: Estimate(share) for name, share in _PUBLISHED_UNSEEN.items()}
    panels = [
        means_panel("seen accuracy", groups, "accuracy_seen"),
        means_panel(
            "unseen accuracy", groups, "accuracy_unseen", Series.of("published", theirs, True)
        ),
        means_panel("purity", groups, "purity"),
    ]
    chart = Chart("task-and-talk", "Accuracy and answers, by the channel", panels)
    return Findings(claims, [means_table("Both values right", groups, _HEADINGS)], [chart], _NOTES)


STUDY = Study(_sweep, _read, lambda options: _measure)
