"""A population's part of a summary, as columns of a sweep. This loads without torch."""

from statistics import fmean
from typing import Any


def population_columns(summary: dict[str, Any]) -> dict[str, float]:
    """Means over the pairs that meet, and over the speakers. Other columns are about pair 0-0."""
    if not (population := summary.get("population")):
        return {}
    columns = {}
    for group, table in population["accuracy_by_group"].items():
        shares = [table[speaker][listener] for speaker, listener in population["meetings"]]
        columns[f"population_accuracy_{group}"] = fmean(shares)
    for name in population["speakers"][0].keys() - {"accuracy"}:
        scores = [speaker.get(name) for speaker in population["speakers"]]
        if None not in scores:
            columns[f"population_{name}"] = fmean(scores)
    agreement = {name: value for name, value in population.items() if "synchronisation" in name}
    return dict(sorted(columns.items())) | agreement
