"""What a run's summary says of its population and its generations."""

from typing import Any

from emcom.metrics.scoring.registry import BUILT_IN, SCORES, score_title
from emcom.metrics.terminal.text_tables import Table

from ..analysis.results import Chart, HeatMap, Panel, Series
from ..analysis.uncertainty import Estimate, number_text


def pairs_chart(summary: dict[str, Any]) -> Chart | None:
    """The test accuracy of each speaker with each listener, on each group of concepts."""
    if "population" not in summary:
        return None
    maps = []
    for group, table in summary["population"]["accuracy_by_group"].items():
        speakers, listeners = ([str(n) for n in range(len(side))] for side in (table, table[0]))
        title = f"{group.replace('_', '-').capitalize()} accuracy"
        maps.append(HeatMap(title, "listener", "speaker", listeners, speakers, table, "accuracy"))
    return Chart("pairs", "The population's pairs", maps, columns=2)


def population_content(summary: dict[str, Any]) -> dict[str, Any] | None:
    if (chart := pairs_chart(summary)) is None:
        return None
    population = summary["population"]
    speakers = population["speakers"]
    met = {tuple(pair) for pair in population["meetings"]}
    everyone = {(a, b) for a in range(len(speakers)) for b in range(len(population["accuracy"][0]))}
    shown = [key for key in speakers[0] if key not in BUILT_IN or SCORES[key].brief]
    shown = [key for key in shown if any(scores[key] is not None for scores in speakers)]
    rows = [
        [str(number), *(_beside_chance(scores, key) for key in shown)]
        for number, scores in enumerate(speakers)
    ]
    return {
        "chart": chart,
        "strangers": everyone - met,
        "speakers": Table("", ["Speaker", *map(score_title, shown)], rows),
        "synchronisation": "synchronisation" in population
        and _beside_chance(population, "synchronisation"),
    }


def generations_chart(summary: dict[str, Any]) -> Chart | None:
    """The last validation of each generation."""
    generations = summary.get("generations")
    if not generations:
        return None

    def series(label: str, part: str, key: str) -> Series:
        values = (generation[part].get(key, float("nan")) for generation in generations)
        return Series.of(label, dict(enumerate(map(Estimate, values), start=1)))

    def keys(part: str) -> list[str]:
        return list(dict.fromkeys(key for generation in generations for key in generation[part]))

    accuracy = [series(group, "accuracy", group) for group in keys("accuracy")]
    panels = [Panel("Validation accuracy", "generation", "", accuracy, score="accuracy")]
    panels += [
        Panel(score_title(key), "generation", "", [series("", "metrics", key)], score=key)
        for key in keys("metrics")
        if key not in BUILT_IN or SCORES[key].brief
    ]
    return Chart("generations", "At the end of each generation", panels)


def _beside_chance(scores: dict[str, Any], key: str) -> str:
    chance = scores.get(f"{key}_chance")
    return number_text(scores[key], score=key) + (
        "" if chance is None else f" (chance {chance:z.3f})"
    )
