"""The capacity paper's main study: Figures 1, 6 and 7, and Table 2."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from emcom.metrics import mis
from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Chart, Claim, Findings, Panel, Series, Verdict, claim
from ...analysis.uncertainty import Estimate, difference, mean_of, share_of, spread_of
from ...sweeps.grid import Sweep
from ..shared.study import ABOUT, Options, Study, compiled_only

VOCAB_SIZES = [4, 6, 10]
HIDDEN_SIZES = [6, 8, 10, 15, 20, 30, 40, 50, 60, 80, 100]
_SEEDS = 100
_FEWEST_EXPECTED = 5
_PUBLISHED_MIS = {"up to 20": 0.8, "40": 0.75, "100": 0.7}
_PUBLISHED_TESTS = {
    (0.9, 4): (22.20, 1.41e-2),
    (0.9, 6): (27.52, 2.16e-3),
    (0.9, 10): (64.46, 5.14e-10),
    (0.99, 4): (30.19, 7.97e-4),
    (0.99, 6): (25.96, 3.80e-3),
    (0.99, 10): (33.80, 2.00e-4),
}
_NOTES = [
    "MIS is computed exactly from the two policy tables, as the paper defines it. Greedy MIS is "
    "that of the likeliest messages and guesses.",
    "A run has converged when its greedy accuracy is 1. Runs that have not can look compositional "
    "while they fail to communicate, so each claim is judged on both sets of runs.",
    "The chi-square test has no direction: it also holds if larger agents are more compositional.",
    "Chance is the mean MIS of 1,500 random one-to-one languages.",
    f'"About" means within {ABOUT}, and intervals are 95%.',
]


class ChiSquare(NamedTuple):
    statistic: float = math.nan
    freedom: int = 0
    p_value: float = math.nan
    fewest_expected: float = 0.0

    def text(self) -> str:
        if not self.freedom:
            return "undefined: the runs do not vary"
        warning = "; expected counts under 5" if self.fewest_expected < _FEWEST_EXPECTED else ""
        return f"{self.statistic:.2f} (df {self.freedom}, p {self.p_value:.2g}{warning})"

    def verdict(self, seeds: int) -> Verdict:
        """Finding nothing counts against the claim only with as many seeds as the paper had."""
        if self.fewest_expected < _FEWEST_EXPECTED:
            return "unclear"
        if self.p_value < 0.05:
            return "holds"
        return "does not hold" if seeds >= _SEEDS else "unclear"


def chi_square(hidden: pd.Series, high: pd.Series) -> ChiSquare:
    counts = pd.crosstab(hidden, high)
    if min(counts.shape) < 2:
        return ChiSquare()
    test = stats.chi2_contingency(counts, correction=False)
    return ChiSquare(test.statistic, test.dof, test.pvalue, test.expected_freq.min())


@cache
def chance_mis(vocab_size: int, draws: int = 1_500) -> np.ndarray:
    rng = np.random.default_rng(0)
    objects = np.array(list(np.ndindex(3, 3)))
    codes = (rng.choice(vocab_size**2, len(objects), replace=False) for _ in range(draws))
    return np.array([mis(objects, np.stack(divmod(c, vocab_size), axis=1), objects) for c in codes])


def _sweep(options: Options) -> Sweep:
    options.check_free("env", "learner", "attributes", "message_length", "vocab_size", "hidden")
    options.check_free("speaker", "listener")
    settings = {"env": "RefGame-v0", "test_rounds": 9} | ({"steps": 2_000} if options.quick else {})
    hidden = [6, 40, 100] if options.quick else HIDDEN_SIZES
    grid = {"vocab_size": VOCAB_SIZES, "hidden": hidden}
    return compiled_only(options.sweep(settings | options.settings, grid, _SEEDS, quick_seeds=4))


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    table = table.astype({"converged": bool, "policy_mis": float})
    populations = {"converged runs": table[table["converged"]], "all runs": table}
    seeds = len(sweep.seeds)
    claims = [c for name, runs in populations.items() for c in _claims(runs, name, seeds)]
    return Findings(claims, [_overview(table)], _charts(populations), _NOTES)


def _claims(runs: pd.DataFrame, population: str, seeds: int) -> list[Claim]:
    def scores(vocab_size: int, least: int = 0, most: int = 100) -> pd.Series:
        chosen = (runs["vocab_size"] == vocab_size) & runs["hidden"].between(least, most)
        return runs.loc[chosen, "policy_mis"].dropna()

    def named(vocab_size: int, text: str) -> str:
        return f"V={vocab_size}, {population}: {text}"

    claims = []
    for size in VOCAB_SIZES:
        fall = difference(scores(size, most=20), scores(size, least=41))
        text = named(size, "mean MIS is higher up to hidden 20 than above 40")
        claims.append(claim(text, "above 0", fall, above=0))
    ranges = [(0, 20), (40, 40), (100, 100)]
    for (hidden, level), ends in zip(_PUBLISHED_MIS.items(), ranges, strict=True):
        text, ours = (
            named(10, f"mean MIS at hidden {hidden}"),
            mean_of(scores(10, *ends), "policy_mis"),
        )
        judged = claim(text, f"about {level}", ours, level - ABOUT, level + ABOUT)
        claims.append(replace(judged, ours=f"{judged.ours}; chance {chance_mis(10).mean():.3f}"))

    small, large = share_of(scores(4, most=19) > 0.99), share_of(scores(4, least=41) > 0.99)
    text = named(4, "% with MIS > 0.99")
    claims += [
        claim(f"{text} below hidden 20", "over 10", small, above=0.1, percent=True),
        claim(f"{text} above hidden 40", "about 3", large, 0.03 - ABOUT, 0.03 + ABOUT, True),
    ]
    for size in VOCAB_SIZES:
        text, ours = named(size, "% with MIS > 0.99"), share_of(scores(size) > 0.99)
        claims.append(claim(text, "under 5", ours, below=0.05, percent=True))
    for (level, size), (statistic, p_value) in _PUBLISHED_TESTS.items():
        known = scores(size)
        test = chi_square(runs.loc[known.index, "hidden"], known > level)
        text = named(size, f"MIS > {level} depends on hidden (chi-square)")
        published = f"{statistic:.2f} (df 10, p {p_value:.2g})"
        claims.append(Claim(text, published, test.text(), test.verdict(seeds)))
    return claims


def _overview(table: pd.DataFrame) -> Table:
    rows = [
        [
            str(vocab_size),
            str(hidden),
            share_of(runs["converged"]).text(percent=True),
            mean_of(runs.get("accuracy_seen", []), "accuracy").text(percent=True),
            mean_of(runs["policy_mis"], "policy_mis").text(),
            mean_of(runs.loc[runs["converged"], "policy_mis"], "policy_mis").text(),
            mean_of(runs.loc[runs["converged"], "mis"], "mis").text(),
            f"{chance_mis(vocab_size).mean():.3f}",
        ]
        for (vocab_size, hidden), runs in table.groupby(["vocab_size", "hidden"])
    ]
    scores = ["MIS, all runs", "MIS, converged", "Greedy MIS, converged", "Chance"]
    headings = ["V", "Hidden", "Converged, %", "Accuracy, %", *scores]
    return Table("Convergence and MIS", headings, rows)


def _charts(populations: dict[str, pd.DataFrame]) -> list[Chart]:
    every = populations["all runs"]

    def panel(
        title: str, y_label: str, runs: pd.DataFrame, estimate: Callable[[pd.DataFrame], Estimate]
    ) -> Panel:
        series = [
            Series.of(f"V={size}", {h: estimate(cell) for h, cell in part.groupby("hidden")})
            for size, part in runs.groupby("vocab_size")
        ]
        return Panel(title, "hidden units", y_label, series)

    def with_references(panel: Panel) -> Panel:
        ends = every["hidden"].min(), every["hidden"].max()
        for size in VOCAB_SIZES:
            level = Estimate(chance_mis(size).mean())
            panel.series.append(Series.of(f"V={size}: chance", dict.fromkeys(ends, level), True))
        published = dict(zip([20, 40, 100], map(Estimate, _PUBLISHED_MIS.values()), strict=True))
        panel.series.append(Series.of("published, V=10", published, True))
        return panel

    def above(level: float) -> Callable[[pd.DataFrame], Estimate]:
        return lambda cell: share_of(cell["policy_mis"].dropna() > level)

    means = [
        with_references(panel(name, "MIS", runs, lambda cell: spread_of(cell["policy_mis"])))
        for name, runs in populations.items()
    ]
    convergence = panel("convergence", "share of runs", every, lambda c: share_of(c["converged"]))
    shares = [
        panel(f"MIS > {level}, {name}", "share of runs", runs, above(level))
        for name, runs in populations.items()
        for level in (0.99, 0.9)
    ]
    distributions = [_distribution(populations, size) for size in VOCAB_SIZES]
    return [
        Chart("figure-1", "Figure 1: how MIS is distributed", distributions),
        Chart("figure-6", "Figure 6: mean MIS and its standard deviation", [*means, convergence]),
        Chart("figure-7", "Figure 7: the share of highly compositional languages", shares, 2),
    ]


def _distribution(populations: dict[str, pd.DataFrame], vocab_size: int) -> Panel:
    def histogram(label: str, scores: np.ndarray, reference: bool = False) -> Series:
        counts, edges = np.histogram(np.clip(scores, 0, 1), bins=20, range=(0, 1))
        shares = map(Estimate, counts / max(1, len(scores)))
        return Series.of(label, dict(zip(edges[1:] - 0.025, shares, strict=True)), reference)

    series = [
        histogram(name, runs.loc[runs["vocab_size"] == vocab_size, "policy_mis"].dropna())
        for name, runs in populations.items()
    ]
    series.append(histogram("chance", chance_mis(vocab_size), reference=True))
    return Panel(
        f"V={vocab_size}", "MIS (the first bin holds all below 0)", "share of runs", series
    )


STUDY = Study(_sweep, _read, scores=("mis", "mis_chance"))
