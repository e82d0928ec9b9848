"""The defaults beyond the 3 x 3 game, on few enough steps to be quick."""

import math
from dataclasses import replace

import numpy as np
import pytest

from emcom.agents.engines.compiled.support import why_not_compiled
from emcom.agents.settings.ratio_pg import RatioSettings
from emcom.agents.settings.reinforce import ReinforceSettings
from emcom.lab import train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

LARGE = {"env": "RefGame-v0", "attributes": (6, 20), "vocab_size": 20, "message_length": 3}


@pytest.mark.parametrize(
    "settings, group, least",
    [
        ({"holdout": 0.1}, "unseen", 0.8),
        ({"learner": "reinforce", "steps": 600}, "seen", 0.9),
        ({"learner": "ratio-pg", "partial_reward": True, "steps": 600}, "seen", 0.7),
        ({"candidates": 10, "steps": 200}, "seen", 0.95),
        ({"learner": "reinforce", "listener": "scripted", "partial_reward": True}, "seen", 0.9),
    ],
    ids=str,
)
def test_a_larger_game_is_learned(settings, group, least, tmp_path):
    assert train(tmp_path, **LARGE | {"steps": 400} | settings)["accuracy"][group] > least


@pytest.mark.parametrize("learner", ["reinforce", "gumbel", "ratio-pg"])
def test_a_cost_shortens_the_messages(learner, tmp_path):
    game = {"env": "RefGame-v0", "attributes": (4,), "variable_length": True, "message_length": 6}
    run = game | {"learner": learner, "steps": 400, "eval_every": 400, "test_rounds": 4}

    def means(name, seeds, **cost):
        runs = [train(tmp_path / f"{name}-{s}", **run, **cost, seed=s) for s in range(seeds)]
        return np.mean([[r["metrics"]["mean_length"], r["accuracy"]["seen"]] for r in runs], axis=0)

    # An early cost leaves a policy gradient time to act. Gumbel must hold with its own delay.
    delay = {} if learner == "gumbel" else {"cost_delay": 0.02}
    (free, _), (costly, accuracy) = means("free", 2), means("costly", 6, length_cost=0.3, **delay)
    assert costly < min(2, free) and accuracy >= (0.9 if learner == "gumbel" else 0.75)


def test_a_cost_does_not_silence_gumbel_on_a_set_game(tmp_path):
    run = {"env": "SetRefGame-v1", "length_cost": 0.1, "steps": 500, "hidden": 64}
    run |= {"batch_size": 32, "learning_rate": 0.01, "cost_delay": 0.6}
    run |= {"eval_every": 500, "test_rounds": 200}
    runs = [train(tmp_path / str(seed), **run, seed=seed) for seed in range(3)]
    assert np.mean([each["accuracy"]["seen"] for each in runs]) > 0.7
    assert 0.5 < np.mean([each["metrics"]["mean_length"] for each in runs]) < 2.5


def test_a_million_objects_need_no_more_weights_than_their_attributes_have_values():
    learner = build_learner(resolve(LARGE | {"attributes": (10,) * 6, "message_length": 6}))
    assert sum(weight.numel() for weight in learner.listener.parameters()) < 30_000
    rounds = learner.deal_batch(0)
    assert learner.guess(rounds, learner.speak(rounds)).shape == rounds.answer.shape


def test_the_entropy_bonus_fades():
    settings = ReinforceSettings(speaker_entropy=0.9, entropy_fade=0.5, steps=100)
    assert [settings.entropy_at(step) for step in (0, 50, 75)] == pytest.approx([0.9, 0.9, 0.45])


def test_the_entropy_bonus_stops_at_its_cap():
    def loss(bonus):
        settings = {"learner": "reinforce", "speaker_entropy": bonus, "entropy_cap": 0.5}
        learner = build_learner(resolve(LARGE | settings))
        batch = replace(learner.next_batches(0)[0], coefficients=learner.step_coefficients(0))
        return learner.make_step().loss(learner.agents_of({}), batch)[0].item()

    # An untrained speaker is nearly uniform over its 20 symbols.
    assert loss(0) - loss(1) == pytest.approx(0.5 * math.log(20), rel=1e-4)


class Newer(RatioSettings):
    momentum: float = 0.0


@pytest.mark.parametrize(
    "change", [{"input_std": 0.3}, {"network": "gru"}, {"speaker_hidden": 3}, {"candidates": 3}]
)
def test_the_compiled_engine_takes_only_the_settings_that_it_knows(change):
    plain = resolve({"env": "RefGame-v0"})
    assert plain.engine() == "compiled"
    assert resolve({"env": "RefGame-v0", "learner": "ratio-pg"} | change).engine() != "compiled"
    assert "momentum" in why_not_compiled(plain.game, Newer(momentum=0.9))
