"""One agent's ratio policy-gradient update, with the gradient worked out by hand."""

from typing import Any, NamedTuple

import numpy as np

from .arithmetic import f32, inlined, kernel
from .layout import GRADIENT, MOMENT, SQUARES, STEPS, USED, WEIGHTS, Network
from .network import backward, forget, look_up
from .vectors import (
    LANES,
    first_lanes,
    if_above,
    lane_sum,
    load,
    magnitude,
    root,
    save,
    spread,
)

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


class Method(NamedTuple):
    """The settings of an update, under their names in `RatioSettings`."""

    updates_per_batch: int
    clip: float
    uses_adam: bool
    weight_decay: float
    max_grad_norm: float


@kernel
def update(
    net: Network,
    inputs: np.ndarray,
    picks: np.ndarray,
    gains: np.ndarray,
    bonus: float,
    rate: float,
    method: Method,
    rows: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Ascend mean(gain * pi / pi_old) + bonus * entropy. `rows` and `scratch` are work space."""
    old_log_probs, weights = scratch[0], scratch[1]
    for number in range(method.updates_per_batch):
        look_up(net, inputs, rows)
        if number == 0 and method.updates_per_batch > 1:
            _log_probs(net, rows, picks, old_log_probs)
        if number > 0:
            _log_probs(net, rows, picks, weights)
            for i in range(len(rows)):
                ratio = np.exp(weights[i] - old_log_probs[i])
                beyond = ratio - 1 if gains[i] > 0 else 1 - ratio
                weights[i] = 0 if 0 < method.clip < beyond else ratio * gains[i]
        _logit_gradient(net, rows, picks, weights if number else gains, f32(bonus))
        backward(net)
        _descend(net, rate, method)
        forget(net)


@kernel
def _log_probs(net: Network, rows: np.ndarray, picks: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for head in range(net.heads):
        for i in range(len(rows)):
            out[i] += net.log_probs[rows[i], head * net.choices + picks[head, i]]


@inlined
def _logit_gradient(
    net: Network, rows: np.ndarray, picks: np.ndarray, weights: np.ndarray, bonus: float
) -> None:
    """d log p(a) / dz = onehot(a) - p, and dH / dz = -p * (log p + H); summed by row."""
    used, choices, share = net.counters[USED], net.choices, f32(1 / len(rows))
    gradient, bonuses, totals = net.logit_gradient, net.rows[0], net.rows[1]
    bonuses[:used] = 0
    for at in range(0, gradient.shape[1], LANES):
        for row in range(used):
            save(gradient, (row, at), spread(0.0))
    for i in range(len(rows) if bonus else 0):
        bonuses[np.uint64(rows[i])] += bonus * share
    for head in range(net.heads):
        for i in range(len(rows)):
            column = np.uint64(head * choices + picks[head, i])
            gradient[np.uint64(rows[i]), column] -= weights[i] * share
    # Both terms have the form u - p * sum(u).
    for first in range(0, net.heads * choices, choices):
        for at in range(0, choices, LANES):
            for row in range(used):
                place = (row, first + at)
                evening = bonuses[row] * load(net.probs, place) * load(net.log_probs, place)
                pull = load(gradient, place) + first_lanes(at, choices, evening, 0.0)
                save(gradient, place, pull)
                total = lane_sum(first_lanes(at, choices, pull, 0.0))
                totals[row] = totals[row] + total if at else total
        for at in range(0, choices, LANES):
            for row in range(used):
                place = (row, first + at)
                push = first_lanes(at, choices, load(net.probs, place) * totals[row], 0.0)
                save(gradient, place, load(gradient, place) - push)


@inlined
def _descend(net: Network, rate: float, method: Method) -> None:
    store, scale, kept = net.store, 1.0, 1 - rate * method.weight_decay
    if method.max_grad_norm:
        total = spread(0.0)
        for at in range(0, store.shape[1], LANES):
            slope = _slope(net, at, 1.0)
            total += slope * slope
        scale = min(1.0, method.max_grad_norm / (np.sqrt(lane_sum(total)) + 1e-6))
    if not method.uses_adam:
        for at in range(0, store.shape[1], LANES):
            moved = kept * load(store, (WEIGHTS, at)) - rate * _slope(net, at, scale)
            save(store, (WEIGHTS, at), moved)
        return
    net.counters[STEPS] += 1
    stride = rate / (1 - _BETA1 ** min(net.counters[STEPS], 400))  # Past that it rounds to 1.
    unbias = 1 / np.sqrt(1 - _BETA2 ** min(net.counters[STEPS], 40_000))
    for at in range(0, store.shape[1], LANES):
        slope = _slope(net, at, scale)
        mean = _BETA1 * load(store, (MOMENT, at)) + (1 - _BETA1) * slope
        square = _BETA2 * load(store, (SQUARES, at)) + (1 - _BETA2) * slope * slope
        # An unused weight's moments decay into denormal numbers, on which a CPU crawls.
        save(store, (MOMENT, at), if_above(magnitude(mean), 1e-25, mean, 0.0))
        save(store, (SQUARES, at), if_above(square, 1e-30, square, 0.0))
        step = stride * mean / (root(square) * unbias + _EPSILON)
        save(store, (WEIGHTS, at), kept * load(store, (WEIGHTS, at)) - step)


@inlined
def _slope(net: Network, at: int, scale: float) -> Any:
    """A vector of the gradient, without what is so small that its square would be denormal."""
    slope = load(net.store, (GRADIENT, at)) * load(net.exists, (at,)) * scale
    return if_above(1e-17, magnitude(slope), 0.0, slope)
