"""How cells get to their workers, and what they take along."""

import errno
import subprocess
import sys
import threading
from multiprocessing import Pipe

import numpy as np
import pandas as pd
import pytest
from torch.utils.data import DataLoader

from emcom.lab import sweep
from emcom.lab.sweeps import local
from emcom.metrics import InputError

NOTEBOOK = """
from emcom.envs import ReconstructionGame, register_game
from emcom.lab import sweep
from emcom.metrics import register_score

class Mine(ReconstructionGame):
    pass

def answer(meanings, messages):
    return 42.0

def registered(meanings, messages):
    return 7.0

def broken(trace):
    raise RuntimeError("the loss was called")

register_game("Mine-v0", Mine)
register_score("registered", registered)
grid = {"losses": [[lambda trace: 0 * trace.speaker_logits.sum()], [broken]]}
sweep({"env": "Mine-v0", "steps": 2, "scores": [answer], "grid": grid}, "out", workers=1)
"""


def test_parts_that_no_worker_could_import_are_sent_along(tmp_path):
    subprocess.run([sys.executable, "-"], input=NOTEBOOK, text=True, cwd=tmp_path, check=True)
    fine, broken = pd.read_parquet(tmp_path / "out/results.parquet").to_dict("records")
    assert (fine["answer"], fine["registered"]) == (42, 7), fine["error"]
    assert "the loss was called" in broken["error"] and "broken" in broken["losses"]


def test_what_cannot_be_sent_or_stored_is_refused_at_once(tmp_path):
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot send"):
        sweep({"env": "RefGame-v0", "scores": [lambda *_: lock.locked()]}, tmp_path / "out")
    with pytest.raises(InputError, match="data cannot be a ndarray"):
        sweep({"env": "TableRef-v0", "data": np.eye(40)}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("cells_in_process")
def test_a_dictionary_names_the_same_cells_as_a_file(tmp_path):
    text = 'env = "RefGame-v0"\nsteps = 2\nattributes = [2, 2]\nseeds = 2\n[grid]\nhidden = [3]'
    (tmp_path / "sweep.toml").write_text(text)
    from_file = sweep(tmp_path / "sweep.toml", tmp_path / "out", compiled=False)
    values = {"env": "RefGame-v0", "steps": np.int64(2), "attributes": (2, 2), "seeds": range(2)}
    again = sweep(values | {"grid": {"hidden": np.array([3])}}, tmp_path / "out", compiled=False)
    pd.testing.assert_frame_equal(again, from_file)


@pytest.mark.usefixtures("cells_in_process")
def test_a_cell_that_fills_the_disk_says_where(tmp_path, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", fill)
    with pytest.raises(InputError, match=r"checkpoint\.safetensors: the disk is full; free"):
        sweep({"env": "RefGame-v0", "steps": 2}, tmp_path / "out", compiled=False)


def test_more_workers_than_windows_can_wait_on(monkeypatch):
    def start_worker(runs, processes):
        ours, theirs = Pipe()
        theirs.send(len(ends))
        ends.append(theirs)
        return ours

    def wait_as_on_windows(handles, timeout=None):
        assert len(handles) <= 63
        return wait(handles, timeout)

    ends, wait = [], local.wait
    monkeypatch.setattr(local, "_start_worker", start_worker)
    monkeypatch.setattr(local, "wait", wait_as_on_windows)
    assert sorted(local.run_locally(list(range(100)), None, workers=100)) == list(range(100))


def test_a_worker_that_cannot_start_shows_its_own_error(tmp_path, monkeypatch):
    def refuse(process):
        raise RuntimeError("the main module lacks its guard")

    monkeypatch.setattr("multiprocessing.process.BaseProcess.start", refuse)
    with pytest.raises(RuntimeError, match="lacks its guard"):
        sweep({"env": "RefGame-v0", "steps": 1}, tmp_path / "out")


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_a_seed_is_the_same_among_any_seeds_and_workers(network, tmp_path):
    small = {"env": "RefGame-v0", "learner": "reinforce", "network": network, "hidden": 16}
    small |= {"steps": 40, "eval_every": 10, "batch_size": 32, "test_rounds": 9}
    histories = []
    for seeds, workers in [(2, 2), (9, 1)]:
        out = tmp_path / str(seeds)
        run = out / sweep(small | {"seeds": seeds}, out, workers=workers)["run"][1]
        histories.append(pd.read_csv(run / "history.csv").filter(like="train/"))
    pd.testing.assert_frame_equal(*histories, atol=1e-3)


def test_a_hook_may_start_processes_in_a_worker(tmp_path):
    def load(run):
        return {"sum": sum(DataLoader(range(4), num_workers=1))}

    table = sweep({"env": "RefGame-v0", "steps": 1, "hooks": [load]}, tmp_path, workers=1)
    assert pd.read_csv(tmp_path / table["run"][0] / "history.csv")["hook/sum"].item() == 6
