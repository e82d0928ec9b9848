"""Functions of an earlier release that no kernel calls. `metrics/aliases.py` serves them."""

import numpy as np

from .arithmetic import RELU, TANH, compiled, f32
from .caching import cached_njit


@compiled
def exp_nonpositive(x: float) -> float:
    return np.exp(max(x, f32(-22)))


@compiled
def tanh(x: float) -> float:
    return np.tanh(x)


@compiled
def activate(values: np.ndarray, activation: int) -> None:
    for i, x in enumerate(values):
        squashed = np.tanh(x) if activation == TANH else 1 / (1 + np.exp(-x))
        values[i] = max(x, 0) if activation == RELU else squashed


@compiled
def times_slope(gradients: np.ndarray, outputs: np.ndarray, activation: int) -> None:
    for i, y in enumerate(outputs):
        slope = 1 - y * y if activation == TANH else y * (1 - y)
        gradients[i] *= y > 0 if activation == RELU else slope


@cached_njit(nogil=True, _nrt=True)
def matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    np.dot(left, right, out)
