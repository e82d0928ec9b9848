"""Users' networks, losses, hooks and learners."""

import random
from collections import defaultdict
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from emcom.agents import Learner, ListenerNetwork, SpeakerNetwork, choose_each
from emcom.agents.engines.compiled.pairs import PairTrainer, TrainedPair
from emcom.agents.learners.gumbel import Gumbel
from emcom.agents.networks.mlp import MLPListener
from emcom.lab import evaluate, resume, sweep, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner
from emcom.lab.storage.checkpoints import load_checkpoint, save_checkpoint
from emcom.metrics import InputError, read_episodes

REF = {"env": "RefGame-v0", "learner": "gumbel"}
EXAMPLES = {
    "network": ({"network": "new_network:BagOfSymbols"}, "vocab_size"),
    "loss": ({"losses": "new_loss:FavouriteSymbol"}, "pay"),
    "hook": ({"hooks": "new_hook:NewListeners", "lifetime": 15}, "lifetime"),
}


@pytest.fixture(autouse=True)
def examples(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "examples")


def build(**settings):
    return build_learner(resolve(REF | settings))


def weights(module):
    return torch.cat([weight.detach().flatten() for weight in module.parameters()])


class Killed(BaseException):
    pass


@pytest.mark.parametrize("part", list(EXAMPLES))
def test_an_example_part_trains_resumes_and_evaluates(part, tmp_path, monkeypatch):
    settings = REF | EXAMPLES[part][0] | {"steps": 60, "eval_every": 20, "patience": 0}
    whole = train(tmp_path / "whole", **settings)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        step = Gumbel.step
        patch.setattr(Gumbel, "step", lambda self, n: step(self, n) if n < 33 else raise_killed())
        train(tmp_path / "killed", **settings)
    assert resume(tmp_path / "killed")["accuracy"] == whole["accuracy"]
    histories = [pd.read_csv(tmp_path / run / "history.csv") for run in ("whole", "killed")]
    pd.testing.assert_frame_equal(*histories)
    assert evaluate(tmp_path / "killed", scores=False)["accuracy"] == whole["accuracy"]
    assert part != "hook" or histories[1]["hook/listeners"].tolist() == [2, 3, 4]


def raise_killed():
    raise Killed


@pytest.mark.usefixtures("cells_in_process")
@pytest.mark.parametrize("part", list(EXAMPLES))
def test_an_example_part_sweeps(part, tmp_path):
    settings, axis = EXAMPLES[part]
    fixed = {key: value for key, value in (REF | settings).items() if key != axis} | {"steps": 40}
    lines = [*(f"{key} = {value!r}" for key, value in fixed.items()), f"[grid]\n{axis} = [3, 9]"]
    (tmp_path / "sweep.toml").write_text("\n".join(lines))
    table = sweep(tmp_path / "sweep.toml", tmp_path / "out")
    curves = [(tmp_path / "out" / run / "history.csv").read_text() for run in table["run"]]
    assert table[axis].tolist() == [3, 9] and curves[0] != curves[1]


@pytest.mark.parametrize("learner", ["gumbel", "ratio-pg", "reinforce"])
def test_paying_for_one_symbol_collapses_the_language(learner, tmp_path):
    paid = {"learner": learner, "losses": import_module("new_loss").FavouriteSymbol, "steps": 300}
    for pay in (0, 20):
        train(tmp_path / str(pay), **REF | paid, pay=pay)
    free, collapsed = (set(map(tuple, read_episodes(tmp_path / r)["message"])) for r in ("0", "20"))
    assert collapsed == {(0, 0)} and len(free) > 3


@pytest.mark.parametrize(
    "loss, words", [(lambda trace: 0.5, "returned float"), (nn.Linear(1, 1), "nothing would train")]
)
def test_a_loss_that_cannot_work_is_refused(loss, words):
    with pytest.raises(InputError, match=words):
        build(losses=loss).step(0)


class Linear(SpeakerNetwork):
    def build(self):
        self.head = nn.Linear(self.view_size, self.length * self.symbol_count)

    def speak(self, seen, choose):
        return choose_each(self.head(seen).unflatten(1, (self.length, -1)), choose)


class Forgetful(Linear):
    def build(self):
        super().build()
        self.layers = [nn.Linear(2, 2)]


class TooNarrow(ListenerNetwork):
    def build(self):
        self.head = nn.Linear(self.length * self.symbol_count, 2)

    def listen(self, message, seen):
        return self.head(message.flatten(1))


def test_each_seat_has_its_own_network_size_and_rate():
    seats = {"speaker_network": "lstm", "listener_hidden": 5, "speaker_learning_rate": 0.05}
    learner = build(hidden=7, learning_rate=0.002, weight_decay=0, **seats)
    assert (learner.speaker.cell.hidden_size, learner.listener.layers[0].out_features) == (7, 5)
    before = [weights(learner.speaker), weights(learner.listener)]
    learner.step(0)
    after = [weights(learner.speaker), weights(learner.listener)]
    moved = [(new - old).abs().max().item() for new, old in zip(after, before, strict=True)]
    assert moved == pytest.approx([0.05, 0.002], rel=0.01)  # Adam's first step is its rate.
    alone = build(network=Linear)
    assert (type(alone.speaker), type(alone.listener)) == (Linear, MLPListener)


@pytest.mark.parametrize("learner", ["gumbel", "sb3-ppo"])
def test_init_std_is_the_width_of_the_weights(learner):
    built = build(learner=learner, hidden=400, init_std=0.7)
    network = built.models["speaker"].policy if learner == "sb3-ppo" else built.speaker
    for layer in (m for m in network.modules() if isinstance(m, nn.Linear)):
        assert layer.weight.std().item() == pytest.approx(0.7, rel=0.15)


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"network": "grue"}, "did you mean 'gru'"),
        ({"network": Forgetful}, "Forgetful.layers .* nn.ModuleList"),
        ({"network": TooNarrow}, r"shape \(128, 2\), and this batch needs \(128, 9\)"),
        ({"listener_network": Linear}, "has no listener"),
        ({"network": SpeakerNetwork}, "must define build, speak"),
        ({"network": "gru", "learner": "sb3-ppo"}, "sb3-ppo has no setting network"),
    ],
)
def test_a_network_that_cannot_work_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        build(**settings).step(0)


class Replacing(Gumbel):
    def build(self):
        super().build()
        self.speaker = Linear(self.game, self.settings)
        self.listener.layers[-1] = nn.Linear(self.settings.hidden, 9)


def test_a_network_that_a_subclass_replaces_is_trained_and_restored(tmp_path):
    learner = build(learner=Replacing, weight_decay=0)
    new = [learner.speaker, learner.listener.layers[-1]]
    before = list(map(weights, new))
    learner.step(0)
    assert not any(map(torch.equal, before, map(weights, new)))
    save_checkpoint(tmp_path / "state", learner.state_dict())
    other = build(learner=Replacing, weight_decay=0, seed=1)
    other.load_state_dict(load_checkpoint(tmp_path / "state"))
    for each in (learner, other):
        torch.manual_seed(0)
        each.step(1)
    assert torch.equal(weights(other.speaker), weights(learner.speaker))


class Holder:
    def __init__(self):
        self.network = nn.Linear(2, 2)


class Hoarder(Learner):
    def build(self):
        self.listed, self.named = [nn.Linear(2, 2)], {("a", 1): {"deep": nn.Linear(2, 2)}}
        self.held, self.tables = Holder(), defaultdict(lambda: np.zeros(2))
        self.drawn = random.random()

    def step(self, number):
        self.tables[number, "key"] += 3

    speak = guess = None


def test_modules_in_lists_dicts_and_objects_are_saved(tmp_path):
    one, other = (build(learner=Hoarder, seed=seed) for seed in (0, 1))
    one.step(5)
    save_checkpoint(tmp_path / "state", one.state_dict())
    other.load_state_dict(load_checkpoint(tmp_path / "state"))
    for find in (
        lambda x: x.listed[0],
        lambda x: x.named["a", 1]["deep"],
        lambda x: x.held.network,
    ):
        assert torch.equal(weights(find(one)), weights(find(other)))
    assert {key: row.tolist() for key, row in other.tables.items()} == {(5, "key"): [3, 3]}
    with pytest.warns(UserWarning, match="no weights for Hoarder.listed"):
        other.load_state_dict({"rng": one.rng.bit_generator.state})


def test_pythons_generator_is_seeded_before_build():
    assert build(learner=Hoarder, seed=4).drawn == random.Random(4).random()


def test_a_compiled_pair_samples_from_its_table():
    config = resolve({"env": "RefGame-v0"})
    trainer = PairTrainer(config.game, config.learner)
    table = np.random.default_rng(0).dirichlet(np.ones(16), size=9)
    pair = TrainedPair(0, 0, None, trainer.messages, table, None, np.random.default_rng(0))
    said = pair.speak(config.game.rounds_about(np.full(20_000, 5)), sample=True)
    assert np.bincount(said @ [4, 1], minlength=16) / 20_000 == pytest.approx(table[5], abs=0.01)
