"""Uncertainty across independent runs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from .encoding.inputs import plain
from .errors import InputError
from .registry import SCORES


def bootstrap_interval(
    values: Any,
    *,
    confidence: float = 0.95,
    resamples: int = 10_000,
    seed: int = 0,
    statistic: Callable[..., Any] = np.mean,
) -> tuple[float, float]:
    """The percentile bootstrap interval (low, high) of a statistic of one value for each run.

    None and NaN are left out. One value gives itself as both ends, and none gives NaN.
    """
    if not 0 < confidence < 1 or resamples < 1:
        raise InputError("confidence must lie between 0 and 1, and resamples must be positive")
    sample = np.array(plain(values), dtype=float)
    if sample.ndim != 1:
        raise InputError(f"the values have shape {sample.shape}; give one number for each run")
    sample = np.sort(sample[~np.isnan(sample)])  # so that the order of runs does not matter
    if len(sample) < 2:
        only = float(statistic(sample)) if len(sample) else float("nan")
        return only, only
    result = bootstrap(
        (sample,),
        statistic,
        n_resamples=resamples,
        batch=max(1, 1_000_000 // len(sample)),
        confidence_level=confidence,
        method="percentile",
        random_state=np.random.default_rng(seed),
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def summarize_runs(runs: Sequence[dict[str, Any]], *, seed: int = 0) -> dict[str, Any]:
    """Each score's mean over results of `score_episodes`, with `intervals[key]` (95%)."""
    summary: dict[str, Any] = {"rounds": sum(run["rounds"] for run in runs)}
    intervals, notes, chance = {}, {}, {}
    for key in (key for key in SCORES if any(key in run for run in runs)):
        values = [run[key] for run in runs if run.get(key) is not None]
        summary[key] = float(np.mean(values)) if values else None
        if len(values) > 1:
            low, high = bootstrap_interval(values, seed=seed)
            intervals[key] = {"low": low, "high": high, "runs": len(values)}
        if levels := [run["chance"][key]["mean"] for run in runs if key in run.get("chance", {})]:
            chance[key] = {"mean": float(np.mean(levels)), "p_value": None}
        if said := [run["notes"][key] for run in runs if key in run["notes"]]:
            notes[key] = f"{said[0]} ({len(said)} of {len(runs)} runs have a note)"
    return (
        summary | ({"chance": chance} if chance else {}) | {"intervals": intervals, "notes": notes}
    )
