"""The capacity paper's main claim, under each reading of what the paper leaves open."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from emcom.metrics.shares import share_text
from emcom.metrics.terminal.text_tables import Table

from ...analysis.results import Claim, Findings, Verdict, judge
from ...analysis.uncertainty import number_text
from ...sweeps.grid import Sweep
from ..shared.study import ABOUT, Options, Study, compiled_only
from . import recipe_design as design
from .main_study import chance_mis
from .recipe_charts import recipe_charts
from .recipe_design import ALPHA, LARGE, POPULATIONS, PUBLISHED, RECIPES, SMALL, Recipe
from .recipe_effects import Contrast, Key, contrasts

Tests = dict[Key, Contrast]

_GAP = PUBLISHED[SMALL] - PUBLISHED[LARGE]
_RANGE = PUBLISHED[LARGE] - ABOUT, PUBLISHED[SMALL] + ABOUT
_QUICK = [r for r in RECIPES if r[1:5] == ("mlp", "tanh", "Adam 0.01", "baseline, entropy")]
_SIZES = f"{SMALL} / {LARGE}"


def _sweep(options: Options) -> Sweep:
    settings = {"env": "RefGame-v0", "vocab_size": design.VOCAB_SIZE, "patience": 0}
    options.check_free(*settings, *RECIPES[0].settings(), "learner", "hidden", "target_accuracy")
    options.check_free("attributes", "message_length", "speaker", "listener")
    options.check_free("speaker_network", "listener_network")
    grid = _grid(_QUICK if options.quick else RECIPES)
    settings |= {"test_rounds": 9} | options.settings
    # The recipes spell out all that they add to Algorithm 1, whatever the preset asked for.
    sweep = replace(options, preset="paper").sweep(settings, grid, design.SEEDS, design.FEWEST_RUNS)
    return compiled_only(sweep)


def _grid(recipes: Iterable[Recipe]) -> dict[str, list[Any]]:
    trainings = {recipe[:-1]: recipe.settings() for recipe in recipes}
    return {"recipe": list(trainings.values()), "hidden": [SMALL, LARGE]}


def _follow_up(table: pd.DataFrame, sweep: Sweep) -> Sweep | None:
    grid = _grid(recipe for (recipe, _), test in contrasts(table).items() if test.shows_effect)
    if not grid["recipe"]:
        return None
    return Sweep(sweep.settings, grid, design.new_seeds(len(sweep.seeds), len(grid["recipe"])))


def _read(table: pd.DataFrame, sweep: Sweep) -> Findings:
    is_new = table["seed"] >= design.FIRST_NEW_SEED
    first = contrasts(table[~is_new])
    again = contrasts(table[is_new], [key for key, test in first.items() if test.shows_effect])
    claims = [c for name in POPULATIONS for c in _claims(name, _of(first, name), _of(again, name))]
    tables = [_every_test(first), *[_repeats(again)] * bool(again), _by_choice(first, again)]
    notes = _notes(first, again, table.loc[is_new, "seed"].nunique())
    return Findings(claims, tables, recipe_charts(first, again), notes)


def _of(tests: Tests, population: str) -> list[Contrast]:
    return [test for key, test in tests.items() if key[1] == population and test.is_tested]


def _claims(population: str, first: list[Contrast], again: list[Contrast]) -> list[Claim]:
    confirmed = [test for test in again if test.stands]
    reversals, total = sum(test.is_reversed for test in first), f"of {len(first)} recipes"
    in_some: Verdict = "holds" if confirmed else "unclear"
    if first and not confirmed and all(test.effect.high < _GAP for test in first):
        in_some = "does not hold"
    in_all: Verdict = "holds" if first and len(confirmed) == len(first) else "unclear"
    fits = list(map(_has_published_means, confirmed))
    ranged = [_both(judge(test.mean(h), *_RANGE) for h in PUBLISHED) for test in first]
    rows: list[tuple[str, str, str, Verdict]] = [
        (
            "in some recipe, smaller agents have the higher MIS",
            f"by {_GAP:.1f}",
            f"confirmed in {len(confirmed)} {total}",
            in_some,
        ),
        (
            "they have it in every recipe",
            "names no recipe",
            f"larger agents have it in {reversals} {total}",
            "does not hold" if reversals else in_all,
        ),
        (
            "a confirmed recipe has the published means",
            f"about {PUBLISHED[SMALL]} and {PUBLISHED[LARGE]}",
            f"{fits.count('holds')} have, and {fits.count('unclear')} may have",
            _any(fits) if confirmed else in_some,
        ),
        (
            "in some recipe, both means lie in the published range",
            f"about {PUBLISHED[LARGE]} to {PUBLISHED[SMALL]}",
            f"in {ranged.count('holds')} {total}, and {ranged.count('unclear')} may",
            _any(ranged) if first else "unclear",
        ),
    ]
    return [Claim(f"{population.capitalize()}: {text}", *rest) for text, *rest in rows]  # type: ignore[arg-type]


def _has_published_means(test: Contrast) -> Verdict:
    return _both(judge(test.mean(h), mean - ABOUT, mean + ABOUT) for h, mean in PUBLISHED.items())


def _both(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=["does not hold", "unclear", "holds"].index)


def _any(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=["does not hold", "unclear", "holds"].index)


_FIGURES = [f"Converged, %, {_SIZES}", f"MIS, {_SIZES}", "MIS > 0.99, %", "Effect", "p", "Holm's p"]


def _in_percent(share: Any) -> str:
    return share_text(share, 0, whole=100)


def _figures(test: Contrast) -> list[str]:
    converged = " / ".join(map(_in_percent, test.converged.values()))
    if not test.is_tested:
        return [converged, "too few runs", *["n/a"] * 4]
    means = " / ".join(number_text(test.mean(hidden).mean) for hidden in PUBLISHED)
    high = " / ".join(_in_percent((scores > 0.99).mean()) for scores in test.scores.values())
    return [converged, means, high, test.effect.text(), f"{test.p:.2g}", f"{test.corrected:.2g}"]


def _every_test(first: Tests) -> Table:
    rows = [[recipe.text(), runs, *_figures(test)] for (recipe, runs), test in first.items()]
    return Table("Every recipe", ["Recipe", "Runs", *_FIGURES], rows)


def _repeats(again: Tests) -> Table:
    def outcome(test: Contrast) -> list[str]:
        return ["yes" if test.stands else "no", _has_published_means(test)]

    rows = [[r.text(), runs, *_figures(test), *outcome(test)] for (r, runs), test in again.items()]
    headings = ["Recipe", "Runs", *_FIGURES, "Confirmed", "Published means"]
    return Table("The recipes that showed the effect, on new seeds", headings, rows)


def _by_choice(first: Tests, again: Tests) -> Table:
    def row(choice: str, level: str) -> list[str]:
        own, repeated = (
            {key: test for key, test in tests.items() if getattr(key[0], choice) == level}
            for tests in (first, again)
        )
        if not (every := _of(own, "all runs")):
            return []
        converged = (np.mean([test.converged[h] for test in every]) for h in PUBLISHED)
        means = np.array([[test.mean(h).mean for h in PUBLISHED] for test in every])
        in_range = ((_RANGE[0] < means) & (means < _RANGE[1])).all(axis=1)
        counts = [
            f"{sum(t.stands for t in _of(repeated, runs))} / "
            f"{sum(t.is_reversed for t in _of(own, runs))} / {len(_of(own, runs))}"
            for runs in POPULATIONS
        ]
        texts = [map(_in_percent, converged), map("{:.2f}".format, means.mean(axis=0))]
        return [level, *map(" / ".join, texts), str(in_range.sum()), *counts]

    rows = (row(choice, level) for choice, levels in design.CHOICES.items() for level in levels)
    headings = ["Choice", *_FIGURES[:2], "In range"]
    headings += [f"{runs.capitalize()}: confirmed / reversed / tested" for runs in POPULATIONS]
    return Table("The recipes with each choice", headings, list(filter(None, rows)))


def _notes(first: Tests, again: Tests, new_seeds: int) -> list[str]:
    tested = [test for test in first.values() if test.is_tested]
    notes = [
        f"The effect is the mean exact MIS at hidden {SMALL} less that at {LARGE}, with V="
        f"{design.VOCAB_SIZE}. Chance is {chance_mis(design.VOCAB_SIZE).mean():.3f}, the mean of "
        "random one-to-one languages. A run that has not converged fails on some objects.",
        f"A test needs {design.FEWEST_RUNS} runs of each size. Of {len(tested)} Welch tests, "
        f"{sum(t.shows_effect for t in tested)} show the effect at p < {ALPHA}, and "
        f"{sum(t.stands for t in tested)} do after Holm's correction. Reversed means that larger "
        "agents lead, after that correction. Intervals are 95%, and uncorrected.",
    ]
    if again:
        notes.append(
            f"Those that showed it were repeated on {new_seeds} new seeds. Confirmed means that it "
            f"stood there after Holm's correction, as {sum(t.stands for t in again.values())} did."
        )
    stages = [("a test", first, ALPHA), ("a corrected test", first, ALPHA / max(1, len(tested)))]
    for name, tests, alpha in [*stages, ("a repeat", again, ALPHA / max(1, len(again)))]:
        sizes = [
            f"{np.median([test.detectable(alpha) for test in own]):.3f} over {runs}"
            for runs in POPULATIONS
            if (own := _of(tests, runs))
        ]
        if sizes:
            sentence = f"In the median recipe {name} has 80% power for {' and '.join(sizes)}."
            notes.append(sentence)
    return notes


STUDY = Study(_sweep, _read, follow_up=_follow_up, scores=())
