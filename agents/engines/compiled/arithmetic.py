"""Element-wise functions that the compiler can vectorise, which it cannot do with libm's."""

from typing import Any

import numba
import numpy as np

from .caching import cached_njit

# Numba infers its own types, which the stubs of these two do not describe.
f32: Any = np.float32
njit: Any = numba.njit

# Fused multiply-adds, but no reordering of sums, which could vary with an array's alignment.
# Counting references to arrays took 40% of the time, so it is off, and no kernel may allocate.
compiled = cached_njit(
    nogil=True,
    fastmath={"contract", "nsz"},
    error_model="numpy",
    no_cfunc_wrapper=True,
    _nrt=False,
)

TANH, RELU, SIGMOID = range(3)


@compiled
def _expm1_small(x: float) -> float:
    """exp(x) - 1 by its series, exact to float32 for |x| up to 0.35."""
    series = f32(1 / 720) + x * f32(1 / 5040)
    series = f32(1 / 24) + x * (f32(1 / 120) + x * series)
    return x + x * x * (f32(0.5) + x * (f32(1 / 6) + x * series))


@compiled
def _expm1(x: float) -> float:
    """For x from -22 to 0: shrink x 64-fold, then double it back by e(2y) = e(y) * (e(y) + 2)."""
    value = _expm1_small(x * f32(1 / 64))
    for _ in range(6):
        value *= value + f32(2)
    return value


@compiled
def exp_nonpositive(x: float) -> float:
    """Below -22 it stays at 3e-10, which no draw of a 24-bit number can tell from zero."""
    value = f32(1) + _expm1_small(max(x, f32(-22)) * f32(1 / 64))
    for _ in range(6):
        value *= value
    return value


@compiled
def tanh(x: float) -> float:
    shrunk = _expm1(f32(-2) * min(abs(x), f32(11)))
    return np.copysign(shrunk / (shrunk + f32(2)), x)


@compiled
def activate(values: np.ndarray, activation: int) -> None:
    if activation == TANH:
        for i in range(len(values)):
            values[i] = tanh(values[i])
    elif activation == RELU:
        for i in range(len(values)):
            values[i] = max(values[i], f32(0))
    else:
        for i in range(len(values)):
            values[i] = f32(0.5) + f32(0.5) * tanh(f32(0.5) * values[i])


@compiled
def times_slope(gradients: np.ndarray, outputs: np.ndarray, activation: int) -> None:
    """Pass gradients back through the activation, given what it put out."""
    if activation == TANH:
        for i in range(len(gradients)):
            gradients[i] *= f32(1) - outputs[i] * outputs[i]
    elif activation == RELU:
        for i in range(len(gradients)):
            gradients[i] = gradients[i] if outputs[i] > 0 else f32(0)
    else:
        for i in range(len(gradients)):
            gradients[i] *= outputs[i] * (f32(1) - outputs[i])


@compiled
def fill_uniform(values: np.ndarray, counter: np.ndarray) -> None:
    """SplitMix64, whose state is a counter, so that all draws can be made side by side."""
    step = np.uint64(0x9E3779B97F4A7C15)
    start = counter[0]
    for i in range(len(values)):
        bits = start + np.uint64(i) * step
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        values[i] = f32(np.int32(bits >> np.uint64(40))) * f32(2.0**-24)
    counter[0] = start + np.uint64(len(values)) * step


@cached_njit(nogil=True, _nrt=True)
def matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Numba's own `dot` cannot be compiled without reference counts."""
    np.dot(left, right, out)
