"""What a study or a sweep found, as plain data for the terminal, the report and study.json."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from emcom.metrics.terminal.result_tables import score_text
from emcom.metrics.terminal.text_tables import Table

from .uncertainty import Estimate

Verdict = Literal["holds", "does not hold", "unclear"]


@dataclass(frozen=True)
class Claim:
    text: str
    published: str
    ours: str
    verdict: Verdict


@dataclass(frozen=True)
class Series:
    """One line or set of points, with an interval at each point."""

    label: str
    """Its name in the legend."""
    x: list[float | str]
    """Each point's place: a number, or a name."""
    y: list[float | None]
    """Each point's value, or None where it has none."""
    low: list[float | None]
    """The lower end of each interval."""
    high: list[float | None]
    """The upper end of each interval."""
    reference: bool = False
    """A published figure or a chance level, drawn so that it cannot pass for a result."""

    @classmethod
    def of(cls, label: str, points: dict[Any, Estimate], reference: bool = False) -> "Series":
        """A series from an estimate at each x, such as `mean_of` gives."""

        def column(name: str) -> list[float | None]:
            values = (float(getattr(estimate, name)) for estimate in points.values())
            return [None if math.isnan(value) else value for value in values]

        x = [key if isinstance(key, str) else float(key) for key in points]
        return cls(label, x, column("mean"), column("low"), column("high"), reference)


@dataclass(frozen=True)
class Panel:
    """Numbers along x give lines with bands, and names give points with bars."""

    title: str
    """What stands above it."""
    x_label: str
    """What the horizontal axis measures."""
    y_label: str
    """If it is empty, the title stands in its place."""
    series: list[Series]
    """Its lines, or its sets of points."""
    score: str = ""
    """The key of what y measures, such as `accuracy_seen`; by default `y_label`. Intervals stop at
    the ends of its range, and a chart's panels of like scores share a scale."""
    y_range: tuple[float | None, float | None] | None = None
    """The least and the most that y can be, for a measure that emcom does not know."""
    y_limits: tuple[float, float] | None = None
    """The ends of the axis, if they are not to follow the data."""
    x_limits: tuple[float, float] | None = None
    """Numbers that the x axis must reach. A chart's panels with one `x_label` share theirs."""
    x_scale: Literal["auto", "linear", "log", "even"] = "auto"
    """With "even" the `x_ticks` stand at equal distances, whatever their values."""
    marks: dict[str, list[float]] = field(default_factory=dict)
    """Events, such as resets, and the places along x at which each is marked by a line."""
    dots: bool = False
    """Numbers along x give small points with bars instead, and only references give lines."""
    y_names: list[str] = field(default_factory=list)
    """Names for y = 0, 1, 2 and so on, from the top."""
    width: float = 1.0
    """In columns of a paper, up to the two of a page."""
    x_ticks: list[float] = field(default_factory=list)
    """The values of a setting that were tested. Each gets a tick, on a scale that parts them."""


@dataclass(frozen=True)
class HeatMap:
    """A panel that shows a table of numbers as coloured cells."""

    title: str
    """What stands above it."""
    x_label: str
    """What the columns are."""
    y_label: str
    """What the rows are."""
    columns: list[str]
    """The name of each column."""
    rows: list[str]
    """The name of each row."""
    values: list[list[float | None]]
    """A list for each row."""
    value_label: str = ""
    """What the numbers measure."""
    limits: tuple[float, float] = (0.0, 1.0)
    """The values at the two ends of the scale of colours."""
    starred: list[tuple[int, int]] = field(default_factory=list)
    """The row and the column of each cell that has a star."""
    star_note: str = ""
    """What a star means."""
    colors: list[list[str | None]] = field(default_factory=list)
    """A colour for each cell, such as "#ff0000", which is drawn in place of its value."""

    def cell_text(self, value: float | None) -> str:
        """A value as its cell shows it."""
        is_known = value is not None and math.isfinite(value)
        return score_text(self.value_label, value if is_known else None, digits=2)


@dataclass(frozen=True)
class Chart:
    """Panels that are drawn together, as one figure."""

    name: str
    """The stem of its files."""
    title: str
    """What stands above the panels."""
    panels: Sequence[Panel | HeatMap]
    """The panels, row by row."""
    columns: int = 3
    """The most panels in a row."""


@dataclass(frozen=True)
class Findings:
    claims: list[Claim] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Findings":
        return TypeAdapter(cls).validate_python(content)

    @property
    def claims_table(self) -> Table:
        rows = [[c.text, c.published, c.ours, c.verdict] for c in self.claims]
        return Table("The paper's claims", ["Claim", "Published", "Ours", "Verdict"], rows)


def judge(estimate: Estimate, above: float = -math.inf, below: float = math.inf) -> Verdict:
    """A claim holds if the whole interval lies in its range, and fails if none of it does."""
    if above < estimate.low and estimate.high < below:
        return "holds"
    if estimate.high <= above or estimate.low >= below:
        return "does not hold"
    return "unclear"


def claim(
    text: str,
    published: str,
    ours: Estimate,
    above: float = -math.inf,
    below: float = math.inf,
    percent: bool = False,
) -> Claim:
    return Claim(text, published, ours.text(percent), judge(ours, above, below))
