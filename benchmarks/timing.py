"""What the speed benchmarks share."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def rate(work: Callable[[], object], units: int, seconds: float = 2.0) -> float:
    """Units a second, by the median call after a first one that warms up."""
    work()
    times: list[float] = []
    while sum(times) < seconds:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return units / statistics.median(times)


def in_turns(measures: Sequence[Callable[[], Any]], turns: int) -> np.ndarray:
    """Each one's median. They take turns, since a shared machine's speed drifts."""
    return np.median([[measure() for measure in measures] for _ in range(turns)], axis=0)


def compare(title: str, ours: float, theirs: float, target: float) -> bool:
    ratio = ours / theirs
    print(f"{title}: {ours:,.1f} against {theirs:,.1f}, {ratio:.2f} times (target {target})")
    return ratio >= target
