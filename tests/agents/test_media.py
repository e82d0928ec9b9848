"""The media, in the environments and in the learners, and the loss for complexity."""

import numpy as np
import pytest
import torch
from scipy import stats

from emcom.agents import check_learner
from emcom.agents.learners.media import medium_of
from emcom.agents.networks.base import choose_each, choose_likeliest
from emcom.agents.networks.codebook import Codebook
from emcom.agents.plugins.complexity import _of_reals, _of_symbols
from emcom.envs import Channel, ContinuousChannel, ScriptedPair, make_game
from emcom.lab.runs.config import resolve
from emcom.lab.runs.tasks import playing
from emcom.lab.runs.training.players import build_learner
from emcom.metrics.errors import InputError

ROWS = np.random.default_rng(0).normal(size=(300, 4))
LEWIS = {"env": "TableRef-v1", "data": ROWS, "batch_size": 64, "hidden": 32}
VALUES = LEWIS | {"env": "TableReconstruct-v0"}


def trained(steps, **settings):
    learner = build_learner(resolve({"env": "RefGame-v0", "steps": steps} | settings))
    for number in range(steps):
        learner.step(number)
    return learner


def accuracy(learner):
    played = playing.play(learner.game, learner, playing.deal_exam(learner.game, "val", 2_000))
    return playing.accuracy_by_group(learner.game, played)["seen"]


class Rectified(ContinuousChannel):
    def transmit(self, messages, noise, xp):
        return xp.abs(super().transmit(messages, noise, xp))


class Detached(ContinuousChannel):
    def transmit(self, messages, noise, xp):
        return xp.zeros_like(messages)


class Reversed(Channel):
    def transmit(self, messages, noise, xp):
        return messages[:, ::-1]


class Squashed(ContinuousChannel):
    def trim(self, messages):
        return messages / (1 + abs(messages))


def test_real_numbers_are_bounded_and_then_meet_gaussian_noise():
    rng, channel = np.random.default_rng(0), ContinuousChannel(2, 4, noise=0.3)
    assert channel.trim(np.array([[4.0, 0, 0, 0], [0.5, -1, 0, 1]])).tolist() == [
        [2, 0, 0, 0],
        [0.5, -1, 0, 1],
    ]
    noise = channel.deliver(np.full((2_000, 4), 9.0), rng) - 1
    assert stats.kstest(noise.ravel(), "norm", (0, 0.3)).pvalue > 1e-3


@pytest.mark.parametrize("medium", ["symbols", "continuous", "quantized", Rectified, Reversed])
def test_a_learner_and_an_environment_deliver_alike(medium):
    channel = make_game("RefGame-v0", medium=medium, noise=0.4, variable_length=True).channel
    space = channel.space()
    said = np.array([space.sample() for _ in range(50)])
    ours, rng = medium_of(channel, torch.device("cpu")), np.random.default_rng(0)
    arrived = ours.deliver(torch.as_tensor(said), ours.draw_noise(rng, 50), rng)
    assert np.allclose(arrived, channel.deliver(said, np.random.default_rng(0)), atol=1e-6)
    assert not np.allclose(arrived, said)


@pytest.mark.parametrize("game_id", ["RefGame-v0", "ConceptGame-v0"])
def test_a_scripted_pair_speaks_in_real_numbers(game_id):
    game = make_game(game_id, medium="continuous", noise=0.01)
    played = playing.play(game, ScriptedPair(game), playing.deal_exam(game, "test", 90))
    assert set(playing.accuracy_by_group(game, played).values()) == {1}


def test_the_likeliest_code_is_the_nearest():
    codebook, vectors = Codebook(7, 3), torch.randn(20, 2, 3)
    logits, codes = codebook(lambda choose: choose_each(vectors, choose), choose_likeliest)
    squares = torch.cdist(vectors, codebook.vectors[None].detach()) ** 2
    assert torch.equal(codes.argmax(dim=2), squares.argmin(dim=2))
    assert torch.allclose(logits.softmax(dim=2), (-squares).softmax(dim=2), atol=1e-5)


@pytest.mark.parametrize(
    "settings, least",
    [
        (LEWIS, 0.8),
        (LEWIS | {"medium": "continuous"}, 0.8),
        (LEWIS | {"medium": "continuous", "network": "gru", "message_length": 4}, 0.4),
        (LEWIS | {"medium": Rectified}, 0.7),
        (LEWIS | {"medium": "quantized"}, 0.7),
        (LEWIS | {"medium": "quantized", "learner": "reinforce", "batch_size": 256}, 0.4),
        (LEWIS | {"listener_data": -ROWS[:, ::-1].repeat(2, axis=1)}, 0.8),
        (VALUES, 0.8),
        (VALUES | {"learner": "ratio-pg", "batch_size": 256}, 0.4),
    ],
)
def test_a_pair_learns(settings, least):
    assert accuracy(trained(150, learning_rate=0.01, **settings)) > least


@pytest.mark.parametrize("learner", ["gumbel", "reinforce", "ratio-pg", "sb3-ppo"])
@pytest.mark.parametrize("env", ["TableRef-v1", "TableReconstruct-v0"])
def test_every_learner_keeps_its_contract(learner, env):
    medium = "continuous" if learner in ("gumbel", "sb3-ppo") else "quantized"
    game = make_game(env, data=ROWS, medium=medium, noise=0.1, listener_data=ROWS[:, :2])
    check_learner(learner, game, batch_size=16)


def test_accuracy_falls_with_noise_and_stays_under_fanos_bound():
    found = []
    for noise in (0.1, 0.5, 1.5):
        found.append(accuracy(trained(200, medium="continuous", noise=noise, learning_rate=0.02)))
        right, bits = found[-1], np.log2(1 + noise**-2)
        unknown = stats.entropy([right, 1 - right], base=2) + (1 - right) * np.log2(8)
        assert np.log2(9) - unknown <= bits
    assert found[0] > found[1] + 0.2 > found[2] + 0.4 > 1 / 9 + 0.4


def test_a_targets_message_does_not_change_with_its_distractors():
    def messages_a_row(env):
        learner = trained(20, **LEWIS | {"env": env})
        rounds = learner.game.deal(np.random.default_rng(0), 3_000)
        said = np.column_stack([rounds.concept, learner.speak(rounds)])
        return len(np.unique(said, axis=0)) / len(np.unique(rounds.concept))

    assert messages_a_row("TableRef-v1") == 1
    assert messages_a_row("TableRef-v0") > 1


def test_shared_candidates_are_encoded_once_and_scored_as_if_apart():
    settings = LEWIS | {"distractors": 199, "batch_size": 200, "holdout": 0}
    listener, encoded = (learner := trained(1, **settings)).listener, []
    listener.sets.encoder.register_forward_hook(lambda _, rows, out: encoded.append(len(out)))
    rounds = learner.game.deal(np.random.default_rng(0), 400)
    queries = torch.randn(400, listener.answer_size)
    scores = listener.perceive(rounds.listener).scores(queries)
    assert encoded == [len(np.unique(rounds.listener["objects"]))]
    each = listener.sets.encoder(
        torch.as_tensor(learner.game.observe(rounds.listener)["objects"]).flatten(0, 1)
    )
    assert torch.allclose(
        scores, (each.view(400, 200, -1) * queries[:, None]).sum(dim=2), atol=1e-4
    )


def test_without_straight_through_the_listener_trains_on_blends():
    def largest(**settings):
        learner, heard = trained(1, learner="gumbel", temperature=5, **settings), []
        learner.listener.register_forward_pre_hook(lambda _, given: heard.append(given[1]))
        learner.step(0)
        assert torch.allclose(heard[0].sum(dim=2), torch.ones(()), atol=1e-5)
        return heard[0].amax(dim=2).mean()

    assert largest() == 1 and largest(straight_through=False) < 0.6


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"medium": "continuous", "learner": "reinforce"}, "has real numbers; use gumbel"),
        ({"medium": "continuous", "learner": "ratio-pg"}, "has real numbers; use gumbel"),
        ({"medium": "quantized", "learner": "sb3-ppo"}, "no codebook"),
        ({"medium": "continous"}, "continuous"),
        ({"medium": "math:pi"}, "must be a subclass"),
        ({"medium": Detached}, "no gradient passes"),
        ({"medium": Squashed}, "already trimmed"),
        ({"medium": Reversed, "learner": "gumbel"}, "use reinforce or ratio-pg"),
        ({"medium": "continuous", "listener": "scripted"}, "; use sb3-ppo"),
        ({"noise": 1.5}, "for symbols it is a chance"),
        ({"medium": "continuous", "losses": "complexity"}, "infinitely many bits"),
        ({"medium": "continuous", "variable_length": True, "length_cost": 0.1}, "medium symbols"),
    ],
)
def test_what_cannot_be_trained_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        trained(1, **settings)


def test_complexity_is_the_mutual_information_of_one_symbol_and_a_bound_for_more():
    logits = torch.randn(30, 2, 4, generator=torch.manual_seed(0))
    chances = logits.softmax(dim=2).numpy()

    def information(table):
        return stats.entropy(table.mean(axis=0)) - stats.entropy(table, axis=1).mean()

    one = _of_symbols(logits[:, :1], torch.ones(30, 1))
    assert float(one) == pytest.approx(information(chances[:, 0]), abs=1e-5)
    whole = (chances[:, 0, :, None] * chances[:, 1, None]).reshape(30, -1)
    assert _of_symbols(logits, torch.ones(30, 2)) >= information(whole)
    # Shannon's capacity: three numbers with a signal three times the noise carry a bit each.
    signal = torch.tensor([1.0, -1.0])[:, None, None].expand(2, 3, 1)
    assert float(_of_reals(signal, 3**-0.5)) == pytest.approx(3 * np.log(2))


@pytest.mark.parametrize("medium", ["symbols", "continuous"])
def test_a_price_on_complexity_lowers_it(medium):
    def bits(weight):
        settings = LEWIS | {"medium": medium, "noise": 0.1, "losses": "complexity"}
        return (
            trained(60, complexity_weight=weight, **settings).step(59)["loss/complexity"] / weight
        )

    assert bits(0.3) < bits(1e-4) / 2
