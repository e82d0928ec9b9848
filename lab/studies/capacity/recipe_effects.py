"""The capacity effect under each recipe, by the rules in `recipe_design.py`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from ...analysis.uncertainty import Estimate, difference, mean_of
from .recipe_design import (
    ALPHA,
    AT_CONVERGENCE,
    FEWEST_RUNS,
    LARGE,
    POPULATIONS,
    RECIPES,
    SMALL,
    Recipe,
)

Key = tuple[Recipe, str]
"""A recipe and a population."""

_TELLING = ["init_std", "network", "activation", "optimizer", "learning_rate", "baseline"]
_TELLING += ["speaker_entropy"]


@dataclass(frozen=True)
class Contrast:
    """Small agents against large ones, in one recipe and one population."""

    scores: dict[int, np.ndarray]
    """Each run's MIS, by hidden size."""
    converged: dict[int, float]
    """The share of all the recipe's runs."""
    effect: Estimate
    p: float
    """NaN where there is no test."""
    corrected: float = math.nan

    @property
    def is_tested(self) -> bool:
        return not math.isnan(self.p)

    @property
    def shows_effect(self) -> bool:
        return self.effect.mean > 0 and self.p < ALPHA

    @property
    def stands(self) -> bool:
        return self.effect.mean > 0 and self.corrected < ALPHA

    @property
    def is_reversed(self) -> bool:
        return self.effect.mean < 0 and self.corrected < ALPHA

    def mean(self, hidden: int) -> Estimate:
        return mean_of(self.scores[hidden], "policy_mis") if self.is_tested else Estimate()

    def detectable(self, alpha: float) -> float:
        """The effect that a test at this level finds four times in five."""
        error = math.sqrt(sum(s.var(ddof=1) / len(s) for s in self.scores.values()))
        return float(error * (stats.norm.isf(alpha / 2) + stats.norm.ppf(0.8)))


def contrasts(table: pd.DataFrame, only: Collection[Key] | None = None) -> dict[Key, Contrast]:
    """For each recipe that has runs, corrected over all the tests, or over all of `only`."""
    groups = dict(iter(table.groupby(_TELLING)))
    found = {}
    for recipe in RECIPES:
        runs = groups.get(tuple(map(recipe.settings().get, _TELLING)))
        for population in POPULATIONS if runs is not None else ():
            if only is None or (recipe, population) in only:
                found[recipe, population] = _contrast(runs, recipe, population)
    tested = [key for key, contrast in found.items() if contrast.is_tested]
    corrected = holm([found[key].p for key in tested], len(tested if only is None else only))
    return found | {
        k: replace(found[k], corrected=p) for k, p in zip(tested, corrected, strict=True)
    }


def holm(p_values: Sequence[float], tests: int) -> list[float]:
    """Holm's adjusted p-values. Of `tests` in all, those not given count as 1."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.asarray(p_values)[order] * (tests - np.arange(len(order)))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted.tolist()


def _contrast(runs: pd.DataFrame, recipe: Recipe, population: str) -> Contrast:
    mis, converged = runs["policy_mis"].astype(float), runs["converged"].astype(bool)
    if recipe.stopping == AT_CONVERGENCE:
        mis = runs["policy_mis_at_target"].astype(float).where(converged, mis)
    counted = mis.notna() & (converged | (population == "all runs"))
    sizes = {hidden: runs["hidden"] == hidden for hidden in (SMALL, LARGE)}
    scores = {hidden: mis[counted & rows].to_numpy() for hidden, rows in sizes.items()}
    shares = {hidden: float(converged[rows].mean()) for hidden, rows in sizes.items()}
    small, large = scores.values()
    if min(len(small), len(large)) < FEWEST_RUNS:
        return Contrast(scores, shares, Estimate(), math.nan)
    moments = (moment for s in (small, large) for moment in (s.mean(), s.std(ddof=1), len(s)))
    p = stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue
    return Contrast(scores, shares, difference(small, large), float(p))
