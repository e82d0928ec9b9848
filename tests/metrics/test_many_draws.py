"""Permutations taken together give what they give one by one, and small samples do not mislead."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from emcom import metrics
from emcom.metrics import ScoreWarning, score_episodes
from emcom.metrics.scores.encoded_log import Log
from emcom.metrics.scores.many_draws import Draws, draws_at_once
from emcom.metrics.scores.rounds import Rounds
from emcom.metrics.scoring.registry import SCORES

TOGETHER = [key for key, score in SCORES.items() if score.at_once]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("key", TOGETHER)
def test_draws_together_are_the_draws_one_by_one(key, seed):
    rng = np.random.default_rng(seed)
    meanings = rng.integers([3, 4, 1 + seed % 2], size=(70, 3))
    messages = [[*row[: 1 + seed % 2], *rng.zipf(1.5, rng.geometric(0.4) - 1)] for row in meanings]
    guesses = list(np.where(rng.random(meanings.shape) < 0.2, 5 * (seed % 2), meanings))
    guesses[:seed] = [None] * seed
    frame = pd.DataFrame({"meaning": list(meanings), "message": messages, "guess": guesses})
    distance, correlation = (
        ("hamming", "euclidean")[seed % 3 == 0],
        ("spearman", "pearson")[seed > 4],
    )
    log = Log(frame, {}, distance, "edit_max", correlation, seed=seed)
    rounds, numbers = Rounds(log, np.arange(70 - 6 * seed)), range(253, 259)
    assert draws_at_once(rounds)
    one_by_one = [SCORES[key].compute(rounds.drawn(number)) for number in numbers]
    assert SCORES[key].at_once(Draws(rounds, numbers)) == pytest.approx(one_by_one, abs=1e-7)


@pytest.mark.parametrize(("values", "rows"), [(100, 2_000), (6, 7), (30, 200)])
@pytest.mark.parametrize("name", ["posdis", "bosdis", "speaker_mis"])
def test_a_perfect_language_is_never_given_a_low_score(name, values, rows):
    every = np.array(list(product(range(values), repeat=2)))
    sample = np.random.default_rng(0).permutation(every)[:rows].repeat(2, axis=0)
    score, said = getattr(metrics, name), np.array([0, values])
    assert score(every, every + said) == pytest.approx(1)
    with pytest.warns(ScoreWarning, match="even a perfect language"):
        assert np.isnan(score(sample, sample + said))
    assert score(sample, sample + said, biased=True) < 0.9
    scores = score_episodes(pd.DataFrame({"meaning": list(sample), "message": list(sample + said)}))
    assert scores[name] is None and "whole language" in scores["notes"][name]


def test_a_sample_that_is_large_enough_is_scored():
    sample = np.random.default_rng(0).integers(5, size=(200, 3))
    assert 0.95 < metrics.posdis(sample, sample) == metrics.posdis(sample, sample, biased=True)
