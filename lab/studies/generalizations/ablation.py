"""ShapeWorld's concept game, with each addition of `fast` taken away in turn, and controls."""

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

_DEFAULT, _PURSUIT = "GRUs, the default", "pursuit, which composes by design"
_UNTRAINED_PURSUIT = "a pursuit speaker that never learns"
_UNTRAINED = {"speaker_speed": 0.0}
VARIANTS: dict[str, dict[str, Any]] = {
    _DEFAULT: {},
    "no self-supervision": {"self_supervision": 0.0},
    "no weight decay": {"weight_decay": 0.0},
    "a constant rate": {"decay_share": 0.0},
    # The pool is there for speed, so this is the batch that a step could afford without it.
    "no pool, batches of 16": {"image_pool": 0, "batch_size": 16},
    "a GRU speaker that never learns": _UNTRAINED,
    _PURSUIT: {"network": "pursuit"},
    _UNTRAINED_PURSUIT: {"network": "pursuit"} | _UNTRAINED,
}
_COMPARED = [
    *(
        (_DEFAULT, name)
        for name, changes in VARIANTS.items()
        if changes and "network" not in changes
    ),
    (_PURSUIT, _DEFAULT),
    (_PURSUIT, _UNTRAINED_PURSUIT),
]
_COLUMNS = ("accuracy_seen", "accuracy_unseen", "sampled_ami", "rho_edit")
_MESSAGES = 50_000
_NOTE = (
    f"Accuracy is from sampled messages, and AMI and rho are over {_MESSAGES:,} of them. Every run "
    "is tested at its last step. A speaker that never learns keeps its first weights, so its row "
    "shows what the network and the listener achieve with no language being invented. pursuit has "
    "its own recipe, without self-supervision and with 2,000 steps."
)


def _sweep(options: Options) -> Sweep:
    options.check_free("observation", *(name for case in VARIANTS.values() for name in case))
    if options.preset != "fast" or options.data == "birds":
        raise InputError("this study takes the fast preset apart on ShapeWorld; drop that flag")
    variants = VARIANTS.values()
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
    for higher, lower in _COMPARED:
        gap = difference(runs[higher]["accuracy_unseen"], runs[lower]["accuracy_unseen"])
        text = f'Unseen accuracy is higher for "{higher}" than for "{lower}", %'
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
