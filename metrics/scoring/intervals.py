"""Uncertainty across independent runs. Every interval of a mean is Student's."""

import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from ..encoding.inputs import plain
from ..errors import InputError
from ..undefined import ScoreWarning
from .ranges import score_range
from .selection import score_values

# These say which of a kind a run is, where it was made or what it kept, and not what was trained.
NOT_OF_THE_KIND = {"seed", "device", "threads", "data_dir", "format", "scores", "snapshot_every"}


def mean_interval(values: Any, *, confidence: float = 0.95) -> tuple[float, float]:
    """Student's interval (low, high) for the mean of one value for each run.

    None and NaN are left out. Fewer than two values have no interval, and give NaN.
    """
    sample = _sample(values, confidence)
    if len(sample) < 2:
        return float("nan"), float("nan")
    reach = stats.t.ppf((1 + confidence) / 2, len(sample) - 1) * sample.std(ddof=1)
    reach /= np.sqrt(len(sample))
    return float(sample.mean() - reach), float(sample.mean() + reach)


def bootstrap_interval(
    values: Any,
    *,
    confidence: float = 0.95,
    resamples: int = 10_000,
    seed: int = 0,
    statistic: Callable[..., Any] = np.mean,
) -> tuple[float, float]:
    """The percentile bootstrap interval (low, high) of a statistic of one value for each run.

    For the mean it is `mean_interval` instead, since a bootstrap of a few runs is far too narrow.
    None and NaN are left out. One value gives itself as both ends, and none gives NaN.
    """
    if resamples < 1:
        raise InputError(f"resamples is {resamples}; give 1 or more")
    sample = _sample(values, confidence)
    if len(sample) < 2:
        only = float(statistic(sample)) if len(sample) else float("nan")
        return only, only
    if statistic is np.mean:
        return mean_interval(sample, confidence=confidence)
    result = stats.bootstrap(
        (sample,),
        statistic,
        n_resamples=resamples,
        batch=max(1, 1_000_000 // len(sample)),
        confidence_level=confidence,
        method="percentile",
        random_state=np.random.default_rng(seed),
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def summarize_runs(
    runs: Sequence[dict[str, Any]],
    *,
    seed: int = 0,
    sources: Sequence[str | PathLike[str]] = (),
) -> dict[str, Any]:
    """Each score's mean over results of `score_episodes`, with `intervals[key]` (95%).

    Args:
        seed: has no effect, since the intervals draw nothing.
        sources: the runs' folders or logs. If they are not seeds of one setting, a `ScoreWarning`
            and `log_notes` say so. One that is given twice is refused.
    """
    summary: dict[str, Any] = {"rounds": sum(run["rounds"] for run in runs)}
    intervals, notes, chance = {}, {}, {}
    for key in score_values({key: None for run in runs for key in score_values(run)}):
        values = [run[key] for run in runs if run.get(key) is not None]
        summary[key] = float(np.mean(values)) if values else None
        if len(values) > 1:
            low, high = np.clip(mean_interval(values), *score_range(key)).tolist()
            intervals[key] = {"low": low, "high": high, "runs": len(values)}
        if levels := [run["chance"][key]["mean"] for run in runs if key in run.get("chance", {})]:
            chance[key] = {"mean": float(np.mean(levels)), "p_value": None}
        if said := [run["notes"][key] for run in runs if key in run["notes"]]:
            notes[key] = f"{said[0]} ({len(said)} of {len(runs)} runs have a note)"
    summary |= {"chance": chance} if chance else {}
    summary |= {"intervals": intervals, "notes": notes}

    pooling = pooling_cautions(sources)
    for caution in pooling:
        warnings.warn(caution, ScoreWarning, stacklevel=2)
    told = Counter(note for run in runs for note in run.get("log_notes", []))
    log_notes = [*pooling, *(f"{note} ({n} of {len(runs)} runs)" for note, n in told.items())]
    return summary | ({"log_notes": log_notes} if log_notes else {})


def pooling_cautions(sources: Sequence[str | PathLike[str]]) -> list[str]:
    """Why these runs are no independent samples of one thing, as far as their folders tell."""
    paths = [Path(source).resolve() for source in sources]
    known = [settings for settings in map(_settings, paths) if settings]
    cautions, differing = [], []
    for name in dict.fromkeys(name for settings in known for name in settings):
        # A setting that a run lacks is newer than the run, or belongs to another game or learner.
        values = list(dict.fromkeys(str(settings[name]) for settings in known if name in settings))
        if len(values) > 1 and name not in NOT_OF_THE_KIND:
            differing.append(f"{name} ({', '.join(values[:4])}{', ...' * (len(values) > 4)})")
    if differing:
        more = f" and {len(differing) - 5} more" if len(differing) > 5 else ""
        cautions.append(
            f"these runs have different settings: {', '.join(differing[:5])}{more}; the mean and "
            "the interval pool them, so score each kind apart or use `emcom compare`"
        )
    seeds = [settings["seed"] for settings in known if "seed" in settings]
    if len(set(paths)) < len(paths) or (not differing and len(set(map(str, seeds))) < len(seeds)):
        raise InputError("a log or a seed is given twice, and would count twice; give each once")
    return cautions


def _settings(path: Path) -> dict[str, Any]:
    folder = path.parent if path.name == "episodes.parquet" else path
    try:
        return tomllib.loads((folder / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return {}  # An outside log has none, and the scores do not need them.


def _sample(values: Any, confidence: float) -> np.ndarray:
    if not 0 < confidence < 1:
        raise InputError(f"confidence is {confidence}; give a share between 0 and 1")
    sample = np.array(plain(values), dtype=float)
    if sample.ndim != 1:
        raise InputError(f"the values have shape {sample.shape}; give one number for each run")
    return np.sort(sample[~np.isnan(sample)])  # so that the order of runs does not matter
