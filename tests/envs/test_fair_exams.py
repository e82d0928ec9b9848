"""The attribute game's test rounds and scripted language, at sizes where rounding matters."""

import numpy as np
import pytest

from emcom.envs import make_game
from emcom.envs.partners import ScriptedPair


@pytest.mark.parametrize("objects", [100, 1_000, 20_000])
def test_rare_objects_get_no_more_than_their_share_of_the_test(objects):
    game = make_game("RefGame-v0", attributes=[objects], frequencies="zipf")
    concepts = game.exam(np.random.default_rng(0), max(objects, 2_000), "test").concept
    weights = 1 / np.arange(1, objects + 1)
    due = weights[objects // 2 :].sum() / weights.sum()
    assert (concepts >= objects // 2).mean() == pytest.approx(due, abs=0.015)
    assert objects > 1_000 or len(set(concepts)) == objects


@pytest.mark.parametrize(("objects", "symbols", "length"), [(21, 4, 2), (4, 1, 3), (9, 2, 3)])
def test_the_scripted_pair_uses_short_messages_where_it_needs_them(objects, symbols, length):
    channel = {"vocab_size": symbols, "message_length": length, "variable_length": True}
    game = make_game("RefGame-v0", attributes=[objects], **channel)
    pair, rounds = ScriptedPair(game), game.rounds_about(np.arange(objects))
    heard = game.channel.deliver(pair.speak(rounds), np.random.default_rng(0))
    assert (pair.guess(rounds, heard) == rounds.answer).all()
