"""What the generalizations paper's studies share: their games, their measures and their tables."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcom.envs import Game, PhotoGame, ShapeWorldGame
from emcom.envs.cache import cache_dir
from emcom.envs.worlds.photos.cub import find_cub
from emcom.metrics import score_episodes
from emcom.metrics.errors import unknown_name
from emcom.metrics.scoring.whole_log import MAX_ROWS_FOR_RHO
from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Panel, Series
from ...analysis.uncertainty import Estimate, mean_of, number_text
from ...runs.folder.run_folder import RunFolder
from ...sweeps.cell_runs import Measure
from ..shared.study import Options

KINDS = ("ref", "setref", "concept")
IDS = {
    (data, kind): f"{data}{name}-v0"
    for data in ("ShapeWorld", "Birds")
    for kind, name in zip(KINDS, ("Ref", "SetRef", "Concept"), strict=True)
}
"""The first version's ids; `game_id` gives any version's."""
COLUMNS = {
    "accuracy_seen": "Seen, %",
    "accuracy_unseen": "Unseen, %",
    "sampled_entropy": "H(M|C)",
    "sampled_ami": "AMI",
    "rho_edit": "rho, edit",
    "rho_hausdorff": "rho, Hausdorff",
}
LANGUAGE_NOTES = [
    "Accuracy is on the test rounds, with sampled messages as in the paper. H(M|C) and AMI are "
    "over 200,000 sampled messages, of which 83% on ShapeWorld and two thirds on Birds are about "
    "seen concepts. rho is the mean of seen and unseen concepts, over 10,000 of those messages for "
    "each, and counts all pairs of them as the paper does, so repeated concepts raise it. "
    "The authors' messages keep what was sampled after the end symbol, and ours do not. "
    "Intervals are 95%, over seeds; the published figure is in parentheses.",
    "On Birds, rho is over class attributes. Ref's rho and Hausdorff rho take each photograph's "
    "own attributes, where the data has them.",
]
_ON_V0 = (
    "This folder was begun on the -v0 games, which differ from the paper's. Its accuracy is from "
    "the likeliest messages, and its language is sampled evenly from seen and unseen concepts, so "
    "no figure is like for like with the published one. A new --out gets the -v1 games."
)
# The authors weigh the two by numbers of concepts: 312 to 63, and 100 to 50.
_SEEN_SHARES = {"ShapeWorld": 312 / 375, "Birds": 100 / 150}
QUICK_SETTINGS = {
    "steps": 6,
    "eval_every": 6,
    "batch_size": 16,
    "hidden": 16,
    "eval_rounds": 40,
    "test_rounds": 40,
}
_RULES: dict[str, type[Game]] = {"ShapeWorld": ShapeWorldGame, "Birds": PhotoGame}

Published = Mapping[Any, Sequence[float | None]]


def game_id(data: str, kind: str, version: int) -> str:
    return f"{IDS[data, kind].removesuffix('0')}{version}"


def id_parts(env: str) -> tuple[str, str, int]:
    """The arguments of `game_id` that give `env`."""
    return next((*key, v) for key in IDS for v in (0, 1) if game_id(*key, v) == env)


def data_sets(options: Options) -> list[str]:
    names = {name.lower(): name for name in _RULES}
    if options.data is not None:
        if options.data not in names:
            raise unknown_name("data set", options.data, names)
        return [names[options.data]]
    if "data_dir" in options.settings or find_cub(cache_dir()):
        return list(_RULES)
    warnings.warn("leaving out Birds; run `emcom data birds`, or give --data-dir", stacklevel=2)
    return ["ShapeWorld"]


def game_case(options: Options, data: str, kind: str, **settings: Any) -> dict[str, Any]:
    """A run's settings. A change that only the other data set's games know is left to those."""
    options.check_free("env")
    everyones = {name for rules in _RULES.values() for name in rules.model_fields}
    foreign = everyones - set(_RULES[data].model_fields)
    changes = {name: value for name, value in options.settings.items() if name not in foreign}
    if "data_dir" in changes:
        changes["data_dir"] = str(Path(changes["data_dir"]).expanduser().absolute())
    quick = QUICK_SETTINGS if options.quick else {}
    return {"env": game_id(data, kind, options.game_version)} | quick | settings | changes


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """With the columns `data` and `game`, and on -v1 with sampled messages' accuracy as such."""
    keys = table["env"].map(id_parts)
    table = table.assign(data=keys.str[0], game=keys.str[1])
    if is_on_v0(table):
        return table
    for group in ("seen", "unseen"):
        table[f"likeliest_{group}"] = table.get(f"accuracy_{group}")
        table[f"accuracy_{group}"] = table.get(f"sampled_accuracy_{group}")
    return table


def is_on_v0(table: pd.DataFrame) -> bool:
    return bool(table["env"].str.endswith("-v0").any())


def language_notes(table: pd.DataFrame) -> list[str]:
    return [_ON_V0] if is_on_v0(table) else LANGUAGE_NOTES


def measure_language(run: Path, messages: int) -> dict[str, Any]:
    from ...runs.evaluation.evaluate import sampled_language

    data, _, version = id_parts(RunFolder(run).settings()["env"])
    log = sampled_language(run, messages, _SEEN_SHARES[data] if version else None)
    log = log[log["split"] != "held_out"]
    whole = score_episodes(log.drop(columns="split"), only=["conditional_entropy", "ami"])
    has_formulas = "formulas" in log.attrs["emcom"]
    over_formulas = "topsim_edit_scaled" if version else "topsim_edit"
    keys = [over_formulas if has_formulas else "topsim", "topsim_hausdorff"]
    splits = [
        score_episodes(part, only=keys, message_distance="edit_mean", max_rows=MAX_ROWS_FOR_RHO)
        for _, part in log.groupby("split")
    ]

    def rho(key: str) -> float | None:
        values: list[Any] = [split.get(key) for split in splits]
        return None if None in values else float(np.mean(values))

    return {
        "sampled_entropy": whole["conditional_entropy"],
        "sampled_ami": whole["ami"],
        "rho_edit": rho(keys[0]),
        "rho_hausdorff": rho(keys[1]),
    }


def message_count(options: Options) -> int:
    return 200 if options.quick else 200_000


def language_measure(options: Options) -> Measure:
    return partial(measure_language, messages=message_count(options))


def beside(ours: Estimate, published: float | None, percent: bool = False) -> str:
    suffix = "" if published is None else f" ({number_text(published, percent)})"
    return ours.text(percent) + suffix


def score_table(title: str, table: pd.DataFrame, keys: list[str], published: Published) -> Table:
    rows = []
    for key, runs in table.groupby(keys, sort=False):
        theirs = published.get(key, [None] * len(COLUMNS))
        cells = [
            beside(
                mean_of(runs.get(column, []), column), figure, percent=column.startswith("accuracy")
            )
            for column, figure in zip(COLUMNS, theirs, strict=True)
        ]
        rows.append([*key, *cells])
    return Table(title, [*map(str.capitalize, keys), *map(_heading, COLUMNS.values())], rows)


def score_panels(
    table: pd.DataFrame, keys: list[str], published: Published, x: str, colour: str
) -> list[Panel]:
    """A panel a score, with `x` along its axis, and our runs and theirs for each `colour`."""

    def series(index: int, column: str) -> Iterable[Series]:
        for label, part in table.groupby(colour, sort=False):
            cells = dict(list(part.groupby(keys, sort=False)))
            ours = {
                key[keys.index(x)]: mean_of(runs.get(column, [])) for key, runs in cells.items()
            }
            figures = {
                key[keys.index(x)]: published[key][index] for key in cells if key in published
            }
            theirs = {at: Estimate(figure) for at, figure in figures.items() if figure is not None}
            yield Series.of(label, ours)
            yield Series.of(f"{label}: published", theirs, reference=True)

    return [
        Panel(_heading(title).removesuffix(", %"), x, "", list(series(index, column)), column)
        for index, (column, title) in enumerate(COLUMNS.items())
    ]


def _heading(title: str) -> str:
    return f"{title} (all pairs)" if title.startswith("rho") else title
