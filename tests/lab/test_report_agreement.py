"""A page, the terminal, a figure and a run's files say one thing."""

import base64
import itertools
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from emcom.lab import compare, crossplay, train, write_report
from emcom.lab.analysis.figures import chart_data, chart_figure, panel_figure
from emcom.lab.analysis.results import HeatMap
from emcom.lab.analysis.uncertainty import Estimate
from emcom.lab.commands.population_display import crossplay_chart
from emcom.lab.report import pages, sweep_page
from emcom.lab.report.curves import accuracy_label, learning_curves
from emcom.lab.report.population import generations_chart, population_content
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.sweeps.grid import Sweep
from emcom.lab.sweeps.overview import axis_charts, overview
from emcom.metrics import read_episodes, score_episodes, table_keys

RING = [(0, 0), (0, 1), (1, 1), (1, 2), (2, 0), (2, 2)]


@pytest.fixture(scope="module")
def ring(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("runs") / "ring"
    train(folder, **tiny("RefGame-v0", speakers=3, listeners=3, graph="ring", test_rounds=1800))
    return folder


@pytest.fixture(scope="module")
def generations(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "generations"
    settings = {"attributes": [4, 4], "holdout": 0.2, "generations": 2, "snapshot_every": 100}
    train(folder, env="RefGame-v0", learner="gumbel", steps=400, eval_every=100, **settings)
    return folder


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(pages, "chart_svgs", lambda chart: [])


def starred(cells):
    return [divmod(place, 3) for place, text in enumerate(cells) if text.endswith("*")]


def test_a_star_marks_the_pairs_that_trained_together(visit, emcom, ring, tmp_path, undrawn):
    page = visit(write_report(ring, tmp_path, permutations=0))
    printed = emcom("crossplay", ring).out
    assert starred(page.locator("#population .heat td").all_inner_texts()) == RING
    assert starred(re.findall(r"\d+\.\d+\*?", printed)[:9]) == RING
    note = "These two trained together."
    assert f"* {note}" in page.inner_text("#population") and f"* {note}" in printed
    of_the_run = population_content(RunFolder(ring).summary())["chart"]
    for chart in (of_the_run, crossplay_chart(crossplay(ring))):
        figure = chart_figure(chart)
        assert starred([text.get_text() for text in figure.axes[0].texts]) == RING
        assert [text.get_text() for text in figure.legends[0].get_texts()] == [note]
        assert [divmod(n, 3) for n in np.flatnonzero(chart_data(chart)["starred"])] == RING


def test_stars_stay_where_the_numbers_do_not_fit():
    names, values = list(map(str, range(30))), np.ones((30, 30)).tolist()
    heat = HeatMap("", "", "", names, names, values, starred=[(2, 5)], star_note="met")
    axes = panel_figure(heat).axes[0]
    assert not axes.texts and axes.collections[-1].get_offsets().tolist() == [[5, 2]]


def test_a_pair_that_errs_once_is_not_shown_as_perfect(visit, ring, tmp_path, undrawn):
    folder = RunFolder(shutil.copytree(ring, tmp_path / "run"))
    summary = folder.summary()
    summary["accuracy"]["seen"] = summary["population"]["accuracy_by_group"]["seen"][0][0] = 0.9996
    folder.write_summary(summary)
    page = visit(write_report(folder.path, permutations=0))
    assert "99.96%" in page.inner_text(".facts")
    assert page.inner_text("#population .heat td") == "0.9996*"
    assert Estimate(0.9996, 0.0002, 1).text(percent=True) == "99.96 [0.02, 100.0]"


def chance_on(page, title):
    row = page.locator("#scores tr", has=page.get_by_text(title, exact=True))
    return row.locator("td").nth(1).inner_text()


def test_a_run_has_one_chance_level(visit, emcom, ring, tmp_path, undrawn):
    page, printed = visit(write_report(ring, tmp_path)), emcom("score", ring).out
    for key, title in {"mis": "MIS", "speaker_mis": "Speaker MIS"}.items():
        level = f"{RunFolder(ring).summary()['metrics'][f'{key}_chance']:.3f}"
        assert chance_on(page, title) == re.search(rf"\n {title} +\S+ +(\S+)", printed)[1] == level
        assert f"(chance {level})" in page.inner_text("#population .broad tbody tr")


@pytest.mark.parametrize("values, draws", [(3, 199), (20, None)])
def test_the_chance_level_of_mis_is_the_same_with_a_table_and_without(values, draws):
    objects = list(itertools.product(range(values), repeat=2))
    words = np.random.default_rng(0).permutation(objects).tolist()
    log = pd.DataFrame({"meaning": objects, "message": words, "guess": objects})
    log = log.iloc[np.arange(1200) % len(log)]
    level = score_episodes(log)["mis_chance"]
    table = score_episodes(log, only=table_keys(), permutations="auto")
    assert table["mis_chance"] == table["chance"]["mis"]["mean"] == level
    # The level is truly over as many permutations as the table says.
    count = draws or int(re.search(r"over (\d+) permutations", table["notes"]["mis"])[1])
    asked = score_episodes(log, only=["mis"], permutations=count)
    assert asked["chance"]["mis"]["mean"] == pytest.approx(level)


def test_the_page_of_a_stored_run_has_its_summarys_level(visit, root, tmp_path, undrawn):
    run = root / "tests/stored/format-2/trained/population"
    page = visit(write_report(run, tmp_path))
    assert chance_on(page, "MIS") == f"{RunFolder(run).summary()['metrics']['mis_chance']:.3f}"


def test_curves_name_their_rounds_and_have_their_own_chance(generations):
    folder, own = RunFolder(generations), {}
    for step, snapshot in list(folder.snapshots().items())[1:]:
        log = read_episodes(snapshot.episodes_file, where="split=seen")
        own[step] = score_episodes(log, only=["mis_chance"])["mis_chance"]
    charts = {"curves": own, "generations": {1: own[200], 2: own[400]}}
    for chart in (learning_curves(folder), generations_chart(folder.summary())):
        lines = {panel.title: panel.series for panel in chart.panels}
        labels = [series.label for series in lines["Validation accuracy"] + lines["AMI"]]
        assert labels == ["seen validation rounds", "unseen test rounds", "seen validation rounds"]
        _, chance = lines["MIS"]
        assert dict(zip(chance.x, chance.y, strict=True)) == pytest.approx(charts[chart.name])
        assert chance.reference and "MIS by chance" not in lines
    both = {"validation": {"groups": ["seen", "unseen"]}}
    assert accuracy_label(both, "unseen") == "unseen validation rounds"


def words_of(image):
    """Matplotlib draws each text of an SVG as paths, after a comment that has it."""
    svg = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
    return re.findall(r"<!-- (.*) -->", svg)


def test_the_pages_charts_name_their_rounds(visit, generations, tmp_path):
    page = visit(write_report(generations, tmp_path, permutations=0))
    for along in ("step", "generation"):
        words = words_of(page.get_by_alt_text(f"MIS, by {along}"))
        assert {"seen validation rounds", "chance"} <= set(words)
    assert "recorded no chance level" not in page.inner_text("main")


def test_a_curve_that_recorded_no_chance_level_borrows_none(root, tmp_path, undrawn):
    run = root / "tests/stored/format-2/trained/population"
    (mis,) = (panel for panel in learning_curves(RunFolder(run)).panels if panel.score == "mis")
    assert [series.label for series in mis.series] == ["validation rounds"]
    page = write_report(run, tmp_path, permutations=0).read_text("utf-8")
    assert "recorded no chance level" in page


def swept(axis, values, accuracy=0.5):
    sweep = Sweep(settings={"env": "RefGame-v0"}, grid={axis: values}, seeds=[0, 1])
    cells = [{"cell": cell.id, **cell.settings} for case in sweep.cells() for cell in case]
    return pd.DataFrame(cells).assign(error=None, accuracy_seen=accuracy), sweep


def assert_parted(figure, values, scale):
    figure.draw_without_rendering()
    (axes,) = figure.axes
    labels = axes.get_xticklabels()
    assert [float(label.get_text().replace(",", "")) for label in labels] == sorted(values)
    places = axes.transData.transform(axes.lines[0].get_xydata())[:, 0]
    assert np.diff(places).min() > 0.4 * np.diff(places).mean() and axes.get_xscale() == scale
    assert axes.bbox.x0 < places[0] < places[-1] < axes.bbox.x1
    boxes = [label.get_window_extent() for label in labels if not label.get_rotation()]
    assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))
    assert ("not to scale" in axes.get_xlabel()) == (scale == "function")


@pytest.mark.parametrize(
    "axis, values, scale",
    [
        ("hidden", [8, 16, 64, 256], "log"),
        ("message_length", [5, 2, 3, 4], "linear"),
        ("noise", [0, 0.001, 0.01, 0.5], "function"),
        ("learning_rate", [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2], "log"),
    ],
)
def test_each_tested_value_has_a_tick_on_a_scale_that_parts_them(axis, values, scale):
    table, sweep = swept(axis, values)
    (chart,) = axis_charts(table, sweep)
    assert_parted(chart_figure(chart), values, scale)
    runs = table[[axis, "seed"]].assign(mine=np.arange(len(table)) / 10)
    assert_parted(compare(runs, by=axis, baseline=values[2]).plot("mine"), values, scale)


def test_of_very_many_values_each_has_a_tick_and_some_a_label():
    (chart,) = axis_charts(*swept("hidden", list(range(100, 160))))
    labels = chart_figure(chart).axes[0].get_xticklabels()
    assert len(labels) == 60 and 8 < sum(bool(label.get_text()) for label in labels) < 21


def test_a_sweeps_page_has_ticks_at_its_values(visit, root, tmp_path, monkeypatch):
    charts = axis_charts(*swept("hidden", [8, 16, 64, 256]))
    monkeypatch.setattr(sweep_page, "axis_charts", lambda *_: charts)
    page = visit(write_report(root / "tests/stored/format-1/trained/sweep", tmp_path, tmp_path))
    assert words_of(page.get_by_alt_text("by hidden"))[:5] == ["8", "16", "64", "256", "hidden"]


def test_a_mean_that_is_short_of_perfect_shows_so_in_a_sweep_and_a_comparison():
    table, sweep = swept("hidden", [8, 16], accuracy=0.9996)
    assert [row[-1] for row in overview(table, sweep).rows] == ["0.9996"] * 2
    assert "0.9996" in repr(compare(table[["hidden", "seed", "accuracy_seen"]], by="hidden"))
