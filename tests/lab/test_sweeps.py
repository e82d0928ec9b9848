import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from emcom.lab import sweep, train
from emcom.lab.sweeps.folder import SweepFolder

COMPILED = (
    'env = "RefGame-v0"\nsteps = 300\nseeds = 3\n[grid]\nhidden = [4, 8]\nvocab_size = [4, 6]'
)
IN_TORCH = 'env = "RefGame-v0"\nlearner = "gumbel"\nsteps = 100\nseeds = 2\n[grid]\nhidden = [4, 8]'


def write(tmp_path, text):
    (tmp_path / "sweep.toml").write_text(text)
    return tmp_path / "sweep.toml"


@pytest.mark.xdist_group("compiled")
def test_a_sweep_is_one_tidy_table_and_can_grow(emcom, tmp_path):
    assert emcom("sweep", write(tmp_path, COMPILED), "--out", "out", "--workers", 1).code == 0
    table = pd.read_parquet(tmp_path / "out/results.parquet")
    assert table[["hidden", "vocab_size", "seed"]].to_numpy().tolist() == [
        [hidden, vocab, seed] for hidden in (4, 8) for vocab in (4, 6) for seed in range(3)
    ]
    assert table["error"].isna().all() and table["policy_mis"].nunique() == 12
    assert pd.read_csv(tmp_path / "out/results.csv")["ami"].tolist() == pytest.approx(table["ami"])

    grown = sweep(write(tmp_path, COMPILED.replace("seeds = 3", "seeds = 4")), "out", workers=2)
    assert len((tmp_path / "out/cells.jsonl").read_text().splitlines()) == 16
    assert grown[grown["seed"] < 3]["policy_mis"].tolist() == table["policy_mis"].tolist()


def test_a_failed_cell_is_recorded_and_the_others_go_on(emcom, tmp_path):
    text = 'env = "RefGame-v0"\nlearner = "gumbel"\nsteps = 5\n'
    text += '[grid]\nlistener = ["scripted", "learn"]'
    result = emcom("sweep", write(tmp_path, text), "--out", "out", "--workers", 1)
    failed, finished = pd.read_parquet(tmp_path / "out/results.parquet").to_dict("records")
    assert (
        result.code == 0 and "1 of 2 cells failed" in result.err and "gradient" in failed["error"]
    )
    alone = train(tmp_path / "alone", env="RefGame-v0", learner="gumbel", steps=5)
    assert finished["ami"] == alone["metrics"]["ami"]
    assert (tmp_path / "out" / finished["run"] / "summary.json").exists()


def test_killing_the_sweep_loses_no_finished_cell(start, tmp_path):
    file, journal = write(tmp_path, IN_TORCH), tmp_path / "out/cells.jsonl"
    process = start("sweep", file, "--out", "out", "--workers", 1)
    while not (journal.exists() and journal.stat().st_size):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.communicate()
    kept = journal.read_text()
    journal.write_text(kept + '{"cell": "cut sh')
    assert 1 <= len(SweepFolder(tmp_path / "out").table()) < 4
    table = sweep(file, tmp_path / "out", workers=1)
    assert len(table) == 4 and table["error"].isna().all()
    assert journal.read_text().startswith(kept) and journal.read_text().count('"results"') == 4


@pytest.mark.parametrize(
    "text, cause",
    [
        ('env = "RefGame-v0"\n[grid]\nhiden = [4]', "hidden"),
        ('env = "RefGame-v0"\n[gird]\nhidden = [4]', "gird"),
        ('env = "RefGame-v0"\n[grid]\nhidden = []', "at least one"),
        ('env = "RefGame-v0"\n[grid]\nhidden = [4, 0]', "hidden cannot be 0"),
        ('env = "RefGame-v0"\n[grid]\nhidden = [4, 4]', "twice"),
        ('env = "RefGame-v0"\nhidden = 4\n[grid]\nhidden = [8]', "both"),
        ('env = "RefGame-v0"\nseeds = 1_000_000_000', "limit"),
        (
            f'env = "RefGame-v0"\n[grid]\nhidden = {[*range(1, 99)]}\nsteps = {[*range(1, 99)]}',
            "limit",
        ),
        ("[grid]\nhidden = [4]", "name a game"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(emcom, tmp_path, text, cause):
    assert emcom("sweep", write(tmp_path, text), "--out", "out").refused(cause)
    assert not (tmp_path / "out").exists()


def without_a_network():
    """A prefix that leaves a command nothing but loopback, where the system allows that."""
    prefix = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    works = shutil.which("unshare") and not subprocess.run([*prefix, "true"]).returncode
    return prefix if works else []


@pytest.mark.xdist_group("compiled")
def test_ray_gives_the_local_table_even_if_a_worker_dies(tmp_path):
    pytest.importorskip("ray")
    here = Path(__file__).parent
    shutil.copy(here / "dying_learner.py", tmp_path)
    learners = 'learner = ["ratio-pg", "dying_learner:DiesOnce"]'
    write(tmp_path, f'env = "RefGame-v0"\nsteps = 100\nseeds = 3\n[grid]\n{learners}')
    command = [*without_a_network(), sys.executable, here / "two_nodes.py"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "DEATHS": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=600)

    names = ("local", "cluster", "private")
    local, *others = (pd.read_parquet(tmp_path / name / "results.parquet") for name in names)
    assert len(local) == 6 and local["error"].isna().all()
    for table in others:
        pd.testing.assert_frame_equal(table, local)
    for run, engine in zip(local["run"], local["engine"], strict=True):
        assert any((tmp_path / "cluster" / run).glob("*.parquet" if engine == "single" else "*"))
    assert sorted(file.name for file in tmp_path.glob("died-*")) == ["died-local", "died-ray"]
    assert len(list(tmp_path.glob("node-*"))) == 3
    (raised,) = pd.read_parquet(tmp_path / "raised/results.parquet").to_dict("records")
    assert (raised["steps_trained"], raised["extended_from"], raised["answer"]) == (4, 2, 42)
    batched = pd.read_parquet(tmp_path / "batched/results.parquet")
    assert batched[["steps_trained", "engine"]].to_numpy().tolist() == [[6, "batched"]] * 2


def test_a_cluster_started_as_the_manual_says_takes_only_its_own_token(tmp_path):
    pytest.importorskip("ray", minversion="2.61")
    if not (prefix := without_a_network()):
        pytest.skip("`ray start` looks for a cloud, so this needs a network namespace")
    write(tmp_path, 'env = "RefGame-v0"\nsteps = 2\nengine = "single"')
    command = [*prefix, sys.executable, Path(__file__).with_name("token_cluster.py")]
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True, timeout=300)
    (code, _), (refusal, words) = json.loads(done.stdout.splitlines()[-1])
    assert (code, refusal) == (0, 2) and "auth_token" in words and "Traceback" not in words


def test_on_ray_only_a_cell_that_asks_sees_a_gpu_and_its_worker_then_ends(tmp_path):
    pytest.importorskip("ray")
    command = [*without_a_network(), sys.executable, Path(__file__).with_name("pretend_gpu.py")]
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True, timeout=300)
    devices, visible, workers = zip(*json.loads(done.stdout.splitlines()[-1]), strict=True)
    assert devices == ("auto", "cuda", "cuda") and visible == ("", "0", "0")
    assert workers[1] != workers[2]
