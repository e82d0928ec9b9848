import numpy as np
import pytest
import torch

from emcom.agents.engines.compiled import arithmetic, loop
from emcom.agents.engines.compiled.pairs import PairTrainer
from emcom.envs.log import Played
from emcom.lab.runs.config import resolve
from emcom.lab.runs.players import build_learner

pytestmark = pytest.mark.xdist_group("compiled")


def trainer_for(**settings):
    config = resolve({"env": "RefGame-v0", "learner": "ratio-pg", "hidden": 12, **settings})
    learner = build_learner(config)
    return PairTrainer(config.game, config.learner, learner.partners), learner


def as_torch(network):
    return [network.first[:-1].T, network.first[-1], network.second.T, network.bias]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"preset": "paper"},
        {"preset": "paper", "optimizer": "sgd", "learning_rate": 0.1},
        {"activation": "relu"},
        {"activation": "sigmoid"},
        {"updates_per_batch": 3},
        {"updates_per_batch": 4, "clip": 0.01},
        {"turn_length": 0},
        {"turn_length": 2},
        {"baseline": "repeats", "repeats": 4},
        {"speaker_entropy": 0.5, "listener_entropy": 0.0},
        {"weight_decay": 0.5},
        {"weight_decay": 0.5, "optimizer": "sgd"},
        {"max_grad_norm": 0.01, "optimizer": "sgd", "learning_rate": 1.0},
        {"decay_share": 0.8},
        {"noise": 0.3, "holdout": 0.25},
        {"attributes": (2, 3, 4), "message_length": 3, "vocab_size": 5, "factored_guess": True},
        {"vocab_size": 20},
        {"speaker": "scripted"},
        {"listener": "scripted"},
    ],
    ids=str,
)
def test_updates_match_pytorch(options):
    trainer, learner = trainer_for(steps=6, **options)
    networks = trainer.networks(np.random.default_rng(0))
    parameters = [*learner.speaker.parameters(), *learner.listener.parameters()]
    weights = [*as_torch(networks[0]), *as_torch(networks[1])]
    start = [array.copy() for array in weights]
    for parameter, array in zip(parameters, weights, strict=True):
        parameter.data = torch.tensor(array.copy())

    batch = loop.make_batch(128, trainer.game.message_length)
    counter, mean_reward = np.zeros(1, np.uint64), 0.0
    for step in range(6):
        loop.play(*networks, trainer.tables, trainer.recipe.repeats, batch, counter)
        rounds, heard = trainer.game.rounds_about(batch.objects), trainer.messages[batch.received]
        learner.learn(Played(rounds, batch.symbols.T.copy(), heard, batch.guesses[0]), step)
        mean_reward = loop.learn(
            *networks, trainer.tables, trainer.recipe, batch, step, mean_reward
        )
        for parameter, array in zip(parameters, weights, strict=True):
            np.testing.assert_allclose(array, parameter.detach(), atol=1e-5, rtol=0)
    assert max(np.abs(now - then).max() for now, then in zip(weights, start, strict=True)) > 1e-3


def test_rounds_are_drawn_as_pytorch_draws_them():
    trainer, learner = trainer_for(noise=0.3, holdout=0.25, factored_guess=False)
    networks = trainer.networks(np.random.default_rng(0))
    for network, agent in zip(networks, [learner.speaker, learner.listener], strict=True):
        network.store[0] *= 4
        for parameter, array in zip(agent.parameters(), as_torch(network), strict=True):
            parameter.data = torch.tensor(array.copy())
    batch = loop.make_batch(200_000, 2)
    loop.play(*networks, trainer.tables, 1, batch, np.zeros(1, np.uint64))
    played = learner.play(learner.deal(200_000, 0))
    ours = [batch.objects, [4, 1] @ batch.symbols, batch.received, batch.guesses[0]]
    theirs = [
        played.rounds.concept,
        played.messages @ [4, 1],
        played.received @ [4, 1],
        played.guesses,
    ]
    for link in range(3):
        counts = [np.bincount(16 * c[link] + c[link + 1], minlength=256) for c in (ours, theirs)]
        assert (np.abs(counts[0] - counts[1]) <= 5 * np.sqrt(counts[0] + counts[1])).all()


def test_a_pair_depends_on_its_seed_alone():
    trainer, _ = trainer_for(steps=500)
    (alone,), crowd = trainer.train_many([7], threads=1), trainer.train_many(range(9), threads=3)
    assert np.array_equal(alone.speaker, crowd[7].speaker)
    assert np.array_equal(alone.listener, crowd[7].listener)
    assert not np.array_equal(alone.speaker, crowd[6].speaker)


def test_the_default_recipe_converges_and_then_stops():
    pairs = trainer_for(hidden=64)[0].train_many(range(20))
    assert sum(pair.accuracies[-3:].tolist() == [1, 1, 1] for pair in pairs) >= 19
    assert np.median([pair.steps for pair in pairs]) < 5_000


def test_the_approximations_are_exact_to_float32():
    for x in np.linspace(-12, 12, 241, dtype=np.float32):
        assert arithmetic.tanh(x) == pytest.approx(np.tanh(x), abs=3e-7)
        assert arithmetic.exp_nonpositive(-abs(x)) == pytest.approx(np.exp(-abs(x)), rel=1e-5)
