"""`--resume RUN --steps N` on a run that has finished."""

import json
import shutil

import pytest

from emcom.lab import evaluate, resume, train
from emcom.lab.runs.folder import run_folder as folder_module
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training.loop import train_alone
from emcom.lab.runs.training.starting import reopen_run

SHORT = {"env": "RefGame-v0", "steps": 20, "eval_every": 10, "eval_rounds": 18, "test_rounds": 18}


def results(run):
    folder = RunFolder(run)
    files = [folder.config_file, folder.episodes_file, folder.history_file]
    summary = folder.summary() | {"wall_time": None, "extended_from": None}
    return summary, [file.read_bytes() for file in files], evaluate(run)["metrics"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    for steps in (20, 60):
        train(runs / str(steps), **SHORT | {"steps": steps})
    return runs


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished / "20", tmp_path / "run")


def test_a_run_trained_further_ends_as_a_longer_one(emcom, run, finished):
    assert resume(run, steps=40)["extended_from"] == [20]
    summary = emcom("train", "--resume", run, "--steps", 60, "--json").json
    assert (summary["steps"], summary["extended_from"]) == (60, [20, 40])
    assert results(run) == results(finished / "60")
    assert not (run / "further").exists()
    assert resume(run, steps=60) | {"run": str(run)} == summary


@pytest.mark.parametrize("last_step", [25, 45, 60])
@pytest.mark.parametrize("steps", [None, 60])
def test_a_kill_leaves_the_earlier_result_whole(last_step, steps, run, finished):
    before = {file: file.read_bytes() for file in run.iterdir() if file.is_file()}

    def stop(progress):
        if progress.step == last_step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_alone(reopen_run(RunFolder(run), steps=60), stop)
    assert {file: file.read_bytes() for file in run.iterdir() if file.is_file()} == before
    assert results(run) == results(finished / "20")
    resume(run, steps=steps)
    assert results(run) == results(finished / "60")


@pytest.mark.parametrize("moves", range(6))
def test_a_kill_while_the_files_are_swapped_leaves_the_new_result_whole(
    moves, run, finished, monkeypatch
):
    allowed = iter(range(moves))

    def move(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        source.replace(target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder_module, "move_into_place", move)
        resume(run, steps=60)
    assert results(run) == results(finished / "60")
    resume(run)
    assert json.loads((run / "summary.json").read_text("utf-8"))["steps"] == 60
    assert results(run) == results(finished / "60") and not (run / "further").exists()


def test_a_run_that_stopped_early_trains_on_unless_it_keeps_its_patience(trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    stopped = RunFolder(run).summary()["steps"]
    assert resume(run, steps=30_000, patience=3)["steps"] == stopped
    assert resume(run, steps=stopped + 7)["steps"] == stopped + 7


def test_fewer_steps_and_other_settings_are_refused(emcom, run, finished):
    assert emcom("train", "--resume", run, "--steps", 15).refused("20 steps already")
    assert emcom("train", "--resume", run, "--steps", "many").refused("steps cannot be")
    assert emcom("train", "--resume", run, "--steps", 60, "--hidden", 3).refused("own settings")
    assert results(run) == results(finished / "20") and not (run / "further").exists()


def test_a_finished_run_that_lost_its_checkpoint_is_not_told_to_resume(emcom, run):
    (run / "checkpoint.safetensors").unlink()
    for command in (["evaluate", run], ["train", "--resume", run, "--steps", 60]):
        result = emcom(*command)
        assert result.refused("has lost", "--config") and "--resume" not in result.err
    assert "--resume" not in emcom("train", "--env", "RefGame-v0", "--out", run).err


def test_a_run_killed_before_its_config_was_written_can_start_again(run, monkeypatch, tmp_path):
    def kill(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("emcom.lab.runs.folder.keeping.write_text", kill)
        train(tmp_path / "pupil", **SHORT, speaker=str(run))
    assert (tmp_path / "pupil/inputs/speaker").is_dir()
    assert train(tmp_path / "pupil", **SHORT, speaker=str(run))["steps"] == 20


def test_what_was_made_from_the_earlier_weights_is_set_aside(run):
    (run / "acre").mkdir()
    for name in ("acre/acre.json", "report.html"):
        (run / name).write_text("old")
    resume(run, steps=30)
    assert not (run / "acre").exists() and not (run / "report.html").exists()
    assert (run / "earlier/20/acre/acre.json").read_text() == "old"
