"""One agent's ratio policy-gradient update, with the gradient worked out by hand."""

from typing import NamedTuple

import numpy as np

from .arithmetic import compiled, f32
from .network import (
    GRADIENT,
    MOMENT,
    SQUARES,
    STEPS,
    USED,
    WEIGHTS,
    Network,
    backward,
    forget,
    look_up,
)

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


class Method(NamedTuple):
    """The settings of an update, under their names in `RatioSettings`."""

    updates_per_batch: int
    clip: float
    uses_adam: bool
    weight_decay: float
    max_grad_norm: float


@compiled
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


@compiled
def _log_probs(net: Network, rows: np.ndarray, picks: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for head in range(net.heads):
        for i in range(len(rows)):
            out[i] += net.log_probs[rows[i], head * net.choices + picks[head, i]]


@compiled
def _logit_gradient(
    net: Network, rows: np.ndarray, picks: np.ndarray, weights: np.ndarray, bonus: float
) -> None:
    """d log p(a) / dz = onehot(a) - p, and dH / dz = -p * (log p + H); summed by row."""
    used, choices, share = net.counters[USED], net.choices, f32(1 / len(rows))
    gradient, probs, log_probs = net.logit_gradient, net.probs, net.log_probs
    visits = net.hidden_gradient.reshape(-1)  # Free until `backward`.
    gradient[:used].reshape(-1)[:] = 0
    visits[:used] = 0
    for i in range(len(rows)):
        visits[np.uint64(rows[i])] += share
    for head in range(net.heads):
        for i in range(len(rows)):
            column = np.uint64(head * choices + picks[head, i])
            gradient[np.uint64(rows[i]), column] -= weights[i] * share
    for row in range(used):
        for first in range(0, net.heads * choices, choices):
            total = entropy = f32(0)
            for choice in range(choices):
                column = np.uint64(first + choice)
                total += gradient[row, column]
                entropy -= probs[row, column] * log_probs[row, column]
            for choice in range(choices):
                column = np.uint64(first + choice)
                spread = bonus * visits[row] * (log_probs[row, column] + entropy)
                gradient[row, column] += probs[row, column] * (spread - total)


@compiled
def _descend(net: Network, rate: float, method: Method) -> None:
    weights, gradient = net.store[WEIGHTS], net.store[GRADIENT]
    scale, kept = f32(1), f32(1 - rate * method.weight_decay)
    if method.max_grad_norm:
        total = 0.0
        for i in range(len(gradient)):
            total += gradient[i] * gradient[i]
        scale = f32(min(1.0, method.max_grad_norm / (np.sqrt(total) + 1e-6)))
    if not method.uses_adam:
        for i in range(len(weights)):
            weights[i] = kept * weights[i] - f32(rate) * scale * gradient[i]
        return
    net.counters[STEPS] += 1
    stride = f32(rate / (1 - _BETA1 ** net.counters[STEPS]))
    unbias = f32(1 / np.sqrt(1 - _BETA2 ** net.counters[STEPS]))
    moment, squares = net.store[MOMENT], net.store[SQUARES]
    for i in range(len(weights)):
        slope = scale * gradient[i]
        mean = f32(_BETA1) * moment[i] + f32(1 - _BETA1) * slope
        square = f32(_BETA2) * squares[i] + f32(1 - _BETA2) * slope * slope
        # An unused weight's moments decay into denormal numbers, on which a CPU crawls.
        moment[i] = mean if abs(mean) > f32(1e-25) else f32(0)
        squares[i] = square if square > f32(1e-30) else f32(0)
        weights[i] = kept * weights[i] - stride * mean / (np.sqrt(square) * unbias + f32(_EPSILON))
