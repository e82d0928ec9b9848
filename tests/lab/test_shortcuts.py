"""Work that a run or a sweep leaves out to save time changes none of its results."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from emcom.agents.networks.recurrent import GRUSpeaker
from emcom.lab import resolve
from emcom.lab.runs.tasks.validation import Validation
from emcom.lab.runs.training.players import build_learner
from emcom.lab.storage.checkpoints import copy_of

GAME = {"env": "RefGame-v0", "learner": "reinforce", "attributes": [4, 3], "init_std": 1.0}


@pytest.mark.parametrize("changes", [{}, {"candidates": 3}, {"variable_length": True}], ids=str)
def test_repeated_rounds_are_played_as_each_alone_would_be(changes):
    learner, rng = build_learner(resolve(GAME | changes)), np.random.default_rng(0)
    rounds = learner.game.deal(rng, 60)
    said = learner.speak(rounds)
    heard = rng.permutation(said)
    assert len(np.unique(said, axis=0)) > 1
    assert said.tolist() == [learner.speak(rounds[i])[0].tolist() for i in range(60)]
    alone = [learner.guess(rounds[i], heard[i : i + 1])[0] for i in range(60)]
    assert learner.guess(rounds, heard).tolist() == alone


def test_a_users_agent_and_a_sampling_one_get_every_round():
    class Counting(GRUSpeaker):
        def speak(self, seen, choose):
            sizes.append(len(seen))
            return super().speak(seen, choose)

    sizes = []
    learner = build_learner(resolve(GAME | {"speaker_network": Counting}))
    rounds = learner.game.deal(np.random.default_rng(0), 200)
    learner.speak(rounds)
    assert sizes == [200]
    sampled = build_learner(resolve(GAME | {"init_std": 0.01})).speak(rounds, sample=True)
    assert len(np.unique(np.c_[rounds.concept, sampled], axis=0)) > 12


def test_each_validation_scores_the_language_of_its_own_time():
    config = resolve(GAME)
    pairs = [build_learner(resolve(GAME | {"seed": seed})).pair for seed in (0, 0, 1, 0)]
    validation = Validation(config)
    found = [validation.play(pair).scores for pair in pairs]
    assert found == [Validation(config).play(pair).scores for pair in pairs]
    assert found[1] != found[2]


def test_a_copy_of_a_state_stays_as_it_was():
    learner = build_learner(resolve(GAME))
    learner.step(0)
    kept = copy_of(state := learner.state_dict())
    torch.testing.assert_close(kept["speaker"], state["speaker"])
    learner.step(1)
    for get in (lambda s: s["speaker"], lambda s: s["speaker_optimizer"]["state"][0]):
        assert not any(map(torch.equal, get(kept).values(), get(state).values()))


def test_a_compiled_sweep_needs_no_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('torch was asked for')")
    (tmp_path / "s.toml").write_text('env = "RefGame-v0"\nsteps = 100\nseeds = 2')
    command = [sys.executable, "-m", "emcom.lab", "sweep", "s.toml", "--out", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "out/results.csv").read_text().count(",compiled,") == 2
