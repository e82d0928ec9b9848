"""How a language changed along a transmission chain, or as a dialogue came back to a concept."""

from contextlib import suppress
from typing import Any

import pandas as pd

from emcom.metrics import score_episodes
from emcom.metrics.command import SCORING
from emcom.metrics.io.names import fold
from emcom.metrics.scores.encoded_log import Log
from emcom.metrics.scoring.registry import score_title
from emcom.metrics.scoring.whole_log import MAX_ROWS_FOR_RHO, group_rows, usual_groups
from emcom.metrics.undefined import Undefined

from ..analysis.lexicon import shortened
from ..analysis.results import Chart, Panel, Series
from ..analysis.uncertainty import Estimate, mean_of

_OF_A_CHAIN = ["topsim_z", "topsim_distinct", "transmission_error", "accuracy"]
_MOST_CHAINS_APART = 6
_UNLIKELY_Z = 1.645  # One-sided, at 5%, if z is about normal.


def chain_chart(log: pd.DataFrame, scoring: dict[str, Any]) -> Chart | None:
    """A line for each chain or, of many, their mean with its interval."""
    if not (columns := usual_groups(log)):
        return None
    options: dict[str, Any] = {"max_rows": MAX_ROWS_FOR_RHO}
    options |= {k: scoring[k] for k in SCORING if k in scoring}
    options |= {"group_by": columns, "permutations": 0}
    scores = score_episodes(log, only=_OF_A_CHAIN, **options)
    if "splits" not in scores:
        return None
    firsts = [rows[0] for rows in group_rows(log, columns, log.attrs["emcom"]).values()]
    table = pd.DataFrame(scores["splits"].values())[_OF_A_CHAIN].astype(float)
    table = table.assign(**{"chain": ""} | {c: log[c].to_numpy()[firsts] for c in columns})
    panels = [
        Panel(score_title(key), "generation", "", _lines(known, key), score=key, x_scale="linear")
        for key in _OF_A_CHAIN
        if len(known := table.dropna(subset=key).sort_values("generation"))
    ]
    return Chart("chains", "Structure and error by generation", panels) if panels else None


def dialogue_chart(log: pd.DataFrame) -> Chart | None:
    """Means over rounds. They have no interval, since the rounds of one game are alike."""
    info = log.attrs.get("emcom", {})
    name = next((name for name in log if fold(name) == "repetition"), None)
    if not info.get("dialogue") or name is None:
        return None
    repetition = pd.to_numeric(log[name], errors="coerce").to_numpy()
    values = {"mean_length": log["message"].map(len).to_numpy()}
    with suppress(Undefined):
        values["accuracy"] = Log(log, info).credit
    means = pd.DataFrame(values).groupby(repetition).mean().dropna(axis=1, how="all")
    panels = [
        Panel(score_title(key), "repetition", "", [_line("", means[key])], key, x_scale="linear")
        for key in means
    ]
    return Chart("repetitions", "Length and accuracy by repetition", panels) if panels else None


def _lines(table: pd.DataFrame, key: str) -> list[Series]:
    chains = table.set_index("generation").groupby("chain", sort=False)[key]
    if len(chains) <= _MOST_CHAINS_APART:
        lines = [_line(name and f"chain {shortened(name, 20)}", own) for name, own in chains]
    else:
        means = {at: mean_of(values, key) for at, values in table.groupby("generation")[key]}
        lines = [Series.of(f"mean of {len(chains)} chains", means)]
    if key == "topsim_z":
        level = dict.fromkeys(table["generation"].iloc[[0, -1]], Estimate(_UNLIKELY_Z))
        lines.append(Series.of("about p = 0.05", level, reference=True))
    return lines


def _line(label: str, values: pd.Series) -> Series:
    return Series.of(label, {at: Estimate(value) for at, value in values.dropna().items()})
