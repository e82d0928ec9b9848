"""`snapshot_every` and `init`."""

import shutil

import pytest
import torch

from emcom.agents import Learner
from emcom.lab import evaluate, load_pair, resume, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training.loop import train_alone
from emcom.lab.runs.training.players import build_learner
from emcom.lab.runs.training.starting import start_run
from emcom.lab.runs.training.warm_start import start_from_init
from emcom.lab.storage.checkpoints import load_checkpoint
from emcom.metrics import InputError, read_episodes


def state(folder, part="best"):
    return load_checkpoint(folder / "checkpoint.safetensors")[part]


def is_same(one, other):
    return all(torch.equal(one[name], other[name]) for name in one)


def test_snapshots_are_the_runs_own_steps_and_do_not_change_it(tiny, tmp_path):
    settings = tiny("RefGame-v0", steps=5, holdout=0.2, noise=0.1, select_on="all")
    train(tmp_path / "plain", **settings)
    train(run := tmp_path / "run", **settings, snapshot_every=2)
    assert list(RunFolder(run).snapshots()) == [0, 2, 4, 5]
    last = state(run / "snapshots/5")["speaker"]
    assert is_same(last, state(tmp_path / "plain", "learner")["speaker"])
    assert not is_same(last, state(run / "snapshots/4")["speaker"])
    history = load_checkpoint(run / "checkpoint.safetensors")["progress"]["history"]
    log = read_episodes(run / "snapshots/2")
    assert set(log["step"]) == {2} and set(log["split"]) == {"seen", "unseen"}
    right = log[log["split"] == "seen"]["reward"] > 0
    assert right.mean() == pytest.approx(history[0]["accuracy/seen"])


def test_a_killed_run_takes_its_later_snapshots_again(tiny, tmp_path):
    def kill(progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    config, run = resolve(tiny("RefGame-v0", snapshot_every=1)), tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        train_alone(start_run(config, RunFolder(run)), kill)
    (run / "snapshots/3/checkpoint.safetensors").write_bytes(b"from another device")
    resume(run)
    resume(run, steps=5)
    assert list(RunFolder(run).snapshots()) == [0, 1, 2, 3, 4, 5]
    assert evaluate(run / "snapshots/3", scores=False)["accuracy"]
    with pytest.raises(InputError, match="is a snapshot; resume its run"):
        resume(run / "snapshots/3")
    with pytest.raises(InputError, match="no snapshot at step 9; choose from 0, 1"):
        evaluate(run / "snapshots/9")


@pytest.mark.parametrize("learner", ["gumbel", "reinforce", "sb3-ppo"])
def test_init_takes_the_weights_and_nothing_else(learner, tiny, tmp_path):
    settings = tiny("RefGame-v0", learner=learner, snapshot_every=4)
    train(tmp_path / "first", **settings)
    train(tmp_path / "fresh", **settings, seed=1)
    train(tmp_path / "run", **settings, seed=1, init=tmp_path / "first/snapshots/4")
    given, fresh = state(tmp_path / "first/snapshots/4"), state(tmp_path / "fresh/snapshots/0")
    began = state(tmp_path / "run/snapshots/0")
    assert began["rng"] == fresh["rng"] != given["rng"]
    for role in ("speaker", "listener"):
        if learner == "sb3-ppo":
            ours, theirs = began["models"][role], given["models"][role]
            assert is_same(ours["policy"], theirs["policy"])
            assert not ours["policy.optimizer"]["state"]
        else:
            assert is_same(began[role], given[role]) and not is_same(began[role], fresh[role])
            assert not began[f"{role}_optimizer"]["state"]


class Tables(Learner):
    """Its optimiser and its generator hold tensors from the start, as weights do."""

    def build(self):
        self.tables = {"weights": torch.rand(3)}
        self.optimizer = torch.optim.Adagrad([self.tables["weights"]])
        self.generator = torch.Generator().manual_seed(self.seed)

    def step(self, number):
        self.tables["weights"].grad = torch.ones(3)
        self.optimizer.step()

    def speak(self, rounds, sample=False):
        return rounds.speaker["object"]

    def guess(self, rounds, messages):
        return messages @ [3, 1]


def test_init_tells_a_users_weights_from_the_rest(tmp_path):
    settings = {"env": "RefGame-v0", "learner": Tables, "steps": 1, "test_rounds": 9}
    train(tmp_path, **settings)
    config = resolve(settings | {"init": tmp_path, "seed": 1})
    start_from_init(config, learner := build_learner(config))
    assert torch.equal(learner.tables["weights"], load_pair(tmp_path).speaker.tables["weights"])
    assert learner.generator.initial_seed() == 1
    assert not learner.optimizer.state[learner.tables["weights"]]["sum"].any()


def test_a_run_keeps_its_init(tiny, tmp_path):
    train(first := tmp_path / "first", **tiny("RefGame-v0"))
    config = resolve(tiny("RefGame-v0", seed=1, snapshot_every=4, init=first))
    start_run(config, RunFolder(tmp_path / "run"))
    given = state(first)["speaker"]
    shutil.rmtree(first)
    resume(tmp_path / "run")
    assert is_same(state(tmp_path / "run/snapshots/0")["speaker"], given)


def test_init_says_what_does_not_fit_and_what_was_seen(tiny, tmp_path):
    first, run = tmp_path / "first", tmp_path / "run"
    train(first, **tiny("RefGame-v0", speaker="scripted"))
    with pytest.raises(InputError, match=r"listener\..* has the shape .* there and"):
        train(run, **tiny("RefGame-v0", hidden=9, init=first))
    with pytest.raises(InputError, match="layers of listener differ"):
        train(run, **tiny("RefGame-v0", network="gru", init=first))
    with pytest.raises(InputError, match="not a run folder"):
        train(run, **tiny("RefGame-v0", init=tmp_path / "nowhere"))
    assert not run.exists()
    same = {"factored_guess": RunFolder(first).settings()["factored_guess"]}
    with pytest.warns() as told:
        train(run, **tiny("RefGame-v0", holdout=0.2, init=first, **same))
    text = " ".join(str(warning.message) for warning in told)
    assert "trained no speaker" in text and "init trained on 2 of the concepts" in text
    assert "unseen" not in evaluate(run, noise=0.1, scores=False)["accuracy"]
