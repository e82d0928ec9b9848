"""A one-hidden-layer policy, evaluated once for each distinct input rather than for each round."""

from typing import NamedTuple

import numpy as np

from .arithmetic import activate, compiled, exp_nonpositive, f32, matmul, times_slope

_BLOCK = 16


class Network(NamedTuple):
    """A policy with `heads` softmaxes of `choices` each, over a finite list of inputs.

    Inputs get a row of the work arrays when first asked for, and keep it until the weights change.
    """

    heads: int
    choices: int
    activation: int
    inputs: np.ndarray
    """Every possible input, with a last column of ones for the hidden layer's bias."""
    readout: np.ndarray
    """Sums outputs into logits, for a factored guess; empty otherwise."""
    store: np.ndarray
    """Flat rows: the weights, their gradient, Adam's two moments, and the best weights yet."""
    first: np.ndarray
    second: np.ndarray
    bias: np.ndarray
    first_gradient: np.ndarray
    second_gradient: np.ndarray
    bias_gradient: np.ndarray
    counters: np.ndarray
    """Rows in use, rows evaluated, and optimiser steps taken."""
    row_of: np.ndarray
    input_of: np.ndarray
    rows: np.ndarray
    hidden: np.ndarray
    hidden_gradient: np.ndarray
    outputs: np.ndarray
    log_probs: np.ndarray
    probs: np.ndarray
    cumulative: np.ndarray
    logit_gradient: np.ndarray


USED, EVALUATED, STEPS = range(3)
WEIGHTS, GRADIENT, MOMENT, SQUARES, BEST = range(5)


def make_network(
    inputs: np.ndarray,
    hidden: int,
    heads: int,
    choices: int,
    activation: int,
    readout: np.ndarray | None,
    rng: np.random.Generator,
) -> Network:
    """Weights start as in `torch.nn.Linear`: uniform within 1 / sqrt(fan-in)."""
    count, width = inputs.shape
    logits = heads * choices
    outputs = logits if readout is None else len(readout)
    cuts = np.cumsum([(width + 1) * hidden, hidden * outputs, outputs])
    store = np.zeros((5, cuts[-1]), dtype=f32)
    fan_in = np.where(np.arange(cuts[-1]) < cuts[0], width, hidden)
    store[WEIGHTS] = rng.uniform(-1, 1, cuts[-1]) / np.sqrt(fan_in)

    def layers(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first, second, bias = np.split(flat, cuts[:-1])
        return first.reshape(width + 1, hidden), second.reshape(hidden, outputs), bias

    def work(columns: int) -> np.ndarray:
        return np.zeros((count, columns), dtype=f32)

    return Network(
        heads,
        choices,
        activation,
        np.hstack([inputs, np.ones((count, 1))]).astype(f32),
        np.empty((0, 0), dtype=f32) if readout is None else np.ascontiguousarray(readout, f32),
        store,
        *layers(store[WEIGHTS]),
        *layers(store[GRADIENT]),
        counters=np.zeros(3, dtype=np.int64),
        row_of=np.full(count, -1, dtype=np.int64),
        input_of=np.zeros(count, dtype=np.int64),
        rows=work(width + 1),
        hidden=work(hidden),
        hidden_gradient=work(hidden),
        outputs=work(outputs),
        log_probs=work(logits),
        probs=work(logits),
        # Padded with a value that no draw reaches, so that `sample` can compare whole blocks.
        cumulative=np.full((count * heads, -(-choices // _BLOCK) * _BLOCK), 2, dtype=f32),
        logit_gradient=work(logits),
    )


@compiled
def look_up(net: Network, inputs: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows` with each input's row, evaluating the inputs that have none."""
    row_of, used = net.row_of, net.counters[USED]
    for i in range(len(inputs)):
        wanted = np.uint64(inputs[i])
        if row_of[wanted] < 0:
            row_of[wanted], net.input_of[used] = used, inputs[i]
            for column in range(net.rows.shape[1]):
                net.rows[used, column] = net.inputs[wanted, column]
            used += 1
        rows[i] = row_of[wanted]
    net.counters[USED] = used
    if net.counters[EVALUATED] < used:
        _forward(net, net.counters[EVALUATED], used)
        net.counters[EVALUATED] = used


@compiled
def forget(net: Network) -> None:
    """The weights have changed, so no row holds any longer."""
    for row in range(net.counters[USED]):
        net.row_of[net.input_of[row]] = -1
    net.counters[USED] = net.counters[EVALUATED] = 0


@compiled
def keep_as_best(net: Network) -> None:
    for i in range(net.store.shape[1]):
        net.store[BEST, i] = net.store[WEIGHTS, i]


@compiled
def sample(net: Network, rows: np.ndarray, draws: np.ndarray, picks: np.ndarray) -> None:
    """`picks[head, i]` becomes a choice from row `rows[i]`, by the uniform `draws[head, i]`."""
    cumulative = net.cumulative
    for head in range(net.heads):
        picks[head] = 0
        for block in range(0, cumulative.shape[1], _BLOCK):
            for i in range(len(rows)):
                line, draw, passed = np.uint64(rows[i] * net.heads + head), draws[head, i], 0
                for choice in range(_BLOCK):
                    passed += cumulative[line, np.uint64(block + choice)] <= draw
                picks[head, i] += passed


@compiled
def backward(net: Network) -> None:
    """Turn `logit_gradient` into the gradient of the weights."""
    used = net.counters[USED]
    gradient, hidden, inner = (
        net.logit_gradient[:used],
        net.hidden[:used],
        net.hidden_gradient[:used],
    )
    if len(net.readout):
        matmul(gradient, net.readout.T, net.outputs[:used])
        gradient = net.outputs[:used]
    net.bias_gradient[:] = 0
    for row in range(used):
        for column in range(gradient.shape[1]):
            net.bias_gradient[column] += gradient[row, column]
    matmul(hidden.T, gradient, net.second_gradient)
    matmul(gradient, net.second.T, inner)
    times_slope(inner.reshape(-1), hidden.reshape(-1), net.activation)
    matmul(net.rows[:used].T, inner, net.first_gradient)


@compiled
def _forward(net: Network, start: int, stop: int) -> None:
    hidden = net.hidden[start:stop]
    matmul(net.rows[start:stop], net.first, hidden)
    activate(hidden.reshape(-1), net.activation)
    logits = net.log_probs[start:stop]
    outputs = net.outputs[start:stop] if len(net.readout) else logits
    matmul(hidden, net.second, outputs)
    for row in range(stop - start):
        for column in range(outputs.shape[1]):
            outputs[row, column] += net.bias[column]
    if len(net.readout):
        matmul(outputs, net.readout, logits)
    _softmax(
        logits.reshape(-1, net.choices),
        net.probs[start:stop].reshape(-1, net.choices),
        net.cumulative[start * net.heads : stop * net.heads],
    )


@compiled
def _softmax(logits: np.ndarray, probs: np.ndarray, cumulative: np.ndarray) -> None:
    """Each line of `logits` becomes log-probabilities."""
    lines, choices = logits.shape
    for line in range(lines):
        top = logits[line, 0]
        for choice in range(choices):
            top = max(top, logits[line, choice])
        for choice in range(choices):
            logits[line, choice] -= top
    flat_logits, flat_probs = logits.reshape(-1), probs.reshape(-1)
    for i in range(len(flat_logits)):
        flat_probs[i] = exp_nonpositive(flat_logits[i])
    for line in range(lines):
        total = f32(0)
        for choice in range(choices):
            total += probs[line, choice]
        scale, shift, passed = f32(1) / total, np.log(total), f32(0)
        for choice in range(choices):
            logits[line, choice] -= shift
            probs[line, choice] *= scale
            passed += probs[line, choice]
            cumulative[line, choice] = passed
        cumulative[line, choices - 1] = 2  # Rounding must not let a draw pass the last choice.
