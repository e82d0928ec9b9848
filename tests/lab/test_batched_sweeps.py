"""Sweeps whose seeds are trained together."""

import runpy
import sys
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from emcom.lab import evaluate, resume, sweep
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training import loop
from emcom.lab.runs.training.trainer import Trainer
from emcom.lab.storage.checkpoints import load_checkpoint
from emcom.lab.sweeps import batched_cells, local
from emcom.lab.sweeps.grid import parse_sweep
from emcom.lab.sweeps.jobs import Job
from emcom.lab.sweeps.planning import plan_sweep, spread
from emcom.metrics import InputError

pytestmark = pytest.mark.usefixtures("cells_in_process")

SMALL = {"env": "RefGame-v0", "learner": "gumbel", "attributes": [2, 2], "hidden": 8}
SMALL |= {"batch_size": 16, "eval_rounds": 8, "test_rounds": 8, "steps": 6, "eval_every": 2}


def batch_of(seeds, **settings):
    (cells,) = parse_sweep(SMALL | settings | {"seeds": seeds}).cells_to_train()
    return Job(cells, batched=True)


def planned(settings, workers=1, done=0):
    cases = parse_sweep(SMALL | settings).cells_to_train()
    finished = {cell.id for cell in cases[0][:done]}
    jobs = spread(plan_sweep(cases, finished, None, True), workers)
    return [len(job.cells) if job.batched else "alone" for job in jobs]


@pytest.fixture
def widths(monkeypatch):
    """The number of seeds in each stack that is made."""
    found, make = [], loop.StackedLearners

    def counting(learners, streams):
        found.append(len(learners))
        return make(learners, streams)

    monkeypatch.setattr(loop, "StackedLearners", counting)
    return found


def test_cells_that_differ_only_in_numbers_share_a_batch():
    numbers = {"learning_rate": [0.1, 0.2], "temperature": [1, 2]}
    assert planned({"seeds": 2, "grid": numbers}) == [8]
    assert planned({"seeds": 2, "grid": numbers | {"vocab_size": [4, 5]}}) == [8, 8]
    # A user's loss may read any setting.
    own = {"seeds": 4, "losses": reads_a_value, "grid": {"learning_rate": [0.1, 0.2]}}
    assert planned(own) == [4, 4]


def test_the_engine_follows_from_the_settings_and_the_batches_from_the_workers():
    assert planned({"seeds": 1}) == [1]
    assert planned({"seeds": 3}) == [3]
    assert planned({"seeds": 8}, workers=2) == [4, 4]
    assert planned({"seeds": 8}, workers=16) == [1] * 8
    assert planned({"seeds": 8, "device": "cuda"}, workers=8) == [8]
    assert planned({"seeds": 8}, done=7) == [1]
    assert planned({"seeds": 600}) == [200] * 3
    assert planned({"seeds": 3, "engine": "single"}) == ["alone"] * 3
    assert planned({"seeds": 400, "hidden": 4096, "batch_size": 1024}) == ["alone"] * 400


@pytest.mark.parametrize(
    "settings, reason",
    [
        ({"learner": "sb3-ppo"}, "only the learners"),
        ({"env": "ShapeWorldRef-v0"}, "no images"),
        ({"env": "SetRefGame-v0", "dropout": 0.1}, "dropout"),
        ({"learner": "reinforce", "listener": "scripted"}, "fixed listener"),
        ({"hooks": lambda run: None}, "hooks"),
    ],
)
def test_what_the_engine_does_not_take_is_refused_with_the_reason(settings, reason):
    assert resolve({"env": "RefGame-v0"} | settings).engine() == "single"
    with pytest.raises(InputError, match=reason):
        parse_sweep({"env": "RefGame-v0", "engine": "batched"} | settings)


def test_converged_pairs_leave_and_each_seed_is_an_ordinary_run(emcom, tmp_path, widths):
    settings = {"steps": 100, "eval_every": 20, "patience": 1, "seeds": 2, "snapshot_every": 45}
    grid = {"learning_rate": [1e-6, 0.05]}
    table = sweep(SMALL | settings | {"grid": grid}, "out", workers=1)
    assert (table["engine"] == "batched").all()
    assert table["converged"].tolist() == [False, False, True, True]
    assert table["steps_trained"][:2].tolist() == [100, 100]
    assert table["steps_trained"][2:].max() < 100
    assert (widths[0], widths[-1]) == (4, 2)

    slow, quick = (tmp_path / "out" / table["run"][row] for row in (1, 3))
    assert evaluate(quick, controls=False, scores=False)["accuracy"] == {"seen": 1.0}
    assert list(RunFolder(slow).snapshots()) == [0, 45, 90, 100]
    assert resume(slow, steps=101)["steps"] == 101
    assert pd.read_csv(slow / "history.csv")["train/loss"].notna().sum() == 6
    assert emcom("report", quick).code == 0


def test_seeds_with_their_own_copies_of_a_partner_stay_together(trained, tmp_path, widths):
    job = batch_of(2, attributes=[3, 3], speaker=str(trained), steps=1)
    assert not any("error" in record for record in job.run(tmp_path)) and widths == [2]


def test_one_seeds_nan_fails_it_alone(tmp_path):
    settings = SMALL | {"optimizer": "sgd", "engine": "batched"}
    with pytest.warns(UserWarning, match="1 of 2 cells failed"):
        table = sweep(settings | {"grid": {"learning_rate": [1e30, 0.1]}}, tmp_path / "both")
    assert "training diverged" in table["error"][0] and pd.isna(table["error"][1])
    alone = sweep(settings | {"learning_rate": 0.1}, tmp_path / "alone")
    runs = (tmp_path / "both" / table["run"][1], tmp_path / "alone" / alone["run"][0])
    pd.testing.assert_frame_equal(*(pd.read_csv(run / "history.csv") for run in runs), atol=1e-5)


def test_a_batch_that_is_cut_short_goes_on_exactly(tmp_path):
    job = batch_of(2, learner="ratio-pg", baseline="running", noise=0.2, patience=0)
    job.run(tmp_path / "whole")
    runs = [tmp_path / "cut" / cell.id for cell in job.cells]

    def states(runs):
        return [load_checkpoint(run / "checkpoint.safetensors") for run in runs]

    assert replace(job, seconds=0).run(tmp_path / "cut") == []
    # As if a kill had come between the two seeds' checkpoints.
    assert replace(job, cells=job.cells[:1], seconds=0).run(tmp_path / "cut") == []
    assert [state["progress"]["step"] for state in states(runs)] == [4, 2]
    assert not any("error" in record for record in job.run(tmp_path / "cut"))
    whole = states(tmp_path / "whole" / run.name for run in runs)
    for cut, uncut in zip(states(runs), whole, strict=True):
        for part in ("speaker", "listener", "mean_reward"):
            torch.testing.assert_close(cut["learner"][part], uncut["learner"][part])


def test_a_batch_is_saved_as_it_goes(tmp_path, monkeypatch):
    def kill_at_the_end(trainer, step, *arguments):
        if step == 6:
            raise KeyboardInterrupt
        catch_up(trainer, step, *arguments)

    catch_up = Trainer.catch_up
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(Trainer, "catch_up", kill_at_the_end)
    with pytest.raises(KeyboardInterrupt):
        batch_of(2, patience=0).run(tmp_path)
    saved = tmp_path.glob("*/checkpoint.safetensors")
    assert [load_checkpoint(file)["progress"]["step"] for file in saved] == [4, 4]


def test_a_batch_is_as_wide_as_memory_allows(tmp_path, monkeypatch, widths):
    a_seed = 1e9  # Beside that, what is dealt ahead counts for little.
    monkeypatch.setattr(batched_cells, "bytes_in_training", lambda config: a_seed)
    free = SimpleNamespace(available=2 * 2 * 2.5 * a_seed)
    monkeypatch.setattr(batched_cells.psutil, "virtual_memory", lambda: free)
    assert len(replace(batch_of(3, steps=1), sharers=2).run(tmp_path)) == 3
    assert widths == [2, 1]


def reads_a_value(trace):
    return trace.message.mean() * trace.reward.mean().item()


def reads_a_value_later(trace):
    return reads_a_value(trace) if trace.step > 3 else trace.message.mean()


@pytest.mark.parametrize("loss", [reads_a_value, reads_a_value_later])
def test_cells_that_cannot_be_mapped_are_trained_one_by_one(loss, tmp_path):
    settings = SMALL | {"losses": loss, "seeds": 4, "patience": 0}
    with pytest.warns(UserWarning, match=r"4 cells were trained one by one.*\.item\(\)"):
        table = sweep(settings, tmp_path / "auto", workers=1)
    assert (table["engine"] == "single").all() and (table["steps_trained"] == 6).all()
    with pytest.raises(InputError, match="cannot map this step"):
        sweep(settings | {"engine": "batched", "seeds": 1}, tmp_path / "asked")


def test_a_worker_hands_in_each_cell_of_a_batch_as_it_ends(tmp_path):
    job = batch_of(2, steps=1)
    outcomes = [records for records in local.run_locally([job], tmp_path, 1) if records]
    assert [[record["cell"] for record in each] for each in outcomes] == [
        [cell.id] for cell in job.cells
    ]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_the_gpu_check_says_when_there_is_none(root, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu.py"])
    monkeypatch.syspath_prepend(root / "benchmarks")
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(root / "benchmarks/gpu.py", run_name="__main__")
    assert not ended.value.code and "Nothing was checked" in capsys.readouterr().out
