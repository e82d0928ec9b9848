"""Figures at the size that a paper prints them, and their files."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from emcom.metrics.io.atomic import atomic_path

from ..storage.spreadsheets import write_csv
from .drawing import Legend, draw_panel, result_labels
from .labels import POINTS, inches_of, wrapped
from .results import Chart, HeatMap, Panel
from .scales import on_shared_scales

COLUMN_INCHES, PAGE_INCHES = 3.25, 6.75
"""A column and the whole text of a two-column paper."""
KINDS = ("pdf", "svg", "png")

_STYLE: Any = {
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": POINTS,
    "font.size": POINTS,
    "grid.alpha": 0.25,
    "grid.linewidth": 0.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "savefig.dpi": 300,
    "svg.hashsalt": "emcom",
}
_UNDATED: Any = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_MOST_COLUMNS = 4


class PrintFigure(Figure):
    """A Matplotlib figure that shows in a notebook without pyplot, and saves fit for print."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _styled():
            super().savefig(*args, **kwargs)

    def show(self, warn: bool = True) -> None:
        """Open it in a window, as `pyplot.show` does. Matplotlib's own needs a pyplot figure."""
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda *_, **__: self)  # type: ignore[arg-type]
        pyplot.show()

    def _repr_png_(self) -> bytes:
        return _rendered(self, "png", dpi=150)


def panel_figure(
    panel: Panel | HeatMap, width: float | None = None, order: Sequence[str] = ()
) -> Figure:
    """One panel alone, a column or `width` inches wide. Labels take their colours from `order`."""
    return _figure([panel], 1, width, "", order if result_labels([panel]) else ())


def chart_figure(chart: Chart, width: float | None = None) -> Figure:
    """All of a chart's panels on one sheet, as wide as a page. One panel gets a column's width."""
    columns = max(1, min(chart.columns, len(chart.panels), _MOST_COLUMNS))
    title = chart.title if len(chart.panels) > 1 else ""
    return _figure(on_shared_scales(chart.panels), columns, width, title, ())


def chart_data(chart: Chart) -> pd.DataFrame:
    """A row for each point that is drawn. In a heat map, `series` is the row and `x` the column."""
    rows: list[tuple] = []
    for panel in on_shared_scales(chart.panels):
        if isinstance(panel, HeatMap):
            for name, values in zip(panel.rows, panel.values, strict=True):
                cells = zip(panel.columns, values, strict=True)
                rows += [(panel.title, name, *cell, None, None, False) for cell in cells]
            continue
        for s in panel.series:
            points = zip(s.x, s.y, s.low, s.high, strict=True)
            rows += [(panel.title, s.label, *point, s.reference) for point in points]
        for event, places in panel.marks.items():
            rows += [(panel.title, event, x, None, None, None, True) for x in places]
    data = pd.DataFrame(rows, columns=["panel", "series", "x", "y", "low", "high", "reference"])
    maps = [panel for panel in chart.panels if isinstance(panel, HeatMap)]
    if stars := {(h.title, h.rows[row], h.columns[at]) for h in maps for row, at in h.starred}:
        data["starred"] = [row[:3] in stars for row in rows]
    return data


def save_charts(charts: list[Chart], folder: str | PathLike[str]) -> list[list[Path]]:
    """Save each chart as `NAME.pdf`, `.svg`, `.png` and `.csv`.

    If it has several panels, each is also saved alone, as `NAME/TITLE.pdf` and so on. The result
    has, for each chart, the SVG files of its panels.
    """
    saved = []
    for chart in charts:
        place = Path(folder, chart.name)
        files = [_save(chart_figure(chart), chart, place)]
        saved.append(files if len(chart.panels) == 1 else _save_panels(chart, place))
    return saved


def panel_svg(panel: Panel | HeatMap, order: Sequence[str] = ()) -> bytes:
    """One panel alone, so that a page can lay panels out to fit its width."""
    return _rendered(panel_figure(panel, order=order), "svg")


def chart_svgs(chart: Chart) -> list[bytes]:
    """Each panel alone, with the chart's colours and scales."""
    order = result_labels(chart.panels)
    return [panel_svg(panel, order) for panel in on_shared_scales(chart.panels)]


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # A name in a script that the font lacks is still worth a chart.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def _figure(
    panels: Sequence[Panel | HeatMap],
    columns: int,
    width: float | None,
    title: str,
    order: Sequence[str],
) -> Figure:
    across = columns * max((p.width for p in panels if isinstance(p, Panel)), default=1)
    width = width or (PAGE_INCHES if across >= 2 else across * COLUMN_INCHES)
    usual = max(2.0, 0.72 * width / across)
    rows = [panels[start : start + columns] for start in range(0, len(panels) or 1, columns)]
    heights = [_height_of_row(row, usual, width / columns) for row in rows]
    order = [*order, *result_labels(panels)]
    with _styled():
        figure = PrintFigure((width, sum(heights)), layout="constrained")
        renderer = FigureCanvasAgg(figure).get_renderer()
        grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
        legend: Legend = {}
        extra = [0.0] * len(rows)
        for index, panel in enumerate(panels):
            legend |= draw_panel(axes := figure.add_subplot(grid[index]), panel, order)
            row = index // columns
            extra[row] = max(extra[row], _height_of_labels(axes, renderer) - 0.25 * figure.dpi)
        # What stands around the plots adds to the height, so that it cannot squeeze them.
        added = sum(extra)
        if legend:
            results_first = sorted(legend, key=lambda label: label not in order)
            added += _add_legend(figure, {k: legend[k] for k in results_first}, renderer)
        if title:
            text = wrapped(title, 0.7 * width)
            heading = figure.suptitle(text, fontsize=9, fontweight="bold", parse_math=False)
            added += heading.get_window_extent(renderer).height
        figure.set_figheight(sum(heights) + added / figure.dpi)
    return figure


def _height_of_row(row: Sequence[Panel | HeatMap], usual: float, inches_each: float) -> float:
    """Coloured cells are square."""
    maps = [panel for panel in row if isinstance(panel, HeatMap) and panel.colors]
    if maps and len(maps) == len(row):
        return 0.15 + inches_each * max(len(heat.rows) / len(heat.columns) for heat in maps)
    return max([usual, *map(_height_of_names, row)])


def _height_of_names(panel: Panel | HeatMap) -> float:
    return 0.5 + 0.13 * len(panel.y_names) if isinstance(panel, Panel) else 0


def _height_of_labels(axes: Axes, renderer: Any) -> float:
    def height(*texts: Any) -> float:
        boxes = (text.get_window_extent(renderer) for text in texts if text.get_text())
        return max((box.height for box in boxes), default=0)

    ticks = (tick.label1 for tick in axes.xaxis.majorTicks)
    numbers = POINTS / 72 * axes.figure.dpi  # They have no text until they are drawn.
    return max(height(*ticks), numbers) + height(axes.xaxis.label) + height(axes.title)


def _add_legend(figure: Figure, entries: Legend, renderer: Any) -> float:
    """Below the plots, in as many columns as fit. It returns its height in pixels."""
    room = figure.get_figwidth() - 0.5
    labels = [wrapped(label, room) for label in entries]
    columns = min(len(labels), int(room / (0.3 + min(map(inches_of, labels)))) + 1)
    look: Any = {"frameon": False, "columnspacing": 1.2, "handletextpad": 0.5, "borderpad": 0}
    look["loc"] = "outside lower center"
    while True:
        legend = figure.legend(entries.values(), labels, ncols=columns, **look)
        for text in legend.get_texts():
            text.set_parse_math(False)  # A user's dollar sign is no formula.
        box = legend.get_window_extent(renderer)
        if box.width <= 0.97 * figure.bbox.width or columns == 1:
            return float(box.height)
        legend.remove()
        columns -= 1


def _save_panels(chart: Chart, folder: Path) -> list[Path]:
    order, panels = result_labels(chart.panels), on_shared_scales(chart.panels)
    return [
        _save(panel_figure(panel, order=order), Chart(stem, "", [panel]), folder / stem)
        for panel, stem in zip(panels, _stems(panels), strict=True)
    ]


def _save(figure: Figure, chart: Chart, stem: Path) -> Path:
    stem.parent.mkdir(parents=True, exist_ok=True)
    with _styled():  # Laid out once, and not again for each kind of file.
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
    for kind in KINDS:
        with atomic_path(f"{stem}.{kind}") as scratch:
            scratch.write_bytes(_rendered(figure, kind))
    write_csv(Path(f"{stem}.csv"), chart_data(chart))
    return Path(f"{stem}.svg")


def _rendered(figure: Figure, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, metadata=_UNDATED.get(kind), **options)
    return file.getvalue()


def _stems(panels: Sequence[Panel | HeatMap]) -> list[str]:
    stems: list[str] = []
    for number, panel in enumerate(panels, start=1):
        stem = re.sub(r"\W+", "-", panel.title.lower())[:60].strip("-") or "panel"
        stems.append(f"{stem}--{number}" if stem in stems else stem)
    return stems
