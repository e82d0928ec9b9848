"""Draw a panel on Matplotlib axes, which may be a user's own."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from .labels import POINTS, inches_of, plain_number, short_names, wrapped
from .results import HeatMap, Panel, Series
from .scales import name_the_x_axis, number_the_x_axis, on_shared_scales

# Okabe and Ito's colours, which colour-blind readers can tell apart, and shapes for grey print.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5195", "#444444"]
_SHAPES = "os^vPX<>p"
_REFERENCE_DASHES = ["--", ":", "-."]
_MARK_DASHES = [(0, (2, 2)), "-", "-."]
_STAR: Any = (6, 2, 0)  # Matplotlib's code for an asterisk
_MOST_MARKERS = 25
_MOST_VECTOR_CELLS = 2_500

Legend = dict[str, Line2D]


def result_labels(panels: Sequence[Panel | HeatMap]) -> list[str]:
    """In the order that gives them their colours."""
    series = [s for panel in panels if isinstance(panel, Panel) for s in panel.series]
    return list(dict.fromkeys(s.label for s in series if s.label and not s.reference))


def draw_panel(axes: Axes, panel: Panel | HeatMap, order: Sequence[str] = ()) -> Legend:
    """Draw it, and return the entries of its legend. Labels take their colours from `order`."""
    width, height = (side / axes.figure.dpi for side in axes.bbox.size)
    title, y_label = panel.title, panel.y_label
    if isinstance(panel, Panel) and not (y_label or panel.y_names):
        title, y_label = "", title
    axes.set_title(wrapped(title, width), parse_math=False)
    axes.set_ylabel(wrapped(y_label, height), parse_math=False)
    if isinstance(panel, HeatMap):
        axes.set_xlabel(wrapped(panel.x_label, width), parse_math=False)
        if panel.colors:
            return _draw_colors(axes, panel)
        return _draw_heat_map(axes, panel, width, height)
    (scaled,) = on_shared_scales([panel])
    assert isinstance(scaled, Panel)
    x_label = scaled.x_label + " (not to scale)" * (scaled.x_scale == "even")
    axes.set_xlabel(wrapped(x_label, width), parse_math=False)
    return _draw_series(axes, scaled, list(dict.fromkeys([*order, *result_labels([panel])])), width)


def _draw_series(axes: Axes, panel: Panel, order: list[str], inches: float) -> Legend:
    names = list(dict.fromkeys(x for s in panel.series for x in s.x if isinstance(x, str)))
    drawn = [series for series in panel.series if any(y is not None for y in series.y)]
    results = [series.label for series in drawn if not series.reference]
    kinds = [_parts(series, order)[1] for series in drawn if series.reference]
    dashes = dict(zip(dict.fromkeys(kinds), cycle(_REFERENCE_DASHES)))
    if "" in results:  # Unnamed, it must not pass for one of several named lines.
        order = [*order, ""] if len(order) > 1 or len(results) > 1 else [""]
    legend: Legend = {}
    references: Legend = {}
    for series in drawn:
        owner, kind = _parts(series, order)
        index = None if owner is None else order.index(owner)
        style: dict[str, Any] = {
            "color": "black" if index is None else _COLOURS[index % len(_COLOURS)],
            "marker": _SHAPES[(index or 0) % len(_SHAPES)],
            "linestyle": "" if names else dashes[kind] if series.reference else "-",
            "linewidth": 1.2,
            "markersize": 4 if names else 3,
        }
        if series.reference:
            is_point = names or len(series.x) == 1
            style |= {"marker": "D" if is_point else "", "markerfacecolor": "none"}
        elif panel.dots:
            style |= {"linestyle": "", "linewidth": 0.7}
        elif len(series.x) > _MOST_MARKERS and not names:
            style["marker"] = ""
        x: Any = series.x
        if names:
            place = (results.index(owner) + 0.5) / len(results) if owner in results else 0.5
            x = [names.index(str(name)) + 0.6 * (place - 0.5) for name in series.x]
        line = _draw_one(axes, series, x, style)
        if not series.reference:
            legend[series.label] = line
        elif kinds.count(kind) > 1:  # One entry explains the chance levels of all the lines.
            style["color"] = "dimgrey"
            references[kind] = Line2D([], [], **style)
        else:
            references[kind if len(results) == 1 else series.label] = line
    for (event, places), dash in zip(panel.marks.items(), cycle(_MARK_DASHES)):
        look: Any = {"color": "dimgrey", "linestyle": dash, "linewidth": 0.8, "zorder": 0}
        if places:
            axes.vlines(places, 0, 1, transform=axes.get_xaxis_transform(), label=event, **look)
            axes.grid(False, axis="x")
            references[event] = Line2D([], [], **look)
    if names:
        name_the_x_axis(axes, names, inches)
        axes.grid(False, axis="x")
    else:
        number_the_x_axis(axes, panel, inches)
    if panel.y_names:
        axes.set_yticks(range(len(panel.y_names)), panel.y_names, parse_math=False)
        axes.set_ylim(len(panel.y_names) - 0.5, -0.5)
    elif panel.y_limits:
        axes.set_ylim(*panel.y_limits)
    if max(map(abs, axes.get_ylim())) >= 10_000:
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: plain_number(value)))
    return {label: line for label, line in (legend | references).items() if label}


def _parts(series: Series, results: list[str]) -> tuple[str | None, str]:
    """Whose series it is, and what kind of reference: "ref: published" belongs to "ref"."""
    if not series.reference:
        return series.label, ""
    owner, colon, kind = series.label.rpartition(": ")
    return (owner, kind) if colon and owner in results else (None, series.label)


def _draw_one(axes: Axes, series: Series, at: Any, style: dict[str, Any]) -> Line2D:
    x, y, low, high = np.array([at, series.y, series.low, series.high], dtype=float)
    has_interval = np.isfinite(low) & np.isfinite(high)
    beside = np.pad(has_interval, 1)
    in_band = has_interval & (beside[:-2] | beside[2:]) & bool(style["linestyle"])
    if in_band.any():
        axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
    if (bars := has_interval & ~in_band).any():
        axes.vlines(x[bars], low[bars], high[bars], style["color"], lw=style["linewidth"])
    return axes.plot(x, y, label=series.label, **style)[0]


def _draw_heat_map(axes: Axes, heat: HeatMap, width: float, height: float) -> Legend:
    values = np.array(heat.values, dtype=float).reshape(len(heat.rows), len(heat.columns))
    (rows, columns), (least, most) = values.shape, heat.limits
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    many = values.size > _MOST_VECTOR_CELLS
    cells = axes.pcolormesh(*edges, values, cmap="Blues", vmin=least, vmax=most, rasterized=many)
    bar = axes.figure.colorbar(cells, ax=axes, fraction=0.06, pad=0.03)
    bar.set_label(heat.value_label, parse_math=False)
    bar.outline.set_visible(False)
    axes.set(ylim=(rows - 0.5, -0.5), facecolor="lightgrey")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    shown, names = range(0, rows, -(-rows // max(1, int(height * 8)))), short_names(heat.rows, 20)
    axes.set_yticks(shown, [names[row] for row in shown], parse_math=False)
    width = max(0.5, 0.92 * width - max(map(inches_of, names)))
    name_the_x_axis(axes, short_names(heat.columns, 20), width)
    inks = np.where(values > least + 0.6 * (most - least), "white", "black")
    if width / columns >= 0.27 and height / rows >= 0.12:
        _write_values(axes, heat, inks, width / columns)
    elif heat.starred:  # The numbers would run into each other, so the stars stand alone.
        down, across = np.array(heat.starred).T
        size = min(5, 50 * min(width / columns, height / rows))
        axes.scatter(across, down, size**2, inks[down, across], marker=_STAR, linewidths=size / 8)
    key = Line2D([], [], marker=_STAR, linestyle="", color="black", markersize=4, mew=0.6)
    return {heat.star_note: key} if heat.starred else {}


def _draw_colors(axes: Axes, heat: HeatMap) -> Legend:
    colors = np.array([[to_rgba(color or "none") for color in row] for row in heat.colors])
    edges = (np.arange(count + 1) - 0.5 for count in colors.shape[1::-1])
    axes.pcolormesh(*edges, colors, edgecolors="white", linewidth=0.3)
    axes.set(ylim=(len(heat.rows) - 0.5, -0.5), aspect="equal")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=5)
    axes.set_yticks(range(0, len(heat.rows), 3), heat.rows[::3])
    axes.set_xticks(range(0, len(heat.columns), 10), heat.columns[::10])
    return {}


def _write_values(axes: Axes, heat: HeatMap, inks: np.ndarray, inches: float) -> None:
    """In type that is small enough for the longest to fit a cell of this width."""
    starred = set(heat.starred)
    texts = {
        (row, column): heat.cell_text(heat.values[row][column]) + "*" * ((row, column) in starred)
        for row, column in np.ndindex(inks.shape)
    }
    size = min(7, 0.92 * POINTS * inches / max(map(inches_of, texts.values())))
    look: Any = {"ha": "center", "va": "center", "size": size, "in_layout": False}
    for (row, column), text in texts.items():
        axes.text(column, row, text, color=inks[row, column], **look)
