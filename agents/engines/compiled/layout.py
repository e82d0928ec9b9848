"""The arrays of one agent: its weights, its optimiser's state and its work space."""

from typing import Any, NamedTuple

import numpy as np
from numba import typeof, types
from numba.extending import typeof_impl

from .vectors import LANES, padded, row_stride, whole_vectors

USED, EVALUATED, STEPS = range(3)
WEIGHTS, GRADIENT, MOMENT, SQUARES, BEST, AT_TARGET = range(6)

Links = tuple[np.ndarray, np.ndarray]
"""Which weights exist: (inputs, hidden) and (hidden, outputs), as booleans."""


class Network(NamedTuple):
    """A policy with `heads` softmaxes of `choices` each, over a finite list of inputs.

    Inputs get a row of the work arrays when first asked for, and keep it until the weights change.
    The arrays are padded for vectors, so only `make_network` can make one.
    """

    heads: int
    choices: int
    activation: int
    inputs: np.ndarray
    """Every possible input, with a last column of ones for the hidden layer's bias."""
    readout: np.ndarray
    """Sums outputs into logits, for a factored guess; empty otherwise."""
    store: np.ndarray
    """Flat rows: the weights, their gradient, Adam's two moments, the best weights yet, and those
    at the first validation that met the target."""
    first: np.ndarray
    second: np.ndarray
    """Like its gradient, it is stored an output at a time: `second.T` is the padded array."""
    bias: np.ndarray
    first_gradient: np.ndarray
    second_gradient: np.ndarray
    bias_gradient: np.ndarray
    counters: np.ndarray
    """Rows in use, rows evaluated, and optimiser steps taken."""
    row_of: np.ndarray
    input_of: np.ndarray
    rows: np.ndarray
    """Work space: two numbers for each row, as (2, inputs)."""
    hidden: np.ndarray
    hidden_gradient: np.ndarray
    outputs: np.ndarray
    log_probs: np.ndarray
    probs: np.ndarray
    cumulative: np.ndarray
    logit_gradient: np.ndarray
    columns: Any = None
    """For each input, the columns in which it is not 0, padded to an even number."""
    values: Any = None
    """What it has in them."""
    exists: Any = None
    """Like a row of `store`: 1 for a weight, and 0 for padding or a link that is left out."""
    second_by_unit: Any = None
    """A padded copy of `second`, for the forward pass."""
    readout_by_logit: Any = None
    logits: Any = None
    """The same array as `outputs`, unless there is a readout."""


@typeof_impl.register(Network)
def _type_of(net: Network, _: Any) -> Any:
    """Without this, sizes that happen to need no padding would each be compiled anew."""
    kinds = [
        kind.copy(layout="A") if getattr(kind, "dtype", None) == types.float32 else kind
        for kind in map(typeof, net)
    ]
    return types.NamedTuple(kinds, Network)


def make_network(
    inputs: np.ndarray,
    hidden: int,
    heads: int,
    choices: int,
    activation: int,
    readout: np.ndarray | None,
    rng: np.random.Generator,
    links: Links | None = None,
    init_std: float = 0.0,
) -> Network:
    """Weights start as in `torch.nn.Linear`, or with `init_std` as in `draw_weights`."""
    count, width = inputs.shape
    logits, units = heads * choices, row_stride(hidden)
    outputs = logits if readout is None else len(readout)
    cuts = np.cumsum([(width + 1) * units, outputs * units, whole_vectors(outputs)])
    store, exists = padded(6, cuts[-1]), padded(1, cuts[-1])[0]

    def layers(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first, second = (flat[ends].reshape(-1, units)[:, :hidden] for ends in parts)
        return first, second.T, flat[cuts[1] :][:outputs]

    parts = slice(cuts[0]), slice(cuts[0], cuts[1])
    into, out_of = links or (np.ones((width, hidden), bool), np.ones((hidden, outputs), bool))
    first, second, bias = layers(exists)
    first[:-1], first[-1], second[:], bias[:] = into, 1, out_of, 1
    fans_in = into.sum(axis=0), out_of.sum(axis=0), out_of.sum(axis=0)
    for layer, fan_in in zip(layers(store[WEIGHTS]), fans_in, strict=True):
        layer[:] = rng.uniform(-1, 1, layer.shape) / np.sqrt(fan_in)
    first, second, bias = layers(store[WEIGHTS])
    for layer in (first[:-1], second) if init_std else ():
        layer[:] = rng.normal(0, init_std, layer.shape)
    store[WEIGHTS, exists == 0] = 0

    def per_logit() -> np.ndarray:  # The last head's last vector may start anywhere.
        return padded(count, logits, spare=whole_vectors(choices) - choices)

    inputs = np.hstack([inputs, np.zeros((count, 1))]).astype(np.float32)
    pairs = max(1, -(-np.count_nonzero(inputs, axis=1).max() // 2))
    columns = np.argsort(inputs == 0, axis=1, kind="stable")[:, : 2 * pairs]
    values, inputs[:, -1] = np.take_along_axis(inputs, columns, axis=1), 1
    readout, logit_rows = np.empty((0, 0)) if readout is None else readout, per_logit()
    return Network(
        heads,
        choices,
        activation,
        inputs,
        _padded_copy(readout),
        store,
        *layers(store[WEIGHTS]),
        *layers(store[GRADIENT]),
        counters=np.zeros(3, dtype=np.int64),
        row_of=np.full(count, -1, dtype=np.int64),
        input_of=np.zeros(count, dtype=np.int64),
        rows=padded(2, count, spare=LANES),
        hidden=padded(count, hidden),
        hidden_gradient=padded(count, hidden),
        outputs=padded(count, outputs) if len(readout) else logit_rows,
        log_probs=per_logit(),
        probs=per_logit(),
        cumulative=padded(count * heads, whole_vectors(choices)),
        logit_gradient=per_logit(),
        columns=columns.astype(np.uint64),
        values=values,
        exists=exists,
        second_by_unit=padded(hidden, outputs),
        readout_by_logit=_padded_copy(readout.T),
        logits=logit_rows,
    )


def _padded_copy(matrix: np.ndarray) -> np.ndarray:
    copy = padded(*matrix.shape)
    copy[:] = matrix
    return copy
