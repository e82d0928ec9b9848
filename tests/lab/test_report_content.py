"""What a page says, read without a browser."""

import base64
import html
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emcom.lab import train, write_report
from emcom.lab.analysis import figures
from emcom.lab.report import pages, sweep_page
from emcom.lab.report.curves import learning_curves, with_events
from emcom.lab.report.population import generations_chart
from emcom.lab.report.snapshots import snapshot_chart, snapshot_timeline
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.metrics import read_episodes, write_episodes


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing is slow, and has its own tests."""
    monkeypatch.setattr(pages, "chart_svgs", lambda chart: [b""] * len(chart.panels))
    monkeypatch.setattr(sweep_page, "save_charts", lambda charts, _: [[] for _ in charts])


@pytest.fixture(scope="module")
def noisy(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("runs") / "noisy"
    train(folder, **tiny("RefGame-v0", noise=0.5, snapshot_every=2, test_rounds=90))
    return folder


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def scores_of(page):
    return text_of(re.search(r'(?s)<div id="scores">(.*?)<details', page.read_text("utf-8"))[1])


def assert_scored_alike(emcom, source, *flags):
    """Every row that `emcom score` prints is on the page. It returns the page's scores."""
    flags = [*flags, *["--permutations", 2] * ("--max-rows" not in flags)]
    printed = emcom("score", source, *flags)
    assert printed.code == emcom("report", source, *flags, "--out", "page.html").code == 0
    rows = [" ".join(line.split()) for line in printed.out.splitlines() if line.startswith(" ")]
    shown = scores_of(Path("page.html"))
    assert len(rows) > 12 and all(row in shown for row in rows if "─" not in row), (rows, shown)
    return shown


CSV_FLAGS = [
    ["--meaning", "form,hue"],
    ["--message", "other"],
    ["--guess", "heard"],
    ["--concept", "hue"],
    ["--eos", "0"],
    ["--chars"],
    ["--where", "lab=a"],
    ["--encoding", "cp1251", "--where", "town=Омск"],
    ["--meaning", "size", "--decimal", ",", "--meaning-distance", "euclidean"],
    ["--meaning-separator", "none"],
    ["--group-by", "lab"],
    ["--correlation", "pearson", "--seed", "3"],
    ["--max-rows", "12"],
]


@pytest.mark.parametrize("flags", CSV_FLAGS, ids=lambda flags: flags[0][2:] + str(len(flags)))
def test_a_flag_gives_the_numbers_of_emcom_score(flags, emcom, tmp_path, monkeypatch):
    # As on a large log, the number of permutations then depends on which scores are asked for.
    monkeypatch.setattr("emcom.metrics.scores.chance._BUDGET", 10_000_000)
    rng = np.random.default_rng(0)

    def column(size, mark=" "):
        return [mark.join(map(str, row)) for row in rng.integers(3, size=(40, size))]

    table = {"meaning": column(2, "-"), "message": column(3), "other": column(2)}
    table |= {"form": column(1), "hue": column(1), "heard": column(2, "-"), "size": column(2, ",")}
    table |= {"lab": ["a", "b"] * 20, "town": ["Омск"] * 25 + ["Уфа"] * 15}
    encoding = "cp1251" if "--encoding" in flags else "utf-8"
    pd.DataFrame(table).to_csv(tmp_path / "log.csv", index=False, encoding=encoding)
    plain = scores_of(write_report("log.csv", permutations=2, encoding=encoding))
    assert assert_scored_alike(emcom, "log.csv", *flags) != plain


@pytest.mark.parametrize(
    "flags",
    [["--message", "received"], ["--where", "concept!=(0, 0)"], ["--meaning", "guess"]],
    ids=lambda flags: flags[0][2:],
)
def test_a_run_obeys_the_reading_flags(flags, noisy, emcom, tmp_path):
    plain = scores_of(write_report(noisy, "plain.html", permutations=2))
    assert assert_scored_alike(emcom, noisy, *flags) != plain
    assert "is about the whole run" in (tmp_path / "page.html").read_text("utf-8")


def test_a_flag_that_cannot_change_a_run_says_so(noisy):
    notes = read_episodes(noisy, chars=True, encoding="cp1251", decimal=",").attrs["emcom"]["notes"]
    for flag in ("--chars", "--encoding", "--decimal"):
        assert any(flag in note and "changes nothing" in note for note in notes)


def test_what_was_said_is_told_from_what_was_received(noisy, tmp_path):
    log = read_episodes(noisy)
    said, received = ([" ".join(map(str, m)) for m in log[c]] for c in ("message", "received"))
    page = text_of(write_report(noisy, tmp_path, permutations=0).read_text("utf-8"))
    assert said[:12] != received[:12] and "Concept Said Received" in page
    for row in range(12):
        assert f"{log['concept'][row]} {said[row]} {received[row]}" in page
    assert f"{np.mean(np.array(said) != received):.1%} of the messages arrived changed" in page


def test_snapshots_show_which_messages_changed(noisy, tmp_path):
    folder = RunFolder(shutil.copytree(noisy, tmp_path / "run"))
    languages = [[0, 0, 0, 0], [0, 1, 1, 2], [0, 1, 3, 2]]
    for snapshot, symbols in zip(folder.snapshots().values(), languages, strict=True):
        log = pd.DataFrame({"concept": list("abcd"), "message": [[s] for s in symbols]})
        write_episodes(snapshot.episodes_file, log)
    unchanged, distinct = snapshot_chart(folder).panels
    assert [(s.x, s.y) for s in unchanged.series] == [
        ([2, 4], [0.25, 0.75]),
        ([0, 2, 4], [0.25, 0.75, 1]),
    ]
    assert distinct.series[0].y == [1, 3, 4]
    assert snapshot_timeline(folder).messages["c"] == ["0", "1", "3"]
    assert write_report(folder.path, permutations=0).read_text("utf-8").count("<mark>") == 4


def test_a_runs_figures_are_saved_on_request(noisy, emcom, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "_figure", lambda *_: figures.Figure(layout="constrained"))
    monkeypatch.setattr(figures, "KINDS", ())
    assert emcom("report", noisy, "--out", ".", "--figures", "f", "--permutations", 0).code == 0
    history = pd.read_csv(noisy / "history.csv")
    curve = pd.read_csv(tmp_path / "f/curves/validation-accuracy.csv")
    assert curve["y"].tolist() == pytest.approx(history["accuracy/seen"].tolist())
    assert len(pd.read_csv(tmp_path / "f/mis-matrix.csv")) == 4
    assert emcom("report", noisy, "--figures", "report.html").refused("name a folder")


def test_an_interrupted_study_keeps_its_claims(root, tmp_path):
    study = shutil.copytree(root / "tests/stored/format-1/study", tmp_path / "study")
    stored = json.loads((study / "study.json").read_text())
    (study / "study.json").write_text(json.dumps(stored | {"findings": None}))
    cells = (study / "cells.jsonl").read_text().splitlines()
    for kept in (len(cells) - 1, 1):
        (study / "cells.jsonl").write_text("\n".join(cells[:kept]))
        page = text_of(write_report(study).read_text("utf-8"))
        assert f"has not finished: {kept} of {len(cells)} runs" in page
        assert all(claim["text"] in page for claim in stored["findings"]["claims"])
    assert "Means over seeds, all runs" in page and "MIS, likeliest messages" in page


def test_a_sweeps_page_shows_the_figures_that_it_saves(root, tmp_path, monkeypatch):
    sweep = shutil.copytree(root / "tests/stored/format-1/trained/sweep", tmp_path / "sweep")
    every_chart = sweep_page.axis_charts

    def two_panels(*arguments):
        chart = every_chart(*arguments)[0]
        return [replace(chart, panels=chart.panels[:2])]

    monkeypatch.setattr(sweep_page, "axis_charts", two_panels)
    monkeypatch.setattr(sweep_page, "save_charts", figures.save_charts)
    monkeypatch.setattr(figures, "KINDS", ["svg"])
    page = write_report(sweep).read_text("utf-8")
    (saved,) = sweep.glob("figures/*/seen-accuracy.svg")
    assert base64.b64encode(saved.read_bytes()).decode() in page
    data = pd.read_csv(saved.with_suffix(".csv"))
    assert data["y"].mean() == pytest.approx(
        pd.read_csv(sweep / "results.csv").accuracy_seen.mean()
    )


def test_training_prints_the_chance_level_of_a_users_score(emcom, tmp_path, monkeypatch):
    code = "def first_of(meanings, messages):\n    return sum(m[0] == 0 for m in meanings) / 100\n"
    (tmp_path / "own_score_of_first.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    flags = ["--steps", 2, "--test-rounds", 18, "--scores", "own_score_of_first:first_of"]
    printed = emcom("train", "--env", "RefGame-v0", *flags).out
    assert re.search(r"first_of +0\.060 +0\.060 +1\b", printed)
    assert "over 19 permutations" in printed and "199 of them" in printed


def test_a_population_shows_each_pair_and_its_resets(tiny, tmp_path):
    summary = train(tmp_path, **tiny("RefGame-v0", speakers=3, listeners=2, reset_every=2, steps=6))
    summary["population"]["meetings"].remove([2, 0])
    RunFolder(tmp_path).write_summary(summary)
    page = text_of(write_report(tmp_path, permutations=0).read_text("utf-8"))
    rows = [
        f"{speaker} {first:.2f}{'*' * (speaker != 2)} {second:.2f}*"
        for speaker, (first, second) in enumerate(summary["population"]["accuracy"])
    ]
    assert f"Listener Speaker 0 1 {' '.join(rows)}" in page and "speaker 0 with listener 0" in page
    panels = learning_curves(RunFolder(tmp_path)).panels
    assert [series.label.split(", ") for series in panels[1].series] == [
        [pair, "seen validation rounds"] for pair in ("mean", "worst pair")
    ]
    assert all(panel.marks == {"reset": [2, 4]} for panel in panels)


def test_generations_are_marked_and_scored_one_by_one():
    ends = [
        {"step": 5 * g, "accuracy": {"seen": g / 10}, "metrics": {"mis": 0.5}} for g in (1, 2, 3)
    ]
    del ends[1]["metrics"]["mis"]
    accuracy, mis = generations_chart({"generations": ends}).panels
    assert (accuracy.series[0].x, accuracy.series[0].y) == ([1, 2, 3], [0.1, 0.2, 0.3])
    assert mis.series[0].y == [0.5, None, 0.5]
    assert with_events(mis, {"generations": ends}).marks == {"new generation": [5, 10]}
    crowded = with_events(mis, {"resets": list(range(2_000))})
    assert not crowded.marks and "2,000 resets" in crowded.x_label
