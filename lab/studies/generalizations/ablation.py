"""ShapeWorld's concept game, with `pursuit` and each addition of `fast` taken away in turn."""

from functools import partial
from typing import Any

import pandas as pd

from emcom.metrics.errors import InputError
from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Chart, Findings, Panel, Series, claim
from ...analysis.uncertainty import difference, mean_of
from ...sweeps.cell_runs import Measure
from ...sweeps.grid import Sweep
from ..shared.study import Options, Study
from . import set_games

_WHOLE, _GRUS = "pursuit", "GRUs for both"
VARIANTS: dict[str, dict[str, Any]] = {
    _WHOLE: {},
    "a GRU listener": {"speaker_network": "pursuit", "listener_network": "gru"},
    _GRUS: {"network": "gru"},
    "GRUs, no self-supervision": {"network": "gru", "self_supervision": 0.0},
    "a plain CNN": {"encoder": "cnn"},
    "no weight decay": {"weight_decay": 0.0},
    "a constant rate": {"decay_share": 0.0},
    # The pool is there for speed, so this is the batch that a step could afford without it.
    "no pool, batches of 16": {"image_pool": 0, "batch_size": 16},
}
_COLUMNS = ("accuracy_seen", "accuracy_unseen", "sampled_ami", "rho_edit")
_MESSAGES = 50_000
_NOTE = (
    f"Accuracy is from sampled messages, and AMI and rho are over {_MESSAGES:,} of them. "
    "With GRUs for both agents the preset brings their own recipe: self-supervision, more "
    "exploration and weight decay, and 3,000 steps. The row without self-supervision compares "
    "with that one, and the others with pursuit."
)


def _sweep(options: Options) -> Sweep:
    options.check_free("observation", *(name for case in VARIANTS.values() for name in case))
    if options.preset != "fast" or options.data == "birds":
        raise InputError("this study takes the fast preset apart on ShapeWorld; drop that flag")
    variants = (
        each if "speaker_network" in each else {"network": "pursuit"} | each
        for each in VARIANTS.values()
    )
    cases = [set_games.game_case(options, "ShapeWorld", "concept", **each) for each in variants]
    return options.sweep({}, {"variant": cases}, seeds=3, quick_seeds=1)


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table, cases = set_games.labelled(table), zip(VARIANTS, sweep.cells(), strict=True)
    runs = {name: table[table["cell"].isin([cell.id for cell in case])] for name, case in cases}
    means = {
        c: {name: mean_of(part.get(c, []), c) for name, part in runs.items()} for c in _COLUMNS
    }
    rows = [
        [name, *(means[c][name].text(percent=c.startswith("accuracy")) for c in _COLUMNS)]
        for name in runs
    ]
    claims = []
    for name, changes in list(VARIANTS.items())[1:]:
        base = _GRUS if "self_supervision" in changes else _WHOLE
        gap = difference(runs[base]["accuracy_unseen"], runs[name]["accuracy_unseen"])
        text = f"Unseen accuracy is higher with {base} than with {name}, %"
        claims.append(claim(text, "not measured", gap, above=0, percent=True))
    titles = [set_games.COLUMNS[column] for column in _COLUMNS]
    panels = [
        Panel(title.removesuffix(", %"), "", "", [Series.of("", means[column])], column)
        for column, title in zip(_COLUMNS, titles, strict=True)
    ]
    return Findings(
        claims,
        [Table("Accuracy and language", ["Variant", *titles], rows)],
        [Chart("ablation", "Each addition of fast, taken away", panels, 2)],
        [_NOTE],
    )


def _measure(options: Options) -> Measure:
    messages = min(_MESSAGES, set_games.message_count(options))
    return partial(set_games.measure_language, messages=messages)


STUDY = Study(_sweep, _read, _measure)
