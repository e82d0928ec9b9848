"""Stored runs that keep their inputs must go on opening. Never write these fixtures again."""

import json
import shutil
import warnings

import pytest

from emcom.lab import evaluate, resume


@pytest.mark.parametrize("name", ["pupil", "table"])
def test_a_run_plays_and_trains_on_from_what_it_keeps(name, root, tmp_path):
    run = shutil.copytree(root / "tests/stored/format-2" / name, tmp_path / name)
    summary = json.loads((run / "summary.json").read_text("utf-8"))
    assert summary["accuracy"]["seen"] > summary["constant_guess"]["seen"] + 0.3
    with warnings.catch_warnings(action="error", category=UserWarning):
        accuracy = evaluate(run, scores=False, device="cpu")["accuracy"]
    assert accuracy == pytest.approx(summary["accuracy"], abs=0.011)
    assert resume(run, steps=summary["steps"] + 2)["extended_from"][-1] == summary["steps"]
