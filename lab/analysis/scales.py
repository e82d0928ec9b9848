"""What a panel's axes span, and where their ticks go."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, inf
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from scipy.interpolate import make_interp_spline

from emcom.metrics.scoring.ranges import scale_of, score_range

from .labels import inches_of, plain_number, short_names, wrapped
from .results import HeatMap, Panel, Series

_MARGIN = 0.05
_GAP = 0.05  # inches between labels
_SLANTED = 0.14  # inches that a slanted label takes along the axis
_LONGEST_NAME = 40
# The narrowest gap between ticks, as a share of their mean gap.
_WELL_PARTED, _PARTED = 0.7, 0.4


def on_shared_scales(panels: Sequence[Panel | HeatMap]) -> list[Panel | HeatMap]:
    """With intervals kept in range, and one scale for the panels that measure alike."""
    kept = [within_range(panel) if isinstance(panel, Panel) else panel for panel in panels]

    def shared(panel: Panel) -> Panel:
        scale = scale_of(_measure(panel))
        alike = [p for p in kept if isinstance(p, Panel) and scale_of(_measure(p)) == scale]
        panel = replace(panel, y_limits=panel.y_limits or _span(alike if scale else [panel]))
        x = _numbers([p for p in kept if isinstance(p, Panel) and p.x_label == panel.x_label])
        if not len(own := _numbers([panel])):
            return panel
        x = x if panel.x_label else own
        x_scale = _x_scale(panel, x)
        x = x[x > 0] if x_scale == "log" and x[-1] > 0 else x
        ends = panel.x_limits or (float(x[0]), float(x[-1]))
        return replace(panel, x_limits=ends, x_scale=x_scale)

    return [shared(panel) if isinstance(panel, Panel) else panel for panel in kept]


def within_range(panel: Panel) -> Panel:
    least, most = value_range(panel)

    def cut(series: Series) -> Series:
        # A value that is out of range stays in its interval: the range must be another measure's.
        if any(y is not None and not least - 1e-9 <= y <= most + 1e-9 for y in series.y):
            return series
        low = [None if end is None else max(end, least) for end in series.low]
        high = [None if end is None else min(end, most) for end in series.high]
        return replace(series, low=low, high=high)

    return replace(panel, series=list(map(cut, panel.series)))


def value_range(panel: Panel) -> tuple[float, float]:
    least, most = panel.y_range or score_range(_measure(panel))
    return -inf if least is None else least, inf if most is None else most


def _measure(panel: Panel) -> str:
    return panel.score or panel.y_label.lower()


def _numbers(panels: list[Panel]) -> np.ndarray:
    """The distinct numbers along x, in order."""
    places = [x for panel in panels for series in panel.series for x in series.x]
    return np.unique(np.array([x for x in places if not isinstance(x, str)], dtype=float))


def _span(panels: list[Panel]) -> tuple[float, float] | None:
    columns = [end for p in panels for s in p.series for end in (s.y, s.low, s.high)]
    values = np.array([value for column in columns for value in column], dtype=float)
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    low, high = float(values.min()), float(values.max())
    least, most = value_range(panels[0])
    # A score that hardly varies is not magnified until its noise looks like an effect.
    narrowest = 0.1 if most == 1 else 0.1 * max(abs(low), abs(high)) or 1.0
    if (lacking := narrowest - (high - low)) > 0:
        start = max(min(low - lacking / 2, most - narrowest), least)
        low, high = min(low, start), max(high, start + narrowest)
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)


def number_the_x_axis(axes: Axes, panel: Panel, inches: float) -> None:
    """For a panel from `on_shared_scales`."""
    x, is_log = np.union1d(_numbers([panel]), panel.x_limits or ()), panel.x_scale == "log"
    axes.update_datalim([(end, 0) for end in panel.x_limits or ()], updatey=False)
    ticks = _ticks(panel)
    if is_log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif panel.x_scale == "even" and len(ticks) > 1:
        ranks = np.arange(len(ticks))
        both_ways = make_interp_spline(ticks, ranks, k=1), make_interp_spline(ranks, ticks, k=1)
        axes.set_xscale("function", functions=both_ways)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: plain_number(value)))
    if not len(x):
        return
    axes.autoscale_view()
    if len(ticks):
        _tick_each(axes, ticks, inches)
        return
    widest = max(inches_of(plain_number(value)) for value in (x[0], x[-1]))
    room = max(2, int(inches / (widest + 3 * _GAP)))
    places = np.log(x[x > 0]) if is_log else x
    is_round = len(x) <= room + 1 and all(inches_of(plain_number(v)) < widest + _GAP for v in x)
    if is_round and (len(places) < 2 or np.diff(places).min() * room >= np.ptp(places)):
        axes.set_xticks(x)
        axes.set_xticks([], minor=True)
    elif is_log:
        between = (1, 2, 5) if 3 * np.ptp(places) / np.log(10) < room else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=between, numticks=room + 2))
    else:
        whole = bool((x % 1 == 0).all())
        axes.xaxis.set_major_locator(MaxNLocator(min(room, 6), steps=[1, 2, 5], integer=whole))


def _tick_each(axes: Axes, ticks: np.ndarray, inches: float) -> None:
    """Labels slant if they would touch, and those that still would are left out."""
    ends, places = (axes.xaxis.get_transform().transform(x) for x in (axes.get_xlim(), ticks))
    places, labels = places * inches / np.ptp(ends), list(map(plain_number, ticks))
    widths = np.array(list(map(inches_of, labels)))
    are_level = (np.diff(places) >= (widths[1:] + widths[:-1]) / 2 + _GAP).all()
    last = -inf
    for index, place in enumerate(() if are_level else places):
        if place - last < _SLANTED:
            labels[index] = ""
        else:
            last = place
    axes.set_xticks(ticks, labels)
    axes.set_xticks([], minor=True)
    _slant(axes, 0 if are_level else 60)


def name_the_x_axis(axes: Axes, names: list[str], inches: float) -> None:
    """Level if the names fit, on several lines if need be, and otherwise slanted."""
    labels, slot = short_names(names, _LONGEST_NAME), inches / len(names)
    level = [wrapped(label, slot - _GAP, _LONGEST_NAME, split_words=False) for label in labels]
    widest, angle, step = max(map(inches_of, labels)), 0, 1
    if all(inches_of(label) <= slot - _GAP and label.count("\n") < 4 for label in level):
        labels = level
    elif all(len(label) <= 4 for label in labels):
        step = ceil((widest + 2 * _GAP) / slot)
    else:  # Long ones stand steeper, so that they do not push the plot aside.
        angle = 35 if slot > 0.25 and widest < 1 else 60 if widest < 1.6 else 90
        step = ceil(_SLANTED / slot)
    axes.set_xticks(range(0, len(names), step), labels[::step], parse_math=False)
    _slant(axes, angle)
    axes.set_xlim(-0.5, len(names) - 0.5)


def _slant(axes: Axes, angle: int) -> None:
    for label in axes.get_xticklabels() if angle else ():
        label.set(rotation=angle, ha="right", va="center", rotation_mode="anchor")


def _ticks(panel: Panel) -> np.ndarray:
    ticks = np.unique(np.array(panel.x_ticks, dtype=float))
    return ticks[np.isfinite(ticks)]


def _x_scale(panel: Panel, x: np.ndarray) -> Literal["linear", "log", "even"]:
    if panel.x_scale != "auto":
        return panel.x_scale
    if len(ticks := _ticks(panel)) < 3:
        return "log" if _spans_decades(x) else "linear"
    linear, log = _parting(ticks), _parting(np.log(ticks)) if ticks[0] > 0 else 0
    if max(linear, log) < _PARTED:  # As with 0, 0.001, 0.01 and 0.1.
        return "even"
    return "linear" if linear >= min(log, _WELL_PARTED) else "log"


def _parting(places: np.ndarray) -> float:
    gaps = np.diff(places)
    return float(gaps.min() / gaps.mean())


def _spans_decades(x: np.ndarray) -> bool:
    return bool(len(x) > 2 and x[0] > 0 and x[-1] / x[0] > 99 and np.median(x) < x[-1] / 8)
