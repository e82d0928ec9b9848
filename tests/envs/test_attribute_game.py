import numpy as np
import pytest
from scipy import stats

from emcom.envs import ScriptedPair, make_game
from emcom.envs.declaration import Answer, Sight
from emcom.metrics import InputError


def game(**settings):
    return make_game("RefGame-v0", **settings)


@pytest.mark.parametrize(
    "frequencies, chances", [("zipf", [12, 6, 4, 3]), ([1, 1, 2, 6], [1, 1, 2, 6])]
)
def test_objects_are_dealt_by_their_frequencies(frequencies, chances):
    rules, rng = game(attributes=[2, 2], frequencies=frequencies), np.random.default_rng(0)
    expected = 10_000 * np.array(chances) / sum(chances)
    assert stats.chisquare(np.bincount(rules.deal(rng, 10_000).concept), expected).pvalue > 0.001
    assert np.bincount(rules.exam(rng, 10_000, "test").concept).tolist() == expected.tolist()


def test_a_rare_object_is_tested_and_a_held_out_one_never_trained():
    rules = game(attributes=[100], frequencies="zipf", holdout=0.1)
    rng = np.random.default_rng(0)
    assert len(set(rules.exam(rng, 100, "test").concept)) == 100
    assert not set(rules.deal(rng, 5_000).concept) & set(rules.unseen_objects)
    assert set(rules.deal(rng, 500, "test").concept) <= set(rules.unseen_objects)


def test_partial_reward_counts_attributes_and_accuracy_whole_objects():
    rules = game(attributes=[2, 2, 2, 2], partial_reward=True)
    rounds, guesses = rules.rounds_about(np.zeros(3, int)), np.array([0b0000, 0b0100, 0b1111])
    assert rules.reward(rounds, guesses).tolist() == [1, 0.5, -1]
    assert rules.accuracy(rounds, guesses).tolist() == [1, 0, 0]


def test_each_content_symbol_costs():
    rules = game(variable_length=True, length_cost=0.25, message_length=3)
    messages = np.array([[0, 2, 2], [4, 0, 1], [1, 1, 1]])
    rounds = rules.rounds_about(np.arange(3))
    assert rules.payoff(rounds, messages, np.array([0, 1, 0])).tolist() == [1, 0.75, -1.75]


def test_candidates_differ_and_hold_the_object_in_any_place():
    rules = game(attributes=[4, 3], candidates=5, holdout=0.25)
    rounds = rules.deal(np.random.default_rng(0), 4_000)
    shown = rounds.listener["candidates"] @ [3, 1]
    assert all(len(set(row)) == 5 for row in shown.tolist())
    assert np.array_equal(shown[np.arange(4_000), rounds.answer], rounds.concept)
    assert stats.chisquare(np.bincount(rounds.answer)).pvalue > 0.001
    assert set(shown.flat) == set(rules.seen_objects)


@pytest.mark.parametrize("variable_length", [False, True])
@pytest.mark.parametrize("candidates", [0, 4])
def test_the_scripted_pair_wins_every_variant(variable_length, candidates):
    rules = game(variable_length=variable_length, candidates=candidates, message_length=3)
    rng, pair = np.random.default_rng(0), ScriptedPair(rules)
    rounds = rules.exam(rng, 90, "test")
    guesses = pair.guess(rounds, rules.channel.deliver(pair.speak(rounds), rng))
    assert rules.accuracy(rounds, guesses).all()


def test_a_million_objects_have_names():
    names = game(attributes=[10] * 6).concept_names
    assert (len(names), names[123_456]) == (10**6, "(1, 2, 3, 4, 5, 6)")


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"length_cost": 0.1}, "variable_length"),
        ({"frequencies": "zipfs"}, "uniform, zipf"),
        ({"frequencies": [1, 2]}, "2 weights for 9"),
        ({"frequencies": [0] * 9}, "above 0"),
        ({"candidates": 1}, "from 2 to the 9"),
        ({"candidates": 9, "holdout": 0.2}, "from 2 to the 7"),
        ({"candidates": 3, "partial_reward": True}, "drop one"),
    ],
)
def test_a_game_that_cannot_be_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        game(**settings)


def test_games_declare_what_is_seen_and_how_it_is_answered():
    plain, picking = game().declare(), game(candidates=4).declare()
    assert (plain.speaker, plain.listener) == (Sight("attributes"), Sight("nothing"))
    assert plain.answer == Answer("attributes", 9, (3, 3))
    assert picking.answer == Answer("choice", 4, among="candidates")
    images = make_game("ShapeWorldConcept-v0").declare()
    assert images.listener == Sight("images", in_set=True)
    assert images.answer == Answer("labels", 20, among="objects", reward="parts")
