"""The information bottleneck, on cases with known answers."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import entropy

from emcom.metrics import InputError, ib_bound, ib_efficiency, least_informative_prior

POINTS = np.random.default_rng(0).uniform(0, 60, size=(25, 2))


def bits(chance):
    return entropy([chance, 1 - chance], base=2)


def test_two_points_give_the_curve_of_mrs_gerbers_lemma():
    """Their meanings are a binary symmetric channel (Wyner and Ziv, 1973)."""
    bound, slip = ib_bound([0, 16]), 1 / (1 + np.exp(2))
    inner = (bound.complexity > 0.01) & (bound.complexity < 0.99)
    assert inner.sum() > 5 and bound.most_accuracy == pytest.approx(1 - bits(slip))
    for complexity, accuracy in zip(bound.complexity[inner], bound.accuracy[inner], strict=True):
        flip = brentq(lambda p, c=complexity: 1 - bits(p) - c, 0, 0.5)
        assert accuracy == pytest.approx(1 - bits(flip + slip - 2 * flip * slip), abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_no_naming_beats_the_bound_and_its_own_lie_on_it(seed):
    rng = np.random.default_rng(seed)
    prior = rng.dirichlet(np.ones(25))
    bound = ib_bound(POINTS, prior)
    assert (np.diff(bound.beta) > 0).all() and (np.diff(bound.complexity) > -1e-6).all()
    for words in range(2, 12):
        centres = rng.uniform(0, 60, size=(words, 2))
        naming = np.exp(-((POINTS[:, None] - centres) ** 2).sum(axis=2) / rng.uniform(30, 300))
        found = ib_efficiency(naming, POINTS, prior)
        assert found.accuracy <= np.interp(found.complexity, bound.complexity, bound.accuracy)
        assert found.loss > 0
        # Nothing rests on the words' order, on a word's synonyms, or on the scale of counts.
        other = ib_efficiency(7 * np.tile(naming[:, ::-1], 2), POINTS, 3 * prior)
        assert vars(other) == pytest.approx(vars(found), abs=1e-6)
    own = ib_efficiency(bound.namings[170], POINTS, prior)
    assert (own.loss, own.gnid) == pytest.approx((0, 0), abs=1e-3)


def test_the_two_ends():
    one_word, each_its_own = (
        ib_efficiency(np.ones((25, 1)), POINTS),
        ib_efficiency(np.eye(25), POINTS),
    )
    assert (one_word.complexity, one_word.accuracy, one_word.loss) == pytest.approx(
        (0, 0, 0), abs=1e-4
    )
    assert (one_word.beta, one_word.gnid) == (1, 0)
    assert each_its_own.complexity == pytest.approx(np.log2(25))
    assert each_its_own.accuracy == pytest.approx(ib_bound(POINTS).most_accuracy)


def test_a_point_that_is_never_meant_may_have_a_prior_of_0():
    bound = ib_bound(POINTS, np.arange(25) > 4)
    assert np.isfinite(bound.accuracy).all() and bound.complexity[-1] <= np.log2(20) + 1e-9


def test_the_least_informative_prior_reaches_the_capacity_of_the_z_channel():
    prior = least_informative_prior([[[1, 0], [0.5, 0.5]]])
    assert prior == pytest.approx([0.6, 0.4], abs=1e-3)


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"naming": np.ones((3, 25))}, "a row for each of the 25 points"),
        ({"naming": np.eye(25) - 0.1}, "negative"),
        ({"naming": np.eye(25)[:, 1:]}, "row 0 of naming is all 0"),
        ({"naming": [["red"]] * 25}, "table of numbers"),
        ({"points": POINTS * np.nan}, "missing"),
        ({"points": np.zeros((2_001, 2))}, "2,000"),
        ({"prior": [1, 2]}, "25 weights"),
        ({"prior": np.zeros(25)}, "some above 0"),
        ({"sigma": 0}, "above 0"),
    ],
)
def test_bad_input_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        ib_efficiency(**{"naming": np.eye(25), "points": POINTS} | changes)
