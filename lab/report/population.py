"""What a run's summary says of its population and its generations."""

import math
from typing import Any

from emcom.metrics.scoring.registry import BUILT_IN, SCORES, score_title
from emcom.metrics.terminal.text_tables import Table

from ..analysis.pairs import population_maps
from ..analysis.results import Chart, Panel, Series
from ..analysis.uncertainty import number_text
from .curves import accuracy_label, language_lines, line


def population_content(summary: dict[str, Any]) -> dict[str, Any] | None:
    if (population := summary.get("population")) is None:
        return None
    speakers, maps = population["speakers"], list(population_maps(population).values())
    shown = [key for key in speakers[0] if key not in BUILT_IN or SCORES[key].brief]
    shown = [key for key in shown if any(scores[key] is not None for scores in speakers)]
    rows = [
        [str(number), *(_beside_chance(scores, key) for key in shown)]
        for number, scores in enumerate(speakers)
    ]
    return {
        "chart": Chart("pairs", "The population's pairs", maps, columns=2),
        "speakers": Table("", ["Speaker", *map(score_title, shown)], rows),
        "synchronisation": "synchronisation" in population
        and _beside_chance(population, "synchronisation"),
    }


def generations_chart(summary: dict[str, Any]) -> Chart | None:
    """The last validation of each generation."""
    generations = summary.get("generations")
    if not generations:
        return None

    def values(part: str, key: str) -> dict[int, float]:
        ends = enumerate(generations, start=1)
        return {number: end[part].get(key, math.nan) for number, end in ends}

    def keys(part: str) -> list[str]:
        return list(dict.fromkeys(key for generation in generations for key in generation[part]))

    def lines(key: str) -> list[Series]:
        return language_lines(summary, values("metrics", key), values("metrics", f"{key}_chance"))

    accuracy = [
        line(accuracy_label(summary, group), values("accuracy", group))
        for group in keys("accuracy")
    ]
    panels = [Panel("Validation accuracy", "generation", "", accuracy, score="accuracy")]
    panels += [
        Panel(score_title(key), "generation", "", lines(key), score=key)
        for key in keys("metrics")
        if key not in BUILT_IN or SCORES[key].brief
    ]
    return Chart("generations", "At the end of each generation", panels)


def _beside_chance(scores: dict[str, Any], key: str) -> str:
    chance = scores.get(f"{key}_chance")
    return number_text(scores[key], score=key) + (
        "" if chance is None else f" (chance {chance:z.3f})"
    )
