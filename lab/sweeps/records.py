"""What the journal of a sweep notes about each cell."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

import pandas as pd

from emcom.metrics import score_values
from emcom.metrics.errors import InputError, explain_os_error

from ..runs.config import Config
from .grid import Cell

Record = dict[str, Any]
"""`cell`, and then `error`, or else `results` (the table's columns), `details`, `settings`, and
digests of any `inputs` from outside."""
NOISELESS = "noiseless_accuracy_"
_RETURNS = ("mean", "shuffled", "muted")


def finished_record(
    cell: Cell, config: Config, summary: dict[str, Any], results: Record, details: Record
) -> Record:
    """`results` are further columns, beside those that the run's summary gives."""
    columns = score_columns(summary)
    details = details | {key: summary[key] for key in ("generations",) if key in summary}
    if earlier := summary.get("extended_from"):
        columns["extended_from"] = earlier[-1]
    return {
        "cell": cell.id,
        "results": columns | results,
        "details": details,
        "settings": config.values() | {"seed": cell.settings["seed"]},
    }


def score_columns(summary: dict[str, Any]) -> Record:
    accuracy = summary["accuracy"] | summary.get("accuracy_by_family", {})
    columns = {
        "converged": summary["converged"],
        "steps_trained": summary["steps"],
        **{f"accuracy_{group}": share for group, share in accuracy.items()},
        **{f"{NOISELESS}{g}": s for g, s in summary.get("noiseless_accuracy", {}).items()},
        **{f"sampled_accuracy_{g}": s for g, s in summary.get("sampled_accuracy", {}).items()},
        **{f"return_{k}": v for k, v in summary.get("return", {}).items() if k in _RETURNS},
        **{f"{k}_accuracy_{g}": s for k in _RETURNS[1:] for g, s in summary.get(k, {}).items()},
        **{k: v for k, v in score_values(summary["metrics"]).items() if k != "accuracy"},
    }
    return columns | population_columns(summary)


def with_noiseless_accuracy(scores: pd.DataFrame, noise: Iterable[Any]) -> pd.DataFrame:
    """Beside runs with noise, those without it have that accuracy too: their only one."""
    is_quiet = pd.to_numeric(pd.Series(list(noise), scores.index), errors="coerce") == 0
    plain = {name: name.replace(NOISELESS, "accuracy_") for name in scores if NOISELESS in name}
    filled = {n: scores[n].mask(is_quiet, scores[own]) for n, own in plain.items() if own in scores}
    return scores.assign(**filled)


def population_columns(summary: dict[str, Any]) -> dict[str, float]:
    """Means over the pairs that meet, and over the speakers. Other columns are about pair 0-0."""
    if not (population := summary.get("population")):
        return {}
    columns = {}
    for kind in ("accuracy_", NOISELESS):
        for group, table in population.get(f"{kind}by_group", {}).items():
            shares = [table[speaker][listener] for speaker, listener in population["meetings"]]
            columns[f"population_{kind}{group}"] = fmean(shares)
    for name in population["speakers"][0].keys() - {"accuracy"}:
        scores = [speaker.get(name) for speaker in population["speakers"]]
        if None not in scores:
            columns[f"population_{name}"] = fmean(scores)
    agreement = {name: value for name, value in population.items() if "synchronisation" in name}
    return dict(sorted(columns.items())) | agreement


def failed_record(cell: Cell, reason: str) -> Record:
    earlier = {"earlier": cell.earlier} if cell.earlier else {}  # For the next try.
    return {"cell": cell.id, "error": " ".join(reason.split()), **earlier}


def explained(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    return (
        explain_os_error(error)
        if isinstance(error, OSError)
        else f"{type(error).__name__}: {error}"
    )
