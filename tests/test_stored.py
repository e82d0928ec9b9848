"""Files that released versions wrote must go on opening. Never write these fixtures again."""

import json
import shutil

import pandas as pd
import pytest

from emcom.lab import evaluate, reproduce, resume, write_report
from emcom.metrics import read_episodes, score_episodes


@pytest.fixture(params=["format-1"])
def stored(request, root, tmp_path):
    return shutil.copytree(root / "tests/stored" / request.param, tmp_path / "stored")


@pytest.mark.parametrize("name", ["ratio-pg", "gumbel", "sb3-ppo"])
def test_a_run_plays_and_scores_as_it_did(stored, name):
    summary = json.loads((stored / name / "summary.json").read_text())
    assert evaluate(stored / name)["accuracy"] == pytest.approx(summary["accuracy"], abs=0.01)
    scores = score_episodes(read_episodes(stored / name))
    for key in ("accuracy", "ami", "topsim"):
        assert scores[key] == pytest.approx(summary["metrics"][key])
    assert summary["env"] in write_report(stored / name).read_text("utf-8")


def test_an_interrupted_run_goes_on(stored):
    whole = json.loads((stored / "ratio-pg/summary.json").read_text())
    assert resume(stored / "interrupted")["accuracy"] == whole["accuracy"]


def test_a_study_opens_and_repeats_no_cell(stored):
    study = stored / "study"
    journal, table = (study / "cells.jsonl").read_text(), pd.read_parquet(study / "results.parquet")
    assert "Hidden 2 learns LA" in write_report(study).read_text("utf-8")
    reproduce("teaching", study, quick=True, seeds=2, steps=200)
    assert (study / "cells.jsonl").read_text() == journal
    pd.testing.assert_frame_equal(pd.read_parquet(study / "results.parquet")[list(table)], table)
