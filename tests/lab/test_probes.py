"""Ease of teaching and positive listening."""

import numpy as np
import pytest

from emcom.envs import ScriptedPair, make_game
from emcom.lab import evaluate
from emcom.lab.runs.config import resolve
from emcom.lab.runs.evaluation import probes
from emcom.lab.runs.tasks import playing


class Deaf:
    def guess(self, rounds, messages):
        return (rounds.listener["objects"] % 2).astype(np.int8)


def test_a_perfect_listener_hears_all_that_nine_messages_hold(trained):
    scores = evaluate(trained, scores=False, positive_listening=True)["metrics"]
    assert scores["positive_listening"] == pytest.approx(np.log(9))


def test_a_deaf_listener_hears_nothing_though_its_guesses_vary():
    game = make_game("SetRefGame-v0")
    played = playing.play(game, ScriptedPair(game), playing.deal_exam(game, "test", 30))
    assert probes.positive_listening(game, Deaf(), played).value == pytest.approx(0, abs=1e-9)
    assert probes.positive_listening(game, ScriptedPair(game), played).value > 1


def test_a_compositional_language_is_easier_to_teach_than_its_messages_redealt():
    config = resolve({"env": "RefGame-v0", "attributes": (8, 8), "vocab_size": 8})
    game = config.game
    taught = probes.ease_of_teaching(config, game, ScriptedPair(game), "cpu", steps=60)
    assert taught.value > taught.chance + 0.15
    holistic = ScriptedPair(game, np.random.default_rng(0).permutation(ScriptedPair(game).lexicon))
    taught = probes.ease_of_teaching(config, game, holistic, "cpu", steps=60)
    assert taught.value == pytest.approx(taught.chance, abs=0.07)
