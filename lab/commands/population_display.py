"""What populations, resets, generations and cross-play show in a terminal, or in a heat map."""

from pathlib import Path
from statistics import fmean
from typing import Any

from rich.console import RenderableType

from emcom.agents.settings.society import SocietySettings
from emcom.metrics.scoring.registry import SCORES
from emcom.metrics.shares import percent_text
from emcom.metrics.terminal.text_tables import Table, with_notes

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
        table = population["accuracy"]
        speakers, listeners = (list(map(str, range(n))) for n in (len(table), len(table[0])))
        pairs, notes_on_pairs = _pairs(population, speakers, listeners, population["meetings"])
        rows = [
            [name, number_text(own["accuracy"], True), *_scores(own)]
            for name, own in zip(speakers, population["speakers"], strict=True)
        ]
        tables += [
            *pairs,
            Table("Each speaker's language", ["Speaker", "Accuracy, %", *_titles()], rows),
        ]
        notes += [*notes_on_pairs, "The other figures and the log are those of the pair 0-0."]
    return with_notes(tables, notes)


def crossplay_report(result: dict[str, Any]) -> RenderableType:
    speakers, listeners = short_names(result["speakers"]), short_names(result["listeners"])
    tables, notes = _pairs(result, speakers, listeners, result["partners"])
    shares = (
        f"{name.replace('_', '-')} {percent_text(share)}"
        for name, share in result["constant_guess"].items()
    )
    return with_notes(
        tables, [*notes, f"Best constant guess: {', '.join(shares)}.", *result["notes"]]
    )


def crossplay_chart(result: dict[str, Any]) -> Chart:
    """A heat map for each group of rounds."""
    columns, rows = (short_names(result[seat]) for seat in ("listeners", "speakers"))
    maps = [
        HeatMap(group.replace("_", "-"), "listener", "speaker", columns, rows, table, "accuracy")
        for group, table in result["accuracy_by_group"].items()
    ]
    return Chart("crossplay", "Accuracy of each speaker with each listener", maps)


def short_names(names: list[str]) -> list[str]:
    """Without the folders that all have in common."""
    parts = [Path(name).parts for name in names]
    shared = 0
    while all(len(each) > shared + 1 and each[shared] == parts[0][shared] for each in parts):
        shared += 1
    return [str(Path(*each[shared:])) for each in parts]


def _pairs(
    found: dict[str, Any], speakers: list[str], listeners: list[str], partners: list[list[int]]
) -> tuple[list[Table], list[str]]:
    met, tables = {(a, b) for a, b in partners}, []
    has_strangers = len(met) < len(speakers) * len(listeners)
    notes = ["* These two trained together."] * has_strangers
    for group, table in found["accuracy_by_group"].items():
        title = f"{group.replace('_', '-').capitalize()} accuracy, %"
        for start in range(0, len(listeners), _MOST_COLUMNS):
            shown = range(start, min(start + _MOST_COLUMNS, len(listeners)))
            rows = [
                [
                    name,
                    *(
                        number_text(table[a][b], True) + "*" * (has_strangers and (a, b) in met)
                        for b in shown
                    ),
                ]
                for a, name in enumerate(speakers)
            ]
            tables.append(
                Table(title, ["Speaker \\ listener", *(listeners[b] for b in shown)], rows)
            )
        cells = {(a, b): share for a, row in enumerate(table) for b, share in enumerate(row)}
        means = f"{percent_text(fmean(cells[pair] for pair in met))} for partners"
        if has_strangers:
            others = fmean(cells[pair] for pair in cells.keys() - met)
            means += f", {percent_text(others)} for the others"
        notes.append(f"Mean {group.replace('_', '-')} accuracy: {means}.")
    if "synchronisation" in found:
        notes.append(
            f"Synchronisation of the speakers: {found['synchronisation']:.3f} "
            f"(chance {found['synchronisation_chance']:.3f})."
        )
    return tables, notes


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
