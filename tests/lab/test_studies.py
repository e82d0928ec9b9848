import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from emcom.lab import load_acre, train
from emcom.lab.analysis.results import judge
from emcom.lab.analysis.uncertainty import Estimate, difference, mean_of, share_of
from emcom.lab.studies import find_study
from emcom.lab.studies.capacity import main_study as capacity
from emcom.lab.studies.capacity import teaching
from emcom.lab.studies.shared.study import Options
from emcom.metrics import mis


def test_intervals_agree_with_scipy():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 1, 3), rng.normal(0, 3, 7)
    one, gap = mean_of([*first, None]), difference(first, second)
    assert (one.low, one.high) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert (gap.low, gap.high) == pytest.approx(welch)
    assert share_of([False] * 10).high == pytest.approx(0.2775, abs=1e-4)


@pytest.mark.parametrize(
    "estimate, verdict",
    [
        (Estimate(0.5, 0.4, 0.6), "holds"),
        (Estimate(0.5, -0.1, 0.9), "unclear"),
        (Estimate(1.5, 1.1, 1.9), "does not hold"),
        (Estimate(-0.2, -0.4, 0.0), "does not hold"),
        (mean_of([0.5]), "unclear"),
        (difference([], [1, 2]), "unclear"),
    ],
)
def test_a_verdict_needs_the_whole_interval(estimate, verdict):
    assert judge(estimate, above=0, below=1) == verdict


def test_chi_square_on_a_worked_table():
    high = pd.Series([True] * 30 + [False] * 20 + [True] * 20 + [False] * 30)
    test = capacity.chi_square(pd.Series([6] * 50 + [100] * 50), high)
    assert (test.statistic, test.freedom, test.verdict(100)) == (4, 1, "holds")
    sparse = capacity.chi_square(pd.Series([6, 6, 100, 100]), pd.Series([True, True, False, False]))
    assert "under 5" in sparse.text() and sparse.verdict(100) == "unclear"


@pytest.mark.parametrize("slope, verdict", [(-0.002, "holds"), (0.002, "does not hold")])
def test_the_capacity_verdict_follows_the_data(slope, verdict):
    study = find_study("capacity")
    sweep = study.sweep(Options())
    table = pd.DataFrame([cell.settings for case in sweep.cells() for cell in case])
    scores = 0.7 + slope * table["hidden"] + np.random.default_rng(0).normal(0, 0.05, len(table))
    findings = study.read(table.assign(converged=True, policy_mis=scores, mis=scores), sweep)
    assert len(table) == 3_300
    assert [c.verdict for c in findings.claims if "is higher up to" in c.text] == [verdict] * 6
    assert [capacity.chance_mis(v).mean() for v in (4, 6, 10)] == pytest.approx(
        [0.81, 0.79, 0.72], abs=0.02
    )


def test_the_teaching_languages_have_the_papers_mis():
    objects = list(np.ndindex(3, 3))
    scores = [mis(objects, words.split(), objects) for words in teaching.LANGUAGES.values()]
    assert scores == pytest.approx([1, 0.83, 0.41], abs=0.005)


@pytest.mark.parametrize(
    "study, cells",
    [
        pytest.param("capacity", 36, marks=pytest.mark.xdist_group("compiled")),
        pytest.param("teaching", 36, marks=pytest.mark.xdist_group("compiled")),
        ("generalization", 6),
        ("channel-size", 12),
        ("ideal-language", 3),
        ("cross-entropy", 4),
        ("acre", 2),
    ],
)
@pytest.mark.usefixtures("cells_in_process")
def test_each_study_runs_in_its_quick_form(study, cells, emcom, photos, resnet_weights, tmp_path):
    flags = ["--quick", "--out", "study", "--workers", 1, "--json"]
    if study in ("channel-size", "acre"):
        flags += ["--observation", "attributes", "--data", "shapeworld"]
    elif study not in ("capacity", "teaching"):
        flags += ["--data-dir", photos, "--resnet-weights", resnet_weights, "--held-out-photos", 0]
        flags += [] if study == "cross-entropy" else ["--targets", 2, "--distractors", 2]
    if study == "cross-entropy":
        flags, cells = [*flags, "--data", "shapeworld"], 2
    if study == "ideal-language":
        for folder in filter(lambda path: path.is_dir(), photos.iterdir()):
            (tmp_path / "captions" / folder.name).mkdir(parents=True)
            (tmp_path / "captions" / folder.name / "0.txt").write_text(f"a {folder.name}", "utf-8")
        flags += ["--captions", "captions"]

    findings = emcom("reproduce", study, *flags).json
    table = pd.read_csv(tmp_path / "study/results.csv")
    assert len(table) == cells and table["error"].isna().all()
    assert findings["claims"] and all(claim["published"] for claim in findings["claims"])
    stored = json.loads((tmp_path / "study/study.json").read_text())
    assert stored["findings"]["claims"] == findings["claims"]
    for chart in findings["charts"]:
        assert (tmp_path / f"study/figures/{chart['name']}.pdf").read_bytes().startswith(b"%PDF")
    assert len((tmp_path / "study/cells.jsonl").read_text().splitlines()) == cells


def test_acre_says_any_formula_and_keeps_its_result(emcom, tiny, trained, tmp_path):
    train(tmp_path / "run", **tiny("SetRefGame-v0"))
    formulas = ["--say", "red and not circle", "--say", "not circle and red"]
    first = emcom("acre", "run", "--quick", "--json", *formulas)
    assert "--holdout 0" in first.err
    assert list(first.json["said"].values()) == [load_acre("run").say("red and not circle")] * 2
    assert emcom("acre", "run", "--json", *formulas).json == first.json
    assert "Closest concept" in emcom("acre", "run", "--say", "not (red or blue or circle)").out
    assert emcom("acre", "run", "--quick", "--seed", 1).refused("other settings")
    assert emcom("acre", "run", "--say", "red xor blue").refused("formula")
    assert emcom("acre", trained).refused("ShapeWorld")
