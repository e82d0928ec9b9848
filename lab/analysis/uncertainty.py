"""Means and shares over runs, with 95% intervals that stay honest for a handful of seeds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from emcom.metrics.scoring.intervals import mean_interval
from emcom.metrics.scoring.ranges import score_range
from emcom.metrics.shares import share_text
from emcom.metrics.terminal.result_tables import score_text


@dataclass(frozen=True)
class Estimate:
    """NaN stands for what the data cannot give: the ends, from one run; everything, from none."""

    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def within(self, least: float, most: float) -> "Estimate":
        """With the interval cut to what is possible, which leaves its coverage as it was."""
        if self.mean < least:  # As the variance that a listener explains can be.
            return self
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return Estimate(self.mean, low, high)

    def text(self, percent: bool = False, score: str = "") -> str:
        top = min(self.high, 1) if percent else self.high
        mean, low, high = (number_text(each, percent, score) for each in (self.mean, self.low, top))
        return mean if math.isnan(self.low) else f"{mean} [{low}, {high}]"


def number_text(value: float | None, percent: bool = False, score: str = "") -> str:
    """`score` is the key of what it measures, which tells whether it is a share."""
    if value is None or math.isnan(value):
        return "n/a"
    return share_text(value, 1, whole=100) if percent else score_text(score, value)


def mean_of(values: Any, score: str = "") -> Estimate:
    """With Student's interval, which stops at the ends of the range of `score`, if that is given.

    A bootstrap of three seeds would be far too narrow.
    """
    sample = _known(values)
    if len(sample) < 2:
        return Estimate(*map(float, sample))
    return Estimate(float(sample.mean()), *mean_interval(sample)).within(*score_range(score))


def spread_of(values: Any) -> Estimate:
    """The mean, less and plus one standard deviation, as the capacity paper's figures have it."""
    sample = _known(values)
    if len(sample) < 2:
        return mean_of(sample)
    mean, deviation = float(sample.mean()), float(sample.std(ddof=1))
    return Estimate(mean, mean - deviation, mean + deviation)


def share_of(flags: Any) -> Estimate:
    """With Wilson's interval, which has width even when no run or every run counts."""
    sample = _known(flags)
    if not len(sample):
        return Estimate()
    ends = stats.binomtest(int(sample.sum()), len(sample)).proportion_ci(method="wilson")
    return Estimate(float(sample.mean()), float(ends.low), float(ends.high))


def difference(first: Any, second: Any) -> Estimate:
    """The first mean less the second, for independent runs, with Welch's interval."""
    samples = _known(first), _known(second)
    sizes = np.array(list(map(len, samples)))
    if not sizes.all():
        return Estimate()
    gap = samples[0].mean() - samples[1].mean()
    if sizes.min() < 2:
        return Estimate(float(gap))
    parts = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum() if parts.any() else 1
    return _around(gap, parts.sum(), freedom)


def _around(mean: float, variance: float, freedom: float) -> Estimate:
    margin = stats.t.ppf(0.975, freedom) * math.sqrt(variance)
    return Estimate(float(mean), float(mean - margin), float(mean + margin))


def _known(values: Any) -> np.ndarray:
    sample = np.array(list(values), dtype=float)
    return sample[~np.isnan(sample)]
