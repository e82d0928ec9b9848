"""The result of `compare`, and the forms in which it is shown."""

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console, RenderableType

from emcom.metrics.errors import unknown_name
from emcom.metrics.scoring.registry import SCORES
from emcom.metrics.shares import share_text
from emcom.metrics.terminal.text_tables import Table, with_notes

from ..analysis.markup import as_html, as_latex
from ..analysis.results import Panel, Series
from ..analysis.uncertainty import Estimate, number_text
from ..sweeps.overview import column_title

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEVEL = 0.05
CONVERGED, STEPS, POPULATION = "converged", "steps_trained", "population_"
_HEADINGS = ["Score", "A", "B", "B - A [95% interval]", "P(B better)", "Adjusted p"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. It prints as a table, and shows as one in Jupyter."""

    table: pd.DataFrame
    """A row for each score and pair of conditions."""
    notes: list[str]
    """What to know before you read the table."""

    def to_json(self) -> dict[str, Any]:
        """The rows under "rows", and the notes under "notes"."""
        rows = json.loads(self.table.to_json(orient="records", double_precision=15))
        return {"rows": rows, "notes": self.notes, "level": LEVEL}

    def to_latex(self) -> str:
        """A `tabular` that needs the package booktabs."""
        return as_latex(self._tables(), self._notes())

    def plot(self, score: str) -> "Figure":
        """Each condition's mean of one score, with its 95% interval."""
        from ..analysis.figures import panel_figure

        rows = self.table[self.table["score"] == score]
        if rows.empty:
            raise unknown_name("score of this comparison:", score, self.table["score"])
        setting, values = _along_one_setting([*rows["a"], *rows["b"]])
        points: dict[str, dict[Any, Estimate]] = {}
        for row in rows.to_dict("records"):
            for side in "ab":
                ends = (row[f"{side}_{name}"] for name in ("mean", "low", "high"))
                x = values.get(row[side], row[side])
                points.setdefault(row["within"], {})[x] = Estimate(*ends)
        series = [
            Series.of(within, dict(sorted(means.items())) if values else means)
            for within, means in points.items()
        ]
        ticks = list(values.values())
        return panel_figure(Panel("", setting, column_title(score), series, score, x_ticks=ticks))

    def __rich__(self) -> RenderableType:
        return with_notes(self._tables(), self._notes())

    def __repr__(self) -> str:
        console = Console(width=100, color_system=None, force_jupyter=False)
        with console.capture() as drawn:
            console.print(self)
        return "\n".join(map(str.rstrip, drawn.get().splitlines()))

    def _repr_html_(self) -> str:
        return as_html(self._tables(), self._notes())

    def _tables(self) -> list[Table]:
        tables = []
        for (within, a, b), rows in self.table.groupby(["within", "a", "b"], sort=False):
            most = int(rows["a_runs"].max()), int(rows["b_runs"].max())
            title = f"A is {a} ({most[0]:,} runs), and B is {b} ({most[1]:,} runs)"
            cells = [_cells(row, most) for row in rows.to_dict("records")]
            tables.append(Table(f"{title}, with {within}" if within else title, _HEADINGS, cells))
        return tables

    def _notes(self) -> list[str]:
        tests = f", allowing for all {len(self.table):,} tests" * (len(self.table) > 1)
        legend = f"* marks a difference at the {LEVEL:.0%} level{tests}."
        legend += " The intervals make no such allowance." * bool(tests)
        lower = [column_title(key) for key in self.table["score"].unique() if less_is_better(key)]
        legend += f" Less counts as better for {' and '.join(lower)}." * bool(lower)
        return [legend, *self.notes]


def less_is_better(score: str) -> bool:
    score = score.removeprefix(POPULATION)
    return score == STEPS or (score in SCORES and SCORES[score].direction == -1)


def _along_one_setting(conditions: list[str]) -> tuple[str, dict[str, float]]:
    """If all are like "hidden=8": the setting, and each condition's value of it."""
    setting = conditions[0].partition("=")[0]
    try:
        values = {name: float(name.removeprefix(f"{setting}=")) for name in conditions}
    except ValueError:
        return "", {}
    are_numbers = all("=" in name and math.isfinite(value) for name, value in values.items())
    return (setting, values) if are_numbers else ("", {})


def _cells(row: dict[Any, Any], most: tuple[int, int]) -> list[str]:
    """A mean over only some of the runs says so, since those may be no fair sample."""
    means = [
        number_text(row[f"{side}_mean"], score=row["score"])
        + f" ({row[f'{side}_runs']} runs)" * (row[f"{side}_runs"] < n)
        for side, n in zip("ab", most, strict=True)
    ]
    p = "< 0.001" if row["p_adjusted"] < 0.001 else f"{row['p_adjusted']:.3f}"
    return [
        column_title(row["score"]).replace("Topographic rho", "Rho"),  # To fit 80 columns.
        *means,
        Estimate(row["difference"], row["low"], row["high"]).text(),
        share_text(row["chance_of_improvement"], 2),
        p + " *" * row["differs"],
    ]
