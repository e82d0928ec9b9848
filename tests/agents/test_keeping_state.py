"""What a user's learner, hook or loss remembers comes back after a kill, or else it is named."""

import copy
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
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
from emcom.lab import evaluate, resume, train
from emcom.lab.runs.config.resolving import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training.players import build_learner
from emcom.lab.runs.training.trainer import Trainer
from emcom.metrics import InputError

SHORT = {"env": "RefGame-v0", "learner": "gumbel", "steps": 6, "eval_every": 2}
SHORT |= {"eval_rounds": 18, "test_rounds": 18, "batch_size": 8}


def stop_at_three(progress):
    if progress.step == 3:
        raise KeyboardInterrupt


def kill(path, **settings):
    with pytest.raises(KeyboardInterrupt):
        Trainer.start(resolve(SHORT | settings), RunFolder(path)).run(stop_at_three)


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
    """As the first release allowed, it builds everything without `super().build()`."""

    def build(self):
        self.guesses_labels, self.base_games = False, None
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
def test_everyday_names_stay_free_for_a_subclass_as_in_the_first_release(base):
    names = ("loss", "replay", "turn", "act", "improve", "say", "answer", "exchange")
    kind = type("Mine", (base,), dict.fromkeys(names, 0))
    assert "reward" in build_learner(resolve(SHORT | {"learner": kind})).step(0)
