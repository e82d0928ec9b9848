import io
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from emcom.lab.analysis.drawing import draw_panel
from emcom.lab.analysis.figures import chart_data, chart_figure, panel_figure, save_charts
from emcom.lab.analysis.results import Chart, Findings, HeatMap, Panel, Series
from emcom.lab.analysis.uncertainty import Estimate, mean_of


def line(label, x, mean=0.5, reference=False):
    points = {at: Estimate(mean, mean - 0.3, mean + 0.3) for at in x}
    return Series.of(label, points, reference)


def visible_labels(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
    shown = (tick.label1 for tick in ticks if low <= tick.get_loc() <= high)
    return [label for label in shown if label.get_text() and label.get_visible()]


def assert_inside(figure, artist):
    box = artist.get_window_extent()
    assert figure.bbox.padded(1).contains(box.x0, box.y0), artist
    assert figure.bbox.padded(1).contains(box.x1, box.y1), artist


def assert_apart(labels):
    boxes = [label.get_window_extent() for label in labels if not label.get_rotation()]
    assert not any(first.overlaps(second) for first, second in pairwise(boxes))


@pytest.mark.parametrize(
    "x", [[1e-5, 1e-4, 1e-3, 1e-2], [1, 3, 10, 30, 100, 300, 1000, 3000, 1e4, 3e4, 1e5]]
)
def test_a_logarithmic_axis_has_plain_labels(x):
    figure = panel_figure(Panel("MIS", "rate", "", [line("", x)]))
    figure.draw_without_rendering()
    (axes,) = figure.axes
    labels = visible_labels(axes.xaxis)
    assert axes.get_xscale() == "log" and len(labels) >= 3
    for label in labels:
        assert re.fullmatch(r"[\d.,]+", label.get_text())
        assert float(label.get_text().replace(",", "")) == pytest.approx(label.get_position()[0])
    assert_apart(labels)


@pytest.mark.parametrize("seed", range(5))
def test_legends_and_labels_lie_inside_the_image(seed):
    rng = np.random.default_rng(seed)

    def name():
        words = rng.choice(["WWWWWWWW", "$\\frac$", "network", "0.001", "_x"], rng.integers(1, 9))
        return " ".join(words) + str(rng.integers(100))

    x = [name() for _ in range(rng.integers(2, 9))] if seed % 2 else [1, 2, 3]
    labels = [name() for _ in range(rng.integers(2, 9))]
    series = [line(label, x) for label in labels]
    series += [line(f"{label}: chance", x, reference=True) for label in labels]
    panel = Panel(name(), name(), "accuracy", series)
    figure = chart_figure(Chart("c", name(), [panel] * (3 if seed == 0 else 1)))
    figure.draw_without_rendering()
    (legend,), axes = figure.legends, figure.axes[0]
    assert len(legend.get_texts()) == len(labels) + 1
    assert not legend.get_window_extent().overlaps(axes.get_tightbbox())
    assert min(axes.bbox.size / figure.dpi) > 1
    for artist in [legend, axes.title, axes.xaxis.label, *visible_labels(axes.xaxis)]:
        assert_inside(figure, artist)


def test_each_panel_is_saved_at_a_columns_width_with_its_data(tmp_path):
    seen = Series.of("=a", {8: mean_of([1, 1, 0.7]), 16: mean_of([0.1, 0, 0])})
    panels = [Panel("Seen", "hidden", "", [seen], "accuracy_seen"), Panel("Seen", "", "", [])]
    save_charts([Chart("by-hidden", "By hidden", panels)], tmp_path)
    assert sorted(file.name for file in (tmp_path / "by-hidden").iterdir()) == [
        f"{stem}.{kind}" for stem in ("seen--2", "seen") for kind in ("csv", "pdf", "png", "svg")
    ]
    pdf = (tmp_path / "by-hidden/seen.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 234 " in pdf and b"/Type3" not in pdf
    assert b"/MediaBox [ 0 0 486 " in (tmp_path / "by-hidden.pdf").read_bytes()
    assert Image.open(tmp_path / "by-hidden/seen.png").width == 975
    data = pd.read_csv(tmp_path / "by-hidden/seen.csv")
    assert data["series"].tolist() == ["'=a"] * 2 and data["x"].tolist() == [8, 16]
    # Student's interval of 1, 1 and 0.7 is 0.9 ± 0.4303.
    expected = [[0.9, 0.4697, 1], [0.0333, 0, 0.1768]]
    assert data[["y", "low", "high"]].to_numpy() == pytest.approx(np.array(expected), abs=1e-4)


def test_like_scores_share_a_scale_and_a_users_score_is_not_cut():
    means = {"accuracy_seen": 0.9, "accuracy_unseen": 0.4, "accuracy_gap": 0.9}
    panels = [Panel(key, "x", "", [line("", [1, 2], mean)], key) for key, mean in means.items()]
    chart = Chart("c", "", panels)
    seen, unseen, own = (axes.get_ylim() for axes in chart_figure(chart).axes)
    assert seen == unseen != own and seen[0] < 0.1 and 1 < seen[1] < 1.1
    assert chart_data(chart).groupby("panel")["high"].max().round(6).to_dict() == {
        "accuracy_seen": 1,
        "accuracy_unseen": 0.7,
        "accuracy_gap": 1.2,
    }


def test_panels_along_one_setting_share_the_x_axis_and_unnamed_measures_keep_their_own_y():
    series = [[line("", [100], mean=0)], [line("", [1, 10, 100], mean=50)]]
    first, second = chart_figure(Chart("c", "", [Panel("t", "hidden", "", s) for s in series])).axes
    assert first.get_xlim() == pytest.approx(second.get_xlim()) and first.get_xscale() == "log"
    assert first.get_ylim() == pytest.approx((-0.33, 0.33)) and second.get_ylim()[0] > 40


@pytest.mark.parametrize("rows, columns", [(2, 20), (40, 3), (3, 7)])
def test_a_heat_maps_labels_do_not_overlap(rows, columns):
    down, across = [f"attribute {n}" for n in range(rows)], list(map(str, range(columns)))
    values = np.full((rows, columns), 0.25).tolist()
    figure = panel_figure(HeatMap("", "position", "attribute", across, down, values))
    figure.draw_without_rendering()
    axes = figure.axes[0]
    for labels in (visible_labels(axes.xaxis), visible_labels(axes.yaxis), axes.texts):
        assert_apart(labels)
    assert_inside(figure, axes.xaxis.label)
    assert_inside(figure, axes.yaxis.label)


def test_a_figure_can_be_restyled_or_drawn_on_ones_own_axes():
    panel = Panel("Accuracy", "step", "", [line("seen", [1, 2, 3])], marks={"reset": [2]})
    figure = panel_figure(panel)
    figure.axes[0].set_title("$x^2$ mine")
    figure.savefig(file := io.BytesIO(), format="pdf")
    assert b"/Type3" not in file.getvalue() and figure._repr_png_().startswith(b"\x89PNG")
    axes = Figure().add_subplot()
    assert list(draw_panel(axes, panel)) == ["seen", "reset"]
    assert axes.lines[0].get_xydata().tolist() == [[1, 0.5], [2, 0.5], [3, 0.5]]


def test_findings_with_every_kind_of_panel_are_stored_whole():
    panel = Panel("a", "x", "y", [line("s", ["p"])], y_range=(0, None), marks={"reset": [1]})
    heat = HeatMap("b", "x", "y", ["0"], ["1"], [[None]])
    findings = Findings(charts=[Chart("c", "t", [panel, heat])])
    assert Findings.from_json(findings.to_json()) == findings
