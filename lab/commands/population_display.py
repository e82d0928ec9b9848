"""What populations, resets, generations and cross-play show in a terminal, or in a heat map."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.console import RenderableType

from emcom.agents.settings.society import SocietySettings
from emcom.metrics.scoring.registry import SCORES
from emcom.metrics.shares import percent_text
from emcom.metrics.terminal.text_tables import Table, with_notes

from ..analysis.pairs import STAR_NOTE, pair_maps, population_maps
from ..analysis.results import Chart, HeatMap
from ..analysis.uncertainty import number_text

_SHOWN_SCORES = ("topsim_distinct", "mis", "posdis", "ami")
_MOST_COLUMNS, _MOST_GENERATIONS = 12, 20


def society_lines(society: SocietySettings) -> list[str]:
    """For the start of a run."""
    lines = []
    if society.is_population:
        playing = "all that a speaker meets listen" if society.audience else "one pair a step"
        sizes = f"{society.speakers} x {society.listeners} speakers and listeners"
        lines.append(f"Population: {sizes}, {len(society.meetings):,} pairs meet, {playing}")
    if society.reset_every:
        order = ", one at a time" * society.stagger_resets
        lines.append(f"Resets: {society.reset}, every {society.reset_every:,} steps{order}")
    if society.generations > 1:
        lines.append(
            f"Generations: {society.generations:,}; a pupil imitates {society.imitation_rounds:,} "
            f"rounds for {society.imitation_steps:,} steps, and its listener then learns alone "
            f"for {society.listening_steps:,}"
        )
    return lines


def society_report(summary: dict[str, Any]) -> RenderableType:
    """For the end of a run. It is empty for a lone pair."""
    tables, notes = [], []
    if generations := summary.get("generations"):
        tables.append(_generations(generations))
    if "resets" in summary:
        last = f", the last after step {summary['resets'][-1]:,}" if summary["resets"] else ""
        notes.append(f"Resets: {len(summary['resets']):,}{last}.")
    if population := summary.get("population"):
        pairs, notes_on_pairs = _pairs(population, population_maps(population))
        rows = [
            [str(number), number_text(own["accuracy"], True), *_scores(own)]
            for number, own in enumerate(population["speakers"])
        ]
        tables += [
            *pairs,
            Table("Each speaker's language", ["Speaker", "Accuracy, %", *_titles()], rows),
        ]
        notes += [*notes_on_pairs, "The other figures and the log are those of the pair 0-0."]
    return with_notes(tables, notes)


def crossplay_report(result: dict[str, Any]) -> RenderableType:
    tables, notes = _pairs(result, _crossplay_maps(result))
    shares = (
        f"{name.replace('_', '-')} {percent_text(share)}"
        for name, share in result["constant_guess"].items()
    )
    return with_notes(
        tables, [*notes, f"Best constant guess: {', '.join(shares)}.", *result["notes"]]
    )


def crossplay_chart(result: dict[str, Any]) -> Chart:
    """A heat map for each group of rounds."""
    maps = list(_crossplay_maps(result).values())
    return Chart("crossplay", "Accuracy of each speaker with each listener", maps)


def short_names(names: list[str]) -> list[str]:
    """Without the folders that all have in common."""
    parts = [Path(name).parts for name in names]
    shared = 0
    while all(len(each) > shared + 1 and each[shared] == parts[0][shared] for each in parts):
        shared += 1
    return [str(Path(*each[shared:])) for each in parts]


def _crossplay_maps(result: dict[str, Any]) -> dict[str, HeatMap]:
    speakers, listeners = short_names(result["speakers"]), short_names(result["listeners"])
    return pair_maps(result, speakers, listeners, result["partners"])


def _pairs(found: dict[str, Any], maps: dict[str, HeatMap]) -> tuple[list[Table], list[str]]:
    tables = [table for heat in maps.values() for table in _in_percent(heat)]
    notes = [f"* {STAR_NOTE}"] * any(heat.starred for heat in maps.values())
    for group, heat in maps.items():
        table = found["accuracy_by_group"][group]
        cells = {(a, b): share for a, row in enumerate(table) for b, share in enumerate(row)}
        met = set(heat.starred or cells)
        means = f"{percent_text(fmean(cells[pair] for pair in met))} for partners"
        if others := cells.keys() - met:
            means += f", {percent_text(fmean(cells[pair] for pair in others))} for the others"
        notes.append(f"Mean {group.replace('_', '-')} accuracy: {means}.")
    if "synchronisation" in found:
        notes.append(
            f"Synchronisation of the speakers: {found['synchronisation']:.3f} "
            f"(chance {found['synchronisation_chance']:.3f})."
        )
    return tables, notes


def _in_percent(heat: HeatMap) -> Iterator[Table]:
    """In as many tables as it takes to fit a terminal."""
    starred = set(heat.starred)
    cells = [
        [number_text(share, True) + "*" * ((a, b) in starred) for b, share in enumerate(row)]
        for a, row in enumerate(heat.values)
    ]
    for start in range(0, len(heat.columns), _MOST_COLUMNS):
        shown = slice(start, start + _MOST_COLUMNS)
        rows = [[name, *row[shown]] for name, row in zip(heat.rows, cells, strict=True)]
        yield Table(f"{heat.title}, %", ["Speaker \\ listener", *heat.columns[shown]], rows)


def _generations(generations: list[dict[str, Any]]) -> Table:
    groups, count = list(generations[0]["accuracy"]), len(generations)
    shown = sorted({0, *range(count - 1, -1, -count // _MOST_GENERATIONS)})
    rows = [
        [
            str(index + 1),
            *(number_text(generations[index]["accuracy"][group], True) for group in groups),
            *_scores(generations[index]["metrics"]),
        ]
        for index in shown
    ]
    headings = ["Generation", *(f"{group.replace('_', '-').title()}, %" for group in groups)]
    return Table("Each generation's last validation", [*headings, *_titles()], rows)


def _titles() -> list[str]:
    return [SCORES[key].title for key in _SHOWN_SCORES]


def _scores(values: dict[str, Any]) -> list[str]:
    return [number_text(values.get(key)) for key in _SHOWN_SCORES]
