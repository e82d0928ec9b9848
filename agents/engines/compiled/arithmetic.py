"""How kernels are compiled, and the arithmetic that they share."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from .caching import cached_njit
from .vectors import (
    LANES,
    as_exponent,
    bits_as_whole,
    if_above,
    larger,
    load,
    save,
    smaller,
    spread,
)

# Numba infers its own types, which the stubs of these two do not describe.
f32: Any = np.float32
njit: Any = numba.njit

# Fused multiply-adds, but no reordering of sums, which could vary with an array's alignment.
# Counting references to arrays is slow, so it is off, and no kernel may allocate.
_OPTIONS = {
    "fastmath": {"contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
compiled = cached_njit(nogil=True, **_OPTIONS)


def kernel(function: Callable[..., Any], inline: bool = False) -> Any:
    """As `compiled`, but the code to call it from Python is made only if Python does call it.

    For a function that takes a `Network`, that code takes longer to compile than the function.
    """
    entry = compiled(function)
    call = wraps(function)(lambda *args, **kwargs: entry(*args, **kwargs))
    options: Any = _OPTIONS | {"forceinline": inline}
    overload(call, jit_options=options, strict=False)(lambda *args, **kwargs: function)
    return call


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel that becomes part of its callers, since a call copies every field of a tuple."""
    return kernel(function, inline=True)


TANH, RELU, SIGMOID = range(3)
# exp(-22) is 3e-10, which no draw of a 24-bit number can tell from zero.
_WIDEST = 22.0
# Added to a float32, this rounds it, and leaves the exponent of 2 to that power in its lowest bits.
_ROUNDER = 1.5 * 2**23 + 127
_LOG_2 = math.log(2)


@inlined
def exp(x: Any) -> Any:
    """Of a vector of up to 22: a power of 2, times the series for what remains."""
    x = larger(-_WIDEST, x)
    rounded = x * (1 / _LOG_2) + _ROUNDER
    x = x - (rounded - _ROUNDER) * _LOG_2
    series = 1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720)))
    return (1.0 + x * (1.0 + x * (0.5 + x * series))) * as_exponent(rounded)


@inlined
def log(x: Any) -> Any:
    """Of a vector of at least 1. A float's bits give it to 0.03, and a series does the rest."""
    rough = bits_as_whole(x) * (_LOG_2 / 2**23) - (127 * _LOG_2 - 0.03)
    rest = x * exp(0.0 - rough) - 1.0
    return rough + rest * (1.0 - rest * (0.5 - rest * (1 / 3 - rest * 0.25)))


@inlined
def activated(x: Any, activation: int) -> Any:
    if activation == RELU:
        return larger(0.0, x)
    if activation == TANH:
        return 1.0 - 2.0 / (1.0 + exp(smaller(_WIDEST, x + x)))
    return 1.0 / (1.0 + exp(smaller(_WIDEST, 0.0 - x)))


@inlined
def slope_at(output: Any, activation: int) -> Any:
    """The activation's slope, given what it put out."""
    if activation == RELU:
        return if_above(output, 0.0, 1.0, 0.0)
    if activation == TANH:
        return 1.0 - output * output
    return output * (1.0 - output)


@kernel
def multiply(
    left: np.ndarray, right: np.ndarray, out: np.ndarray, start: int, stop: int, terms: int
) -> None:
    """out[start:stop] = left[start:stop, :terms] @ right[:terms], with the last two padded."""
    for column in range(0, right.shape[1], LANES):
        for row in range(start, stop, 5):
            # Five sums at a time keep the multipliers busy. Past the end, the last row is repeated.
            last = np.uint64(stop - 1)
            a, b, c = np.uint64(row), min(np.uint64(row + 1), last), min(np.uint64(row + 2), last)
            d, e = min(np.uint64(row + 3), last), min(np.uint64(row + 4), last)
            sum_a = sum_b = sum_c = sum_d = sum_e = spread(0.0)
            for term in range(terms):
                line = load(right, (term, column))
                sum_a += left[a, term] * line
                sum_b += left[b, term] * line
                sum_c += left[c, term] * line
                sum_d += left[d, term] * line
                sum_e += left[e, term] * line
            save(out, (a, column), sum_a)
            save(out, (b, column), sum_b)
            save(out, (c, column), sum_c)
            save(out, (d, column), sum_d)
            save(out, (e, column), sum_e)


@kernel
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
