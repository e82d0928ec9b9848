"""Draw charts with Matplotlib: as SVG for a page, and as PDF and PNG for a paper."""

import io
import warnings
from pathlib import Path
from typing import Any, Final

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emcom.metrics.atomic import atomic_path

from .results import Chart, Panel, Series

_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "font.size": 9,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "emcom",
    "text.parse_math": False,  # A user's dollar sign is no formula.
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5195", "#444444"]
_PANEL_INCHES = (3.5, 2.7)
_MOST_MARKERS = 25


def save_charts(charts: list[Chart], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for chart in charts:
        for kind, content in _render(
            chart.panels, chart.columns, chart.title, "pdf", "png"
        ).items():
            with atomic_path(folder / f"{chart.name}.{kind}") as scratch:
                scratch.write_bytes(content)


def panel_svg(panel: Panel) -> bytes:
    """One panel alone, so that a page can lay panels out to fit its width."""
    return _render([panel], 1, None, "svg")["svg"]


def _render(panels: list[Panel], columns: int, title: str | None, *kinds: str) -> dict[str, bytes]:
    columns = max(1, min(columns, len(panels)))
    rows = max(1, -(-len(panels) // columns))
    # A name in a script that the font lacks is still worth a chart.
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        width, height = _PANEL_INCHES
        width *= max((panel.width for panel in panels), default=1)
        figure = Figure((columns * width, rows * height + 0.7), layout="constrained")
        scales: dict[str, Axes] = {}  # Panels that measure the same thing share a scale.
        for index, panel in enumerate(panels, start=1):
            axes = figure.add_subplot(rows, columns, index, sharey=scales.get(panel.y_label))
            if panel.y_label:
                scales.setdefault(panel.y_label, axes)
            _draw(axes, panel)
        _add_legend(figure, columns)
        if title:
            figure.suptitle(title, fontweight="bold")
        files = {kind: io.BytesIO() for kind in kinds}
        for kind, file in files.items():
            figure.savefig(file, format=kind, dpi=200)
    return {kind: file.getvalue() for kind, file in files.items()}


def _draw(axes: Axes, panel: Panel) -> None:
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    results = [series.label for series in panel.series if not series.reference]
    names = list(dict.fromkeys(x for s in panel.series for x in s.x if isinstance(x, str)))
    for series in panel.series:
        # "ref: published" takes the colour and the place of "ref".
        owner = series.label.rpartition(": ")[0] if series.reference else series.label
        index = results.index(owner) if owner in results else None
        colour = "black" if index is None else _COLOURS[index % len(_COLOURS)]
        if names:
            shift = 0.0 if index is None else 0.5 * ((index + 0.5) / len(results) - 0.5)
            _draw_points(axes, series, [names.index(str(x)) + shift for x in series.x], colour)
        elif panel.dots and not series.reference:
            _draw_points(axes, series, list(map(float, series.x)), colour, size=3)
        else:
            _draw_line(axes, series, colour)
    if panel.y_names:
        axes.set_yticks(range(len(panel.y_names)), panel.y_names)
        axes.set_ylim(len(panel.y_names) - 0.5, -0.5)
    if names:
        labels = [name if len(name) < 24 else f"{name[:22]}…" for name in names]
        slanted: Any = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 36 else {}
        axes.set_xticks(range(len(names)), labels, **slanted)
        axes.set_xlim(-0.5, len(names) - 0.5)


def _draw_points(axes: Axes, series: Series, x: list[float], colour: str, size: int = 5) -> None:
    y, low, high = np.array([series.y, series.low, series.high], dtype=float)
    axes.vlines(x, low, high, colour, linewidth=0.24 * size)
    style: Any = {"marker": "D", "markerfacecolor": "none"} if series.reference else {"marker": "o"}
    axes.plot(x, y, linestyle="", color=colour, markersize=size, label=series.label, **style)


def _draw_line(axes: Axes, series: Series, colour: str) -> None:
    x, y, low, high = np.array([series.x, series.y, series.low, series.high], dtype=float)
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    marker = "o" if len(x) <= _MOST_MARKERS and not series.reference else ""
    style = "--" if series.reference else "-"
    axes.plot(x, y, marker + style, color=colour, markersize=3, linewidth=1.2, label=series.label)
    if len(x) > 2 and x.min() > 0 and x.max() / x.min() >= 100 and np.median(x) < x.max() / 8:
        axes.set_xscale("log")


def _add_legend(figure: Figure, columns: int) -> None:
    lines = {
        str(line.get_label()): line
        for axes in figure.axes
        for line in axes.lines
        if np.isfinite(np.asarray(line.get_ydata(), dtype=float)).any()
    }
    if len(lines) > 1:
        place: Final = "outside lower center"
        figure.legend(lines.values(), lines, loc=place, ncols=2 * columns, frameon=False)


def heat_map_svg(matrix: np.ndarray, rows: str, columns: str) -> bytes:
    """For values from 0 to 1."""
    with mpl.rc_context(_STYLE | {"axes.grid": False}):
        figure = Figure(_PANEL_INCHES, layout="constrained")
        axes = figure.add_subplot(xlabel=columns, ylabel=rows)
        figure.colorbar(axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1, aspect="auto"))
        axes.locator_params(integer=True)
        for (row, column), value in np.ndenumerate(matrix) if matrix.size <= 40 else ():
            ink = "white" if value > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink)
        file = io.BytesIO()
        figure.savefig(file, format="svg")
    return file.getvalue()
