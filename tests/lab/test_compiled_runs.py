import shutil

import numpy as np
import pandas as pd
import pytest

from emcom.agents.engines.compiled.pairs import PairTrainer
from emcom.lab import evaluate, load_pair, resume, sweep
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.sweeps.compiled_cells import seeds_a_job
from emcom.metrics.errors import InputError

pytestmark = [pytest.mark.xdist_group("compiled"), pytest.mark.usefixtures("cells_in_process")]
SMALL = {"env": "RefGame-v0", "hidden": 9, "steps": 250, "test_rounds": 9}


@pytest.mark.parametrize("more", [{}, {"network": "split-mlp"}, {"speaker": "scripted"}], ids=str)
def test_a_compiled_seed_opens_as_a_run(more, tmp_path):
    table = sweep(SMALL | more | {"seeds": 2}, tmp_path / "out")
    (untouched, run), row = [tmp_path / "out" / run for run in table["run"]], table.iloc[1]
    config = resolve(SMALL | more)
    rounds = config.game.rounds_about(np.arange(9))
    opened = load_pair(run)
    summary = RunFolder(run).summary()
    assert (summary["engine"], summary["seed"], summary["steps"]) == ("compiled", 1, 250)
    assert summary["accuracy"]["seen"] == row["accuracy_seen"]
    assert summary["metrics"]["mis"] == pytest.approx(row["mis"])
    assert evaluate(run, rounds=9)["accuracy"]["seen"] == row["accuracy_seen"]
    assert pd.read_csv(run / "history.csv")["step"].tolist() == [100, 200, 250]
    assert [file.name for file in untouched.iterdir()] == ["packed.safetensors"]
    assert not (run / "packed.safetensors").exists()
    if "speaker" not in more:
        trainer = PairTrainer(config.game, config.learner)
        pair = trainer.train(1)
        assert np.array_equal(opened.speak(rounds), pair.speak(rounds))
        heard = rounds[np.zeros(16, int)], trainer.messages
        assert np.array_equal(opened.guess(*heard), pair.guess(*heard))


def test_a_compiled_seed_is_reported_and_trained_further(emcom, tmp_path):
    first, second = (tmp_path / "out" / run for run in sweep(SMALL | {"seeds": 2}, "out")["run"])
    assert emcom("report", "out").code == 0 and (first / "packed.safetensors").exists()
    assert resume(second, steps=252)["extended_from"] == [250]


def test_a_stored_packed_run_says_what_it_did(root, tmp_path):
    run = shutil.copytree(root / "tests/stored/packed-1", tmp_path / "run")
    said = load_pair(run).speak(RunFolder(run).config().game.rounds_about(np.arange(9)))
    assert said.tolist() == [[2, 3], [2, 0], [3, 2], [1, 2], [1, 1], [3, 1], [0, 3], [0, 1], [0, 2]]
    assert RunFolder(run).summary()["accuracy"]["seen"] == 1


def test_a_damaged_packed_run_is_refused_and_kept(tmp_path):
    (run,) = sweep(SMALL, tmp_path / "out")["run"]
    file = tmp_path / "out" / run / "packed.safetensors"
    whole = file.read_bytes()
    for damaged in (whole[:-5], whole[:-1] + bytes([whole[-1] ^ 1]), b""):
        file.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load_pair(file.parent)
        assert file.read_bytes() == damaged


def test_one_seeds_nan_fails_that_seed_alone(tmp_path, monkeypatch):
    clean, made = sweep(SMALL | {"seeds": 3}, tmp_path / "clean"), []

    def networks(trainer, rng, real=PairTrainer.networks):
        made.append(real(trainer, rng))
        if len(made) == 2:
            made[-1][1].first[0, 0] = np.nan
        return made[-1]

    monkeypatch.setattr(PairTrainer, "networks", networks)
    with pytest.warns(UserWarning, match="1 of 3 cells failed.*diverged.*step 100"):
        table = sweep(SMALL | {"seeds": 3}, tmp_path / "out")
    assert table["policy_mis"][[0, 2]].tolist() == clean["policy_mis"][[0, 2]].tolist()


def test_long_seeds_get_jobs_of_their_own():
    assert seeds_a_job(resolve(SMALL)) == 50
    assert seeds_a_job(resolve(SMALL | {"steps": 10_000_000})) == 1
