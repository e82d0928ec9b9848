"""Each speaker's accuracy with each listener, for the terminal, the page and the figure alike."""

from typing import Any

from .results import HeatMap

STAR_NOTE = "These two trained together."


def pair_maps(
    found: dict[str, Any], speakers: list[str], listeners: list[str], partners: list[list[int]]
) -> dict[str, HeatMap]:
    """A map for each group of rounds. The partners are starred, unless every pair is one."""
    met = sorted({(speaker, listener) for speaker, listener in partners})
    starred = met if len(met) < len(speakers) * len(listeners) else []
    return {
        group: HeatMap(
            f"{group.replace('_', '-').capitalize()} accuracy",
            "listener",
            "speaker",
            listeners,
            speakers,
            table,
            "accuracy",
            starred=starred,
            star_note=STAR_NOTE,
        )
        for group, table in found["accuracy_by_group"].items()
    }


def population_maps(population: dict[str, Any]) -> dict[str, HeatMap]:
    """For the `population` of a run's summary, whose agents go by their numbers."""
    table = population["accuracy"]
    speakers, listeners = (list(map(str, range(len(side)))) for side in (table, table[0]))
    return pair_maps(population, speakers, listeners, population["meetings"])
