"""How near a naming lies to the best trade of complexity for accuracy (Zaslavsky et al., 2018).

The meaning of a point is a Gaussian around it, over all the points. Everything is in bits.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax, xlogy

from ..encoding.inputs import plain
from ..errors import InputError

MAX_POINTS, MAX_WORDS = 2_000, 5_000
_BIT = np.log(2)
# From high to low, and close together near 1, where the curve is steep and languages lie.
_BETAS = 1 + np.concatenate([np.geomspace(8_191, 0.3, 100), np.arange(0.298, 0.001, -0.002), [0]])
_MOST_ITERATIONS, _SETTLED, _UNUSED, _ALIKE = 300, 1e-6, 1e-9, 1e-5
_PRIOR_ITERATIONS, _PRIOR_SETTLED = 10_000, 1e-4


@dataclass(frozen=True)
class Bound:
    """The best namings, from the simplest to the most accurate."""

    complexity: np.ndarray
    """I(M; W): what the word says about the speaker's point."""
    accuracy: np.ndarray
    """I(W; U): what the word says about a point that is drawn from its meaning."""
    beta: np.ndarray
    """The naming minimises `complexity - beta * accuracy`."""
    most_accuracy: float
    """I(M; U), which a word for each point would have."""
    namings: tuple[np.ndarray, ...] = field(repr=False)
    """Each has a row of its words' probabilities for each point."""


@dataclass(frozen=True)
class Efficiency:
    """One naming beside the bound."""

    complexity: float
    """I(M; W)"""
    accuracy: float
    """I(W; U)"""
    loss: float
    """How far it falls short of the bound, at the beta where that is least."""
    beta: float
    """That beta."""
    gnid: float
    """How unlike the bound's naming at that beta it is: 0 for the same, up to about 1."""


def ib_bound(points: Any, prior: Any = None, sigma: float = 8) -> Bound:
    """The most accuracy that a naming of `points` can have at each complexity.

    Args:
        points: a row of coordinates for each meaning, for up to 2,000 of them.
        prior: a weight for how often each point is talked about; by default all alike.
        sigma: the width of a meaning, in the points' unit. 8 is usual for CIELAB.
    """
    return _bound(*_checked(points, prior, sigma)).curve


def ib_efficiency(naming: Any, points: Any, prior: Any = None, sigma: float = 8) -> Efficiency:
    """A naming's complexity and accuracy, and its distance from `ib_bound` of the same points.

    Args:
        naming: a row for each point and a column for each word, as counts or probabilities.
    """
    key = _checked(points, prior, sigma)
    words = _naming(naming, len(points))
    bound, weights, meanings = _bound(*key)
    complexity, accuracy = _trade(words, weights, meanings)
    losses = (complexity - bound.complexity) / bound.beta - (accuracy - bound.accuracy)
    # The iteration stops a hair short of the true bound. Of equal betas, the lowest counts.
    losses = losses.clip(min=0)
    best = int(np.argmax(losses <= losses.min() + 1e-12))
    loss, beta = float(losses[best]), round(float(bound.beta[best]), 6)
    return Efficiency(complexity, accuracy, loss, beta, _gnid(words, bound.namings[best], weights))


def least_informative_prior(namings: Any) -> np.ndarray:
    """The mean over several namings of the prior under which each one's words say the most."""
    priors = []
    for naming in namings.values() if isinstance(namings, Mapping) else namings:
        words = _naming(naming, len(naming))
        prior, own = np.full(len(words), 1 / len(words)), xlogy(words, words).sum(axis=1)
        for _ in range(_PRIOR_ITERATIONS):  # Blahut (1972)
            gains = own - words @ np.log((prior @ words).clip(min=1e-300))
            if gains.max() - prior @ gains < _PRIOR_SETTLED:
                break
            prior = softmax(np.log(prior.clip(min=1e-300)) + gains)
        priors.append(prior)
    if not priors or len(set(map(len, priors))) > 1:
        raise InputError("give one or more namings, all of the same points")
    return np.mean(priors, axis=0)


class _Solved(NamedTuple):
    curve: Bound
    prior: np.ndarray
    meanings: np.ndarray


def _checked(points: Any, prior: Any, sigma: Any) -> tuple[bytes, bytes, float]:
    """As bytes, so that many namings of the same points share one bound."""
    points = _numbers(points, "points")
    if points.ndim > 2 or not (points.size and 2 <= len(points) <= MAX_POINTS):
        raise InputError(
            f"points has the shape {points.shape}; give a row each for 2 to {MAX_POINTS:,} points"
        )
    if not (isinstance(sigma, int | float | np.number) and 0 < sigma < np.inf):
        raise InputError(f"sigma is {sigma!r}; give a width above 0")
    return points.tobytes(), _prior(prior, len(points)).tobytes(), float(sigma)


@lru_cache(maxsize=4)
def _bound(coordinates: bytes, weights: bytes, sigma: float) -> _Solved:
    """Blahut and Arimoto's iteration, from each beta down to the next. Upwards it would stick."""
    prior = np.frombuffer(weights)
    points = np.frombuffer(coordinates).reshape(len(prior), -1)
    meanings = softmax(-cdist(points, points, "sqeuclidean") / (2 * sigma**2), axis=1)
    meanings[meanings < 1e-100] = 0  # Products of such numbers are very slow.
    words, namings = np.eye(len(prior)), []
    for beta in _BETAS:
        words = _merged(_settled(words, prior, meanings, beta), prior, meanings)
        namings.append(words)
    namings[-1] = np.ones((len(prior), 1))  # At a beta of 1 nothing beats silence.
    trades = np.array([_trade(words, prior, meanings) for words in reversed(namings)])
    arrays = [*trades.T.copy(), _BETAS[::-1].copy()]
    for array in (*arrays, *namings):
        array.flags.writeable = False  # Later calls get the same ones.
    most = _information(prior[:, None] * meanings)
    curve = Bound(arrays[0], arrays[1], arrays[2], most, tuple(reversed(namings)))
    return _Solved(curve, prior, meanings)


def _settled(words: np.ndarray, prior: np.ndarray, meanings: np.ndarray, beta: float) -> np.ndarray:
    last = np.inf
    for _ in range(_MOST_ITERATIONS):
        uses, senses = _senses(words, prior, meanings)
        scores = np.log(uses) + beta * (meanings @ np.log(senses.clip(min=1e-300)).T)
        tops = scores.max(axis=1, keepdims=True)
        words = np.exp((scores - tops).clip(min=-200))
        totals = words.sum(axis=1, keepdims=True)
        words /= totals
        objective = -prior @ (tops + np.log(totals))[:, 0] / beta
        if last - objective < _SETTLED:
            break
        last = objective
    return words


def _senses(
    words: np.ndarray, prior: np.ndarray, meanings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each word in use, how often it is said, and what a listener takes it to mean."""
    uses = prior @ words
    used = uses > _UNUSED
    return uses[used], (words[:, used] * prior[:, None] / uses[used]).T @ meanings


def _merged(words: np.ndarray, prior: np.ndarray, meanings: np.ndarray) -> np.ndarray:
    """Synonyms become one word, which changes no figure and saves most of the time."""
    words = words[:, prior @ words > _UNUSED]
    roots = np.sqrt(_senses(words, prior, meanings)[1])
    firsts = (roots @ roots.T > 1 - _ALIKE).argmax(axis=1)
    words = words @ (firsts[:, None] == np.unique(firsts))
    return words / words.sum(axis=1, keepdims=True)


def _trade(words: np.ndarray, prior: np.ndarray, meanings: np.ndarray) -> tuple[float, float]:
    joint = prior[:, None] * words
    return _information(joint), _information(joint.T @ meanings)


def _gnid(first: np.ndarray, second: np.ndarray, prior: np.ndarray) -> float:
    def shared(one: np.ndarray, other: np.ndarray) -> float:
        return _information((one * prior[:, None]).T @ other)

    most = max(shared(first, first), shared(second, second))
    return 1 - shared(first, second) / most if most > 1e-12 else 0.0


def _information(joint: np.ndarray) -> float:
    parts = (joint, joint.sum(axis=0), joint.sum(axis=1))
    whole, columns, rows = (xlogy(part, part).sum() for part in parts)
    return max(0.0, float((whole - columns - rows) / _BIT))


def _naming(naming: Any, points: int) -> np.ndarray:
    words = _numbers(naming, "naming")
    if words.ndim != 2 or len(words) != points:
        raise InputError(
            f"naming has the shape {words.shape}; give a row for each of the {points:,} points, "
            "and a column for each word"
        )
    if (words < 0).any():
        raise InputError("naming has a negative number; give counts or probabilities")
    if len(unnamed := np.flatnonzero(words.sum(axis=1) == 0)):
        raise InputError(f"row {unnamed[0]} of naming is all 0; leave out a point that has no word")
    words = words[:, words.any(axis=0)]
    if words.shape[1] > MAX_WORDS:
        raise InputError(
            f"naming has {words.shape[1]:,} words in use, and the limit is {MAX_WORDS:,}"
        )
    return words / words.sum(axis=1, keepdims=True)


def _prior(prior: Any, points: int) -> np.ndarray:
    weights = np.ones(points) if prior is None else _numbers(prior, "prior")
    if weights.shape not in ((points,), (points, 1)):
        raise InputError(
            f"prior has the shape {weights.shape}; give {points:,} weights, one a point"
        )
    if (weights < 0).any() or not weights.any():
        raise InputError("prior needs weights of 0 or more, and some above 0")
    return weights.ravel() / weights.sum()


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        array = np.ascontiguousarray(plain(values), dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a table of numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} has a missing or an infinite value")
    return array
