"""The pictures of `capacity-recipes`."""

from collections.abc import Callable
from typing import Any

from ...analysis.results import Chart, Panel, Series
from ...analysis.uncertainty import Estimate
from .main_study import chance_mis
from .recipe_design import CHOICES, LARGE, POPULATIONS, PUBLISHED, SMALL, VOCAB_SIZE, Recipe
from .recipe_effects import Contrast, Key

_EFFECT = f"MIS at {SMALL} less MIS at {LARGE}"
_RANK = "recipes, in the order of their effect over all runs"


def recipe_charts(first: dict[Key, Contrast], again: dict[Key, Contrast]) -> list[Chart]:
    every = {recipe: c for (recipe, population), c in first.items() if population == "all runs"}
    order = sorted(every, key=lambda r: every[r].effect.mean if every[r].is_tested else -9)
    places = {recipe: place for place, recipe in enumerate(order, start=1)}

    def line(label: str, level: float, end: int = len(order)) -> Series:
        return Series.of(label, dict.fromkeys([1, max(2, end)], Estimate(level)), reference=True)

    def panel(title: str, y_label: str, series: list[Series], **options: Any) -> Panel:
        return Panel(title, "", y_label, series, dots=True, width=2, x_scale="linear", **options)

    def by_status(population: str, point: Callable[[Recipe], Estimate]) -> list[Series]:
        points: dict[str, dict[int, Estimate]] = {"not confirmed": {}, "confirmed": {}}
        for recipe, place in places.items():
            repeated = again.get((recipe, population))
            status = "confirmed" if repeated and repeated.stands else "not confirmed"
            points[status][place] = point(recipe)
        return [Series.of(*item) for item in points.items()]

    def effects(population: str) -> Panel:
        series = by_status(population, lambda recipe: first[recipe, population].effect)
        return panel(f"The effect, {population}", _EFFECT, [*series, *references(len(order))])

    def references(end: int) -> list[Series]:
        published = PUBLISHED[SMALL] - PUBLISHED[LARGE]
        return [line("published", published, end), line("no effect", 0, end)]

    def by_size(point: Callable[[Contrast, int], float]) -> list[Series]:
        return [
            Series.of(f"hidden {h}", {places[r]: Estimate(point(every[r], h)) for r in order})
            for h in (SMALL, LARGE)
        ]

    levels = [(choice, level) for choice, names in CHOICES.items() for level in names]
    rows = [
        series
        for row, (choice, level) in enumerate(levels)
        for series in by_status(
            "all runs",
            lambda r: Estimate(row) if getattr(r, choice) == level else Estimate(),  # noqa: B023
        )
    ]
    names = [level for _, level in levels]
    choices = Panel("Choices", _RANK, "", rows, dots=True, y_names=names, width=2, x_scale="linear")
    beside = [line("published", mean) for mean in PUBLISHED.values()]
    beside.append(line("chance", chance_mis(VOCAB_SIZE).mean()))
    context = [
        panel("Mean MIS, all runs", "MIS", [*by_size(lambda c, h: c.mean(h).mean), *beside]),
        panel("Convergence", "share of runs", by_size(lambda c, h: c.converged[h])),
    ]
    curve = [*map(effects, POPULATIONS), *context, choices]
    charts = [Chart("specification-curve", "The capacity effect under each recipe", curve, 1)]

    def repeated(population: str) -> Panel:
        keys = [(recipe, population) for recipe in order if (recipe, population) in again]
        series = [
            Series.of(label, {n + shift: tests[key].effect for n, key in enumerate(keys, start=1)})
            for label, tests, shift in [("first seeds", first, -0.15), ("new seeds", again, 0.15)]
        ]
        return panel(population, _EFFECT, [*series, *references(len(keys))])

    if again:
        title = "The recipes that showed the effect, on new seeds"
        charts.append(Chart("confirmation", title, list(map(repeated, POPULATIONS)), 1))
    return charts
