"""Advice names the rule of the game that holds a run back."""

import numpy as np
import pytest

from emcom.envs.partners import ScriptedPair
from emcom.lab.runs.config import resolve
from emcom.lab.runs.tasks import playing
from emcom.lab.runs.tasks.advice import advise
from emcom.lab.runs.tasks.task import Progress

pytestmark = pytest.mark.filterwarnings("ignore:the channel has")


def advice(curve, messages, **game):
    config = resolve({"env": "RefGame-v0", "attributes": [6, 6]} | game)
    pair = ScriptedPair(config.game, config.game.channel.spell(np.arange(36) % messages))
    played = playing.play(config.game, pair, playing.deal_exam(config.game, "test", 36))
    summary = {
        "converged": False,
        "validation": {"target": 0.99, "constant_guess": 0.03},
        "validation_accuracy": {"seen": curve[-1]},
    }
    progress = Progress(step=100, history=[{"accuracy/seen": each} for each in curve])
    return " ".join(advise(config, summary, progress, played))


def test_a_speaker_that_uses_every_message_has_not_collapsed():
    said = advice([0.6] * 4, 9, vocab_size=3, candidates=10)
    assert "channel is full" in said
    assert "collapsed" not in said


def test_accuracy_that_is_traded_for_length_is_not_instability():
    said = advice([0.7, 0.6, 0.4, 0.4], 16, vocab_size=9, variable_length=True, length_cost=3)
    assert "lower --length-cost" in said
    assert "unstable" not in said


def test_noise_is_named():
    assert "lower --noise" in advice([0.3] * 4, 12, vocab_size=6, noise=0.6)
    assert "--noise" not in advice([0.3] * 4, 12, vocab_size=6)
