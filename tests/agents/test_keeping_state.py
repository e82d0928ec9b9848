"""What a user's learner, hook or loss remembers comes back after a kill, or else it is named."""

import copy
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from importlib import import_module
from queue import Queue

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from emcom.agents import Hook
from emcom.agents.learners.gumbel import Gumbel
from emcom.agents.learners.ratio_pg import RatioPG
from emcom.agents.networks.mlp import MLPListener, MLPSpeaker
from emcom.agents.plugins import state
from emcom.lab import evaluate, resume, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training.loop import train_alone
from emcom.lab.runs.training.players import build_learner
from emcom.lab.runs.training.starting import start_run
from emcom.metrics import InputError

SHORT = {"env": "RefGame-v0", "learner": "gumbel", "steps": 6, "eval_every": 2}
SHORT |= {"eval_rounds": 18, "test_rounds": 18, "batch_size": 8}


def stop_at_three(progress):
    if progress.step == 3:
        raise KeyboardInterrupt


def kill(path, **settings):
    with pytest.raises(KeyboardInterrupt):
        train_alone(start_run(resolve(SHORT | settings), RunFolder(path)), stop_at_three)


class Tally(Hook):
    def start(self, run):
        self.messages, self.by_step, self.seen = Counter(), defaultdict(Counter), set()
        self.recent, self.rng = deque(maxlen=3), np.random.default_rng(0)
        self.growing, self.learner = np.zeros(0), run.learner
        self.queue = Queue()  # A library's object is left alone.

    def after_step(self, run):
        self.messages[run.step % 2, np.int64(1)] += 1
        self.messages[run.step, 7] += 1
        self.by_step[run.step % 2][run.step] += 1
        self.queue.put(1)
        assert self.queue.qsize() <= run.step - 2 * (run.folder.name == "killed" and run.step > 3)
        self.seen.add((run.step,))
        self.recent.append(self.rng.random())
        self.growing = np.append(self.growing, 1)
        sizes = self.messages.total() + len(self.by_step[0]) + len(self.seen) + len(self.growing)
        return {"sizes": sizes, "recent": sum(self.recent)}


class Annealed:
    def __init__(self):
        self.weight = 1.0

    def __call__(self, trace):
        self.weight *= 0.5
        return self.weight * trace.speaker_logits.square()


class Table:
    def __init__(self):
        self.values, self.rng = np.zeros(2), random.Random(0)

    def __call__(self):
        self.values += self.rng.random()
        return self.values[0]


@dataclass(slots=True)
class Slotted:
    critic: nn.Module


class Remembering(Gumbel):
    def build(self):
        super().build()
        self.replays, self.losses, self.q = deque(maxlen=3), [], defaultdict(float)
        self.table, self.slotted = Table(), Slotted(nn.Linear(1, 1))

    def step(self, number):
        self.replays.append((self.rng.random(3)[::-1], number))
        self.losses.append(self.slotted.critic.weight.sum())  # It has a graph.
        self.slotted.critic.weight.data += 1
        self.q[number % 2, "a"] += 1
        kept = sum(array[0] + n for array, n in self.replays) + sum(self.losses).item()
        return super().step(number) | {"kept": kept, "q": self.q[0, "a"], "table": self.table()}


@pytest.mark.parametrize("part", [{"hooks": Tally}, {"losses": Annealed}, {"learner": Remembering}])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_part_that_remembers_resumes_exactly(part, tmp_path):
    train(tmp_path / "whole", **SHORT | part)
    kill(tmp_path / "killed", **part)
    resume(tmp_path / "killed")
    whole, killed = (pd.read_csv(tmp_path / run / "history.csv") for run in ("whole", "killed"))
    pd.testing.assert_frame_equal(whole, killed, check_exact=True)


INSTALLED = {
    "counting": """
import logging

class Counter:
    def __init__(self):
        self.count, self.log = 0, logging.getLogger("counting")
""",
    "parts_for_emcom": """
import threading
from counting import Counter
from emcom.agents import Hook

class Clock(Counter):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()

class Counting(Hook):
    def __init__(self):
        self.theirs, self.own = Counter(), Clock()

    def after_step(self, run):
        self.theirs.count += 1
        self.own.count += 2
        return {"theirs": self.theirs.count, "own": self.own.count}

class Growing:
    def __init__(self):
        self.calls = Counter()

    def __call__(self, trace):
        self.calls.count += 1
        return self.calls.count * trace.speaker_logits.square()
""",
}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Two packages where pip puts them."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    for name, code in INSTALLED.items():
        (folder / f"{name}.py").write_text(code)
        (record := folder / f"{name}-1.0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (record / "top_level.txt").write_text(name)
    monkeypatch.syspath_prepend(folder)
    state._installed_packages.cache_clear()


@pytest.mark.parametrize("part", [{"hooks": "Counting"}, {"losses": "Growing"}])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_part_that_was_installed_resumes_exactly(part, installed, tmp_path):
    named = {setting: f"parts_for_emcom:{name}" for setting, name in part.items()}
    test_a_part_that_remembers_resumes_exactly(named, tmp_path)


def test_another_packages_object_with_a_handle_is_named_and_left_alone(installed, tmp_path):
    class Logging(Hook):
        def start(self, run):
            self.client = import_module("parts_for_emcom").Clock()

    with pytest.warns(UserWarning, match="Logging.client is left out of checkpoints"):
        train(tmp_path / "run", **SHORT, hooks=Logging)


class Collecting(Gumbel):
    def build(self):
        super().build()
        self.past = []

    def step(self, number):
        self.past.append(copy.deepcopy(self.speaker))
        return super().step(number)


class Comparing(Hook):
    before = None

    def after_step(self, run):
        self.before = copy.deepcopy(run.learner.speaker)


def test_modules_that_training_made_are_named_and_the_run_still_opens(tmp_path):
    kill(tmp_path, learner=Collecting, hooks=Comparing)
    with pytest.warns(UserWarning, match="is not restored in full") as caught:
        summary = resume(tmp_path)
        assert evaluate(tmp_path, scores=False)["accuracy"] == summary["accuracy"]
    assert {str(each.message).split()[0] for each in caught} >= {
        "Collecting.past",
        "Comparing.before",
    }


class ByHand(Gumbel):
    """It builds everything without `super().build()`."""

    def build(self):
        self.speaker = MLPSpeaker(self.game, self.settings)
        self.listener = MLPListener(self.game, self.settings)
        self.speaker_optimizer = torch.optim.SGD(self.speaker.parameters())
        self.listener_optimizer = torch.optim.SGD(self.listener.parameters())


class Replacing(Gumbel):
    def build(self):
        super().build()
        self.speaker = MLPSpeaker(self.game, self.settings)


@pytest.mark.parametrize("kind", [ByHand, Replacing])
def test_a_subclass_that_builds_its_own_networks_has_them_optimised(kind):
    learner = build_learner(resolve(SHORT | {"learner": kind}))
    assert set(learner.speaker_optimizer.param_groups[0]["params"]) == {
        *learner.speaker.parameters()
    }
    assert learner.step(0)["loss"] > 0


class LooseWeights(MLPSpeaker):
    def build(self):
        super().build()
        self.codes = [nn.Parameter(torch.zeros(2))]


def test_weights_in_a_networks_list_are_refused():
    with pytest.raises(InputError, match=r"LooseWeights\.codes"):
        build_learner(resolve(SHORT | {"network": LooseWeights}))


def test_a_loss_on_weights_counts_once_when_agents_take_turns():
    def pull(trace):
        return 1e3 * trace.listener.layers[-1].bias.sum()

    plain = {"learner": "ratio-pg", "optimizer": "sgd", "learning_rate": 1e-3, "losses": pull}
    learner = build_learner(resolve(SHORT | plain))
    before = learner.listener.layers[-1].bias.detach().clone()
    learner.step(0), learner.step(1)
    moved = before - learner.listener.layers[-1].bias.detach()
    assert moved.tolist() == pytest.approx([1.0] * 9, abs=0.01)


@pytest.mark.parametrize("base", [Gumbel, RatioPG])
def test_everyday_names_stay_free_for_a_subclass(base):
    names = (
        "loss",
        "learn",
        "play",
        "update",
        "replay",
        "turn",
        "act",
        "improve",
        "say",
        "answer",
        "exchange",
    )
    kind = type("Mine", (base,), dict.fromkeys(names, 0))
    assert "reward" in build_learner(resolve(SHORT | {"learner": kind})).step(0)
