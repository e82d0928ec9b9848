"""Chaabouni et al. (2021): are pairs' words for colours as efficient as people's?"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from emcom.envs import color_chips, wcs_namings
from emcom.envs.worlds.colors.survey import TERMS_FILE, survey_folder
from emcom.metrics import ib_bound, ib_efficiency
from emcom.metrics.errors import InputError

from ..analysis.chip_maps import chip_map, word_colors
from ..analysis.results import Chart, Claim, Findings, HeatMap, Panel, Series, claim
from ..analysis.uncertainty import mean_of
from ..runs.folder.run_folder import RunFolder
from ..sweeps.grid import Sweep
from .shared.conditions import (
    INTERVALS,
    Groups,
    Values,
    column,
    gain,
    grouped,
    means_table,
    name_in,
)
from .shared.study import Options, Study

PEOPLES_LOSS = 0.246
"""The mean over the survey's languages, so that the claims have a mark without its file."""
_NEAR, _USUAL, _FAR = "distance 41.9", "distance 65.8", "distance 86.3"
_RELAXED = {"straight_through": False}
_CASES: dict[str, Values] = {
    _NEAR: {"learner": "gumbel", "min_distance": 41.9},
    _USUAL: {"learner": "gumbel"},
    _FAR: {"learner": "gumbel", "min_distance": 86.3},
    "reinforce": {"learner": "reinforce"},
    **{f"relaxed, {t}": {"learner": "gumbel", "temperature": t} | _RELAXED for t in (1, 5, 10)},
}
_PEOPLE = "people"
_HEADINGS = {
    "accuracy_seen": "Won, %",
    "blind": "With no word, %",
    "words": "Words",
    "complexity": "Complexity",
    "ib_accuracy": "Accuracy",
    "ib_loss": "Loss",
    "gnid": "gNID",
}
_NOTES = [
    "A naming is the speaker's whole policy. Complexity, accuracy and loss are in bits, with all "
    "chips equally likely. Words are those that are the likeliest for some chip.",
    "The first three conditions are the default pair, whose listener hears whole words in "
    "training. A relaxed one hears a blend of words, at that temperature. Those and reinforce have "
    "the distance 65.8. Every pair is tested with whole words.",
    "Each map is of the run, or the language, with the median complexity.",
    INTERVALS,
]
_NO_PEOPLE = (
    "The World Color Survey's languages are left out, since their file is not here; "
    "`emcom data wcs` fetches it, and the same command then adds them."
)


def _sweep(options: Options) -> Sweep:
    if options.preset != "fast":
        raise InputError(f"this study has no {options.preset} preset; drop --preset")
    options.check_free(
        "env", "speaker", "frequencies", "medium", *(k for c in _CASES.values() for k in c)
    )
    changes = {name: value for name, value in options.settings.items() if name != "data_dir"}
    quick = {"steps": 20, "vocab_size": 16, "test_rounds": 200} if options.quick else {}
    settings = {"env": "ColorNaming-v0", "select_on": "last"} | quick | changes
    return options.sweep(settings, {"case": list(_CASES.values())}, seeds=10, quick_seeds=1)


def _survey(options: Options) -> Values:
    source = options.settings.get("data_dir")
    is_here = source or (survey_folder() / TERMS_FILE).is_file()
    return {"namings": wcs_namings(source) if is_here else {}}


def _figures(naming: np.ndarray) -> Values:
    found, colors = ib_efficiency(naming, color_chips().lab), word_colors(naming)
    figures = {"complexity": found.complexity, "ib_accuracy": found.accuracy, "ib_loss": found.loss}
    return figures | {"gnid": found.gnid, "words": len(colors["word_colors"])} | colors


def _measure(run: Path) -> Values:
    from ..runs.evaluation.policy import rounds_about, speaker_policy
    from ..runs.training.players import load_pair

    game = RunFolder(run).config().game
    chips = rounds_about(np.arange(len(game.concept_names)))
    blind = RunFolder(run).summary()["constant_guess"]["seen"]
    return _figures(speaker_policy(game, load_pair(run), chips)[1]) | {"blind": blind}


def _read(table: pd.DataFrame, sweep: Sweep, namings: Values | None = None) -> Findings:
    groups = grouped(table, sweep, name_in(_CASES))
    claims = _claims(groups)
    if namings:
        groups[_PEOPLE] = pd.DataFrame([_figures(each.to_numpy()) for each in namings.values()])
    means = means_table("Pairs, and people's languages", groups, _HEADINGS)
    means = replace(means, headings=["Condition", "Seeds or languages", *means.headings[2:]])
    needs = [name for name in (_NEAR, _USUAL, _FAR, _PEOPLE) if name in groups]
    others = [name for name in groups if name not in needs]
    planes = [_plane("By the need", groups, needs), _plane("By the channel", groups, others)]
    maps = [
        _median_map(name, runs)
        for name, runs in groups.items()
        if "chip_words" in runs and len(runs)
    ]
    charts = [
        Chart("color-naming", "Complexity and accuracy, beside the bound", planes, columns=2),
        Chart("chips", "Each chip in the mean colour of its word", maps, columns=2),
    ]
    return Findings(claims, [means], charts, [_NO_PEOPLE] * (not namings) + _NOTES)


def _plane(title: str, groups: Groups, names: list[str]) -> Panel:
    def dots(label: str, x: np.ndarray, y: np.ndarray, reference: bool = False) -> Series:
        return Series(label, x.tolist(), y.tolist(), [None] * len(x), [None] * len(x), reference)

    points = {
        name: [column(groups[name], key).to_numpy() for key in ("complexity", "ib_accuracy")]
        for name in names
    }
    bound = ib_bound(color_chips().lab)
    most = max(float(column(runs, "complexity").max()) for runs in groups.values() if len(runs))
    shown = bound.complexity <= most + 0.5
    series = [dots(name, *points[name]) for name in sorted(names, key=_PEOPLE.__ne__)]
    series.append(dots("the bound", bound.complexity[shown], bound.accuracy[shown], True))
    return Panel(title, "complexity, bits", "accuracy, bits", series, dots=True, x_scale="linear")


def _median_map(name: str, runs: pd.DataFrame) -> HeatMap:
    run = runs.sort_values("complexity").iloc[len(runs) // 2]
    title = f"{name}: {run['words']:.0f} words, {run['complexity']:.1f} bits"
    return chip_map(title, run["chip_words"], run["word_colors"])


def _claims(groups: Groups) -> list[Claim]:
    claims = [
        claim(
            f"At {name}, pairs lie as near the bound as people do (loss below {PEOPLES_LOSS})",
            "near the bound",
            mean_of(column(groups[name], "ib_loss")),
            below=PEOPLES_LOSS,
        )
        for name in (_NEAR, _USUAL, _FAR)
    ]
    orders = [(_NEAR, _USUAL), (_USUAL, _FAR), ("relaxed, 1", "reinforce")]
    orders += [("relaxed, 5", "relaxed, 1"), ("relaxed, 10", "relaxed, 5")]
    for more, less in orders:
        cause = "A nearer distractor" if more in (_NEAR, _USUAL) else "A less discrete channel"
        text = f"{cause} gives a more complex naming ({more} against {less})"
        claims.append(claim(text, "above 0", gain(groups[more], groups[less], "complexity"), 0))
    return claims


STUDY = Study(_sweep, _read, lambda options: _measure, outside_data=_survey)
