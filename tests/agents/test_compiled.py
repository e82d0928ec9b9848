from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import special, stats

from emcom.agents.engines.compiled import arithmetic, loop, stretches, vectors
from emcom.agents.engines.compiled.pairs import PairTrainer
from emcom.agents.learners.batch import Exchange, Reply, Speech, as_numbers
from emcom.agents.learners.updating import Update
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

pytestmark = pytest.mark.xdist_group("compiled")


def trainer_for(**settings):
    config = resolve({"env": "RefGame-v0", "learner": "ratio-pg", "hidden": 12, **settings})
    learner = build_learner(config)
    return PairTrainer(config.game, config.learner, learner.partners), learner


def share_weights(trainer, networks, learner):
    """Give the torch agents the kernel's weights, and return each parameter with its array."""
    pairs = []
    for maker, network in zip(trainer.makers, networks, strict=True):
        agent, arrays = getattr(learner, maker.role), maker.state_dict(network)
        agent.load_state_dict({name: torch.tensor(array.copy()) for name, array in arrays.items()})
        pairs += [(parameter, arrays[name]) for name, parameter in agent.named_parameters()]
    return zip(*pairs, strict=True)


def learn_from(learner, number, rounds, *moves):
    """One step of the torch learner, on moves that the kernel played."""
    said, received, guesses = map(torch.as_tensor, moves)
    step = learner.make_step()

    def work(agents, batch, update):
        reward = learner.rules.payoff(batch, said, guesses)
        played = Exchange(Speech(said), received, Reply(guesses), reward)
        with torch.no_grad():
            for role in learner.learning_roles:
                played = step.replay_moves(role, agents, batch, played)
        return step.learn_from_moves(agents, batch, played, update)

    seated = {role: learner.trainee(role) for role in learner.learning_roles}
    batch = learner.prepare_batch(rounds, number, draws=False)
    figures = learner.apply_step(batch, Update(seated, number), work)
    learner.carry_over(vars(learner), as_numbers(figures))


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
        {"vocab_size": 16, "hidden": 16, "message_length": 1, "attributes": (4, 8)},
        {"vocab_size": 2, "hidden": 1, "message_length": 5},
        {"hidden": 37, "activation": "sigmoid", "max_grad_norm": 0.01, "optimizer": "sgd"}
        | {"learning_rate": 1.0},
        {"init_std": 0.5},
        {"network": "split-mlp"},
        {"network": "split-mlp", "init_std": 1.0, "activation": "relu", "preset": "paper"},
        {"network": "split-mlp", "hidden": 35, "message_length": 3, "factored_guess": True},
        {"network": "split-mlp", "max_grad_norm": 0.01, "optimizer": "sgd", "learning_rate": 1.0},
        {"speaker_network": "split-mlp"},
        {"listener_network": "split-mlp"},
        {"speaker": "scripted"},
        {"listener": "scripted"},
    ],
    ids=str,
)
def test_updates_match_pytorch(options):
    trainer, learner = trainer_for(steps=6, **options)
    networks = trainer.networks(np.random.default_rng(0))
    parameters, weights = share_weights(trainer, networks, learner)
    start = [array.copy() for array in weights]

    batch = loop.make_batch(128, trainer.game.message_length)
    counter, mean_reward = np.zeros(1, np.uint64), 0.0
    for step in range(6):
        loop.play(*networks, trainer.tables, trainer.recipe.repeats, batch, counter)
        rounds, heard = trainer.game.rounds_about(batch.objects), trainer.messages[batch.received]
        learn_from(learner, step, rounds, batch.symbols.T.copy(), heard, batch.guesses[0])
        mean_reward = loop.learn(
            *networks, trainer.tables, trainer.recipe, batch, step, mean_reward
        )
        for parameter, array in zip(parameters, weights, strict=True):
            np.testing.assert_allclose(array, parameter.detach(), atol=1e-5, rtol=0)
    assert max(np.abs(now - then).max() for now, then in zip(weights, start, strict=True)) > 1e-3


def test_rounds_are_drawn_as_pytorch_draws_them():
    trainer, learner = trainer_for(noise=0.3, holdout=0.25, factored_guess=False)
    networks = trainer.networks(np.random.default_rng(0))
    for network in networks:
        network.store[0] *= 4
    share_weights(trainer, networks, learner)
    batch = loop.make_batch(200_000, 2)
    loop.play(*networks, trainer.tables, 1, batch, np.zeros(1, np.uint64))
    dealt = learner.prepare_batch(learner.deal(200_000, 0), 0)
    dealt = replace(dealt, coefficients=learner.step_coefficients(0))
    played = learner.make_step().sample_moves(learner.agents_of({}), dealt)
    ours = [batch.objects, [4, 1] @ batch.symbols, batch.received, batch.guesses[0]]
    theirs = [
        dealt.rounds.concept,
        played.speech.symbols.numpy() @ [4, 1],
        played.received.numpy() @ [4, 1],
        played.reply.guess.numpy(),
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
    pairs = trainer_for(hidden=64)[0].train_many(range(400))
    assert sum(pair.accuracies[-3:].tolist() == [1, 1, 1] for pair in pairs) >= 392
    assert np.median([pair.steps for pair in pairs]) < 5_000


@pytest.mark.parametrize("network", ["mlp", "split-mlp"])
@pytest.mark.parametrize("init_std", [0.0, 0.3])
def test_first_weights_are_drawn_as_pytorch_draws_them(network, init_std):
    trainer, learner = trainer_for(network=network, init_std=init_std, hidden=1_001, vocab_size=10)
    for maker, net in zip(trainer.makers, trainer.networks(np.random.default_rng(0)), strict=True):
        ours, theirs = maker.state_dict(net), getattr(learner, maker.role).state_dict()
        for name, array in ours.items():
            assert stats.ks_2samp(array.ravel(), theirs[name].ravel()).pvalue > 1e-4, name
        assert np.count_nonzero(net.store[0]) == sum(array.size for array in ours.values())


def test_many_choices_are_sampled_by_their_probabilities():
    trainer, _ = trainer_for(vocab_size=35, init_std=0.4)
    speaker, listener = trainer.networks(np.random.default_rng(0))
    batch = loop.make_batch(100_000, 2)
    loop.play(speaker, listener, trainer.tables, 1, batch, np.zeros(1, np.uint64))
    expected = speaker.probs[speaker.row_of[batch.objects]].sum(axis=0, dtype=float).reshape(2, 35)
    for symbols, counts in zip(batch.symbols, expected, strict=True):
        assert stats.chisquare(np.bincount(symbols), counts, sum_check=False).pvalue > 1e-4


def test_a_killed_pair_goes_on_to_the_same_result(tmp_path, monkeypatch):
    trainer, _ = trainer_for(steps=300, vocab_size=10)
    whole, file, starts = trainer.train(3), tmp_path / "unfinished", []

    def advance(*arguments, real=loop.advance):
        starts.append(arguments[-2].steps)
        if len(starts) == 4:
            raise KeyboardInterrupt
        return real(*arguments[:-1], starts[-1] + 37)

    monkeypatch.setattr(loop, "advance", advance)
    monkeypatch.setattr(stretches, "SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(KeyboardInterrupt):
        trainer.train(3, file)
    resumed = trainer.train(3, file)
    assert starts[:5] == [0, 37, 74, 111, 111]
    assert np.array_equal(resumed.accuracies, whole.accuracies)
    assert np.array_equal(resumed.listener, whole.listener)
    assert np.array_equal(trainer.train(4, file).listener, trainer.train(4).listener)


def test_the_tables_at_the_target_are_those_of_a_pair_that_stops_there():
    whole, stopped = (trainer_for(hidden=64, steps=3_000, patience=n)[0].train(0) for n in (0, 1))
    assert stopped.steps < 3_000 and not np.array_equal(whole.speaker, stopped.speaker)
    assert all(map(np.array_equal, whole.at_target, [stopped.speaker, stopped.listener]))
    assert trainer_for(steps=5)[0].train(0).at_target is None


def test_a_pair_that_diverges_stops_and_says_so():
    trainer, _ = trainer_for(optimizer="sgd", learning_rate=1e30, activation="relu")
    pair = trainer.train(0)
    assert pair.diverged and pair.steps == 100 and not trainer_for(steps=5)[0].train(0).diverged


def test_the_approximations_are_exact_to_float32():
    @arithmetic.njit
    def apply(x, out):
        for at in range(0, len(x), vectors.LANES):
            some = vectors.load(x, (at,))
            vectors.save(out, (0, at), arithmetic.activated(some, arithmetic.TANH))
            vectors.save(out, (1, at), arithmetic.activated(some, arithmetic.SIGMOID))
            vectors.save(out, (2, at), arithmetic.exp(some * 0.7))
            vectors.save(out, (3, at), arithmetic.log(1.0 + some * some))

    x, out = np.linspace(-30, 30, 4_096, dtype=np.float32), vectors.padded(4, 4_096)
    apply(x, out)
    np.testing.assert_allclose(out[:2], [np.tanh(x), special.expit(x)], atol=3e-7, rtol=0)
    np.testing.assert_allclose(out[2], np.exp(x * np.float32(0.7)), rtol=2e-6)
    np.testing.assert_allclose(out[3], np.log(1 + x * x), atol=1e-6, rtol=0)
