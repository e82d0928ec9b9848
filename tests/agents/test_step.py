"""The step on tensors: it needs no host, and its rules are the game's."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

from emcom.agents import learner_class
from emcom.agents.learners.rules import TensorRules
from emcom.agents.settings.network_names import ON_EVERY_GAME
from emcom.agents.tensors.objectives import (
    ending_log_probs,
    expected_length,
    less_other_repeats,
    odds_of_going_on,
)
from emcom.envs import Channel, ReconstructionGame, make_game
from emcom.lab.runs.config import resolve

LEARNERS = ["gumbel", "ratio-pg", "reinforce"]
GAMES = {
    "attributes": {"env": "RefGame-v0", "attributes": (4, 7), "factored_guess": True},
    "lengths": {"env": "RefGame-v0", "variable_length": True, "length_cost": 0.1, "noise": 0.2},
    "parts": {"env": "RefGame-v0", "attributes": (2, 3, 4), "partial_reward": True},
    "candidates": {"env": "RefGame-v0", "candidates": 4},
    "vector sets": {"env": "SetRefGame-v0", "noise": 0.3, "length_cost": 0.2},
    "one target": {"env": "ConceptGame-v0", "single_target": True},
    "images": {"env": "ShapeWorldConcept-v0", "targets": 2, "distractors": 2, "image_pool": 1},
}


def build(device="cpu", **settings):
    config = resolve({"batch_size": 16, "hidden": 8} | settings)
    return learner_class(config.run.learner)(config.game, config.learner, 0, device)


def longest_message(trace):
    return (trace.message[:, :, 1:].sum(dim=2) * trace.mask).sum(dim=1).max()


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(
    "game, network",
    [*((game, "") for game in GAMES), *(("lengths", network) for network in ON_EVERY_GAME)],
)
def test_a_step_runs_where_there_are_no_values(name, game, network):
    """On the meta device `.item()`, NumPy and a shape that depends on data all raise."""
    learner = build("meta", learner=name, network=network, losses=longest_message, **GAMES[game])
    for number in range(2):
        figures = learner.step_on_device(number)
        assert {"reward", "loss/longest_message"} <= set(figures)
        assert all(value.is_meta and value.ndim == 0 for value in figures.values())
    assert learner.speaker_optimizer.state and learner.listener_optimizer.state


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("network", ON_EVERY_GAME)
@pytest.mark.parametrize("game", ["attributes", "candidates", "vector sets", "images"])
def test_every_network_trains_with_every_learner(name, network, game):
    learner = build(learner=name, network=network, weight_decay=0, **GAMES[game])
    weights = [*learner.speaker.parameters(), *learner.listener.parameters()]
    before = [weight.detach().clone() for weight in weights]
    for number in range(4):
        assert np.isfinite(list(learner.step(number).values())).all()
    assert not any(map(torch.equal, before, weights))


@pytest.mark.parametrize("game", list(GAMES))
def test_the_tensor_channel_and_reward_are_the_games(game):
    rules = resolve(GAMES[game]).game
    tensors, channel, rng = TensorRules(rules, torch.device("cpu")), rules.channel, np.random
    rounds, space = rules.deal(rng.default_rng(0), 300), rules.guess_space()
    space.seed(1)
    guesses = np.array([space.sample() for _ in range(300)], dtype=np.int64)
    said = rng.default_rng(1).integers(min(channel.symbols, 4), size=(300, channel.length))
    symbols, answers = torch.as_tensor(said), torch.as_tensor(rounds.answer).long()

    noise = tensors.medium.draw_noise(rng.default_rng(2), 300)
    received = tensors.medium.deliver(symbols, noise, None)
    assert np.array_equal(received, channel.deliver(said, rng.default_rng(2)))
    assert np.array_equal(tensors.medium.mask(symbols), channel.heard(said))
    batch = SimpleNamespace(
        rounds=None, answer=answers, length_cost=rules.symbol_cost, has_cost=True
    )
    paid = tensors.payoff(batch, symbols, torch.as_tensor(guesses))
    assert paid.numpy() == pytest.approx(rules.payoff(rounds, said, guesses), abs=1e-6)


class Reversing(Channel):
    def deliver(self, messages, rng):
        return messages[:, ::-1].copy()


class NearMisses(ReconstructionGame):
    @property
    def channel(self):
        return Reversing(self.vocab_size, self.message_length)

    def reward(self, rounds, guesses):
        return -np.abs(guesses - rounds.answer).astype(float)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_games_own_channel_and_reward_are_used(name):
    traces, kind = [], learner_class(name)

    def keep(trace):
        traces.append(trace)
        return trace.message.sum() * 0

    kind(NearMisses(), kind.Settings(losses=keep, batch_size=32)).step(0)
    (trace,) = traces
    assert torch.equal(trace.received, trace.message.argmax(dim=2).flip(1))
    assert torch.equal(trace.reward, -(trace.guess - trace.answer).abs().float())


def test_a_head_for_each_attribute_is_the_joint_softmax():
    learner = build(learner="gumbel", **GAMES["attributes"])
    rounds, listener = learner.game.deal(learner.rng, 50), learner.listener
    heard = torch.eye(4)[learner.rng.integers(4, size=(50, 2))]
    percept, answers = listener.perceive(rounds.listener), torch.as_tensor(rounds.answer)
    heads, joint = listener.guess_logits(percept, heard), listener(percept, heard)
    assert (heads.shape, joint.shape) == ((50, 2, 7), (50, 28))
    assert torch.equal(learner.rules.guess(heads), joint.argmax(dim=1))
    expected = torch.nn.functional.cross_entropy(joint, answers, reduction="none")
    torch.testing.assert_close(learner.rules.cross_entropy(heads, answers), expected)
    spread = entropy(softmax(joint.detach().numpy(), axis=1), axis=1)
    assert learner.rules.entropy(heads).tolist() == pytest.approx(spread, rel=1e-5)


def test_the_logged_kl_is_how_far_the_update_moved_the_policy():
    learner = build(env="RefGame-v0", learning_rate=0.1)
    rounds = learner.deal_batch(0)

    def policy():
        return learner.speaker.layers(learner.speaker.perceive(rounds.speaker)).view(-1, 2, 4)

    before = softmax(policy().detach().numpy(), axis=2)
    learner.deal_batch = lambda number: rounds
    logged = learner.step(0)["speaker_kl"]
    expected = entropy(before, softmax(policy().detach().numpy(), axis=2), axis=2).sum(1).mean()
    assert logged == pytest.approx(expected, rel=1e-3) and logged > 0.01


def test_worked_values_of_the_baseline_and_the_expected_length():
    rewards = torch.tensor([1.0, 0, 2, 5, 5, 5])
    assert less_other_repeats(rewards, 3).tolist() == [0, -1.5, 1.5, 0, 0, 0]
    ends = torch.tensor([[0.5, 0.25, 0.25], [0.2, 0.8, 0.0]]).log()
    assert expected_length(odds_of_going_on(ends)).item() == pytest.approx(0.5 + 0.5 * 0.8)


@pytest.mark.parametrize("exploration, chances", [(0, [0.5, 0.2]), (0.3, [0.55, 0.24])])
def test_worked_chances_of_going_on_and_then_ending(exploration, chances):
    odds = odds_of_going_on(torch.tensor([[0.5, 0.25, 0.25], [0.2, 0.1, 0.7]]).log())
    found = ending_log_probs(odds, torch.tensor([True, False]), exploration, symbols=3)
    assert found.exp().tolist() == pytest.approx(chances)


def test_a_run_repeats_an_independent_figure():
    """The figure is from code that had NumPy between the two agents."""
    game = make_game("RefGame-v0")
    settings = {"env": "RefGame-v0", "speaker_entropy": 0.15, "listener_entropy": 0.15}
    learner = learner_class("ratio-pg")(game, resolve(settings).learner, seed=1)
    assert sum(learner.step(number)["reward"] for number in range(50)) == -38.59375


def test_noise_does_not_make_gumbel_merge_objects(tmp_path):
    from emcom.lab import train

    game = {"attributes": [5, 5], "vocab_size": 5, "message_length": 2, "noise": 0.1}
    runs = (train(tmp_path / str(s), env="RefGame-v0", **game, seed=s) for s in range(3))
    # A perfect code gets 84.6%, and one that merges two values of an attribute 68%.
    assert np.median([summary["accuracy"]["seen"] for summary in runs]) > 0.78


def test_a_run_stored_without_garbled_gradient_goes_on_as_it_began(tmp_path):
    from emcom.lab import resume, train

    def losses(name):
        return (tmp_path / name / "history.csv").read_text()

    settings = {"env": "RefGame-v0", "learner": "gumbel", "noise": 0.3, "eval_every": 2}
    train(tmp_path / "today", **settings, steps=6)
    train(tmp_path / "whole", **settings, steps=6, garbled_gradient=True)
    train(tmp_path / "stored", **settings, steps=2, garbled_gradient=True)
    config = tmp_path / "stored/config.toml"
    config.write_text(config.read_text().replace("garbled_gradient = true\n", ""))
    resume(tmp_path / "stored", steps=6)
    assert losses("stored") == losses("whole") != losses("today")
