"""A one-hidden-layer policy, evaluated once for each distinct input rather than for each round."""

import numpy as np

from .arithmetic import activated, exp, inlined, kernel, log, multiply, slope_at
from .layout import BEST, EVALUATED, USED, WEIGHTS, Network
from .vectors import (
    LANES,
    count_at_most,
    first_lanes,
    lane_max,
    lane_sum,
    larger,
    last_lane,
    load,
    running_sum,
    save,
    spread,
)


@inlined
def look_up(net: Network, inputs: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows` with each input's row, evaluating the inputs that have none."""
    row_of, used = net.row_of, net.counters[USED]
    for i in range(len(inputs)):
        wanted = np.uint64(inputs[i])
        row = row_of[wanted]
        if row < 0:
            row_of[wanted] = row = used
            net.input_of[np.uint64(used)] = wanted
            used += 1
        rows[i] = row
    net.counters[USED] = used
    if net.counters[EVALUATED] < used:
        _forward(net, net.counters[EVALUATED], used)
        net.counters[EVALUATED] = used


@inlined
def forget(net: Network) -> None:
    """The weights have changed, so no row holds any longer."""
    for row in range(net.counters[USED]):
        net.row_of[np.uint64(net.input_of[row])] = -1
    net.counters[USED] = net.counters[EVALUATED] = 0


@inlined
def keep_as(net: Network, place: int) -> None:
    for at in range(0, net.store.shape[1], LANES):
        save(net.store, (place, at), load(net.store, (WEIGHTS, at)))


@inlined
def keep_as_best(net: Network) -> None:
    keep_as(net, BEST)


@inlined
def is_finite(net: Network) -> bool:
    total = spread(0.0)
    for at in range(0, net.store.shape[1], LANES):
        total += load(net.store, (WEIGHTS, at)) * 0.0
    return lane_sum(total) == 0


@inlined
def sample(net: Network, rows: np.ndarray, draws: np.ndarray, picks: np.ndarray) -> None:
    """`picks[head, i]` becomes a choice from row `rows[i]`, by the uniform `draws[head, i]`."""
    for head in range(net.heads):
        lines, draw, pick = net.cumulative[head :: net.heads], draws[head], picks[head]
        for i in range(len(rows)):
            pick[i] = count_at_most(load(lines, (rows[i], 0)), draw[i])
        for at in range(LANES, net.choices, LANES):
            for i in range(len(rows)):
                pick[i] += count_at_most(load(lines, (rows[i], at)), draw[i])


@inlined
def backward(net: Network) -> None:
    """Turn `logit_gradient` into the gradient of the weights."""
    used, gradient, inner = net.counters[USED], net.logit_gradient, net.hidden_gradient
    units, outputs = net.second.shape
    if len(net.readout):
        multiply(gradient, net.readout_by_logit, net.outputs, 0, used, gradient.shape[1])
        gradient = net.outputs
    for at in range(0, outputs, LANES):
        total = spread(0.0)
        for row in range(used):
            total += load(gradient, (row, at))
        save(net.bias_gradient, (at,), total)
    multiply(gradient.T, net.hidden, net.second_gradient.T, 0, outputs, used)
    multiply(gradient, net.second.T, inner, 0, used, outputs)

    first, ones = net.first_gradient, len(net.first) - 1
    for at in range(0, units, LANES):
        total = spread(0.0)
        for row in range(used):
            slope = load(inner, (row, at)) * slope_at(load(net.hidden, (row, at)), net.activation)
            save(inner, (row, at), slope)
            total += slope
        for column in range(ones):
            save(first, (column, at), spread(0.0))
        save(first, (ones, at), total)
    for k in range(0, net.columns.shape[1], 2):
        for row in range(used):
            a, b, of_a, of_b = _two_columns(net, row, k)
            for at in range(0, units, LANES):
                slope = load(inner, (row, at))
                save(first, (a, at), load(first, (a, at)) + of_a * slope)
                save(first, (b, at), load(first, (b, at)) + of_b * slope)


@inlined
def _two_columns(net: Network, row: int, k: int) -> tuple[int, int, float, float]:
    """Few of an input's columns are not 0, so the first layer is a sum of few of its rows."""
    given, one, two = np.uint64(net.input_of[np.uint64(row)]), np.uint64(k), np.uint64(k + 1)
    columns, values = net.columns, net.values
    return columns[given, one], columns[given, two], values[given, one], values[given, two]


@kernel
def _forward(net: Network, start: int, stop: int) -> None:
    units, outputs = net.second.shape
    for at in range(0, outputs if start == 0 else 0, 2 * LANES):  # In strips that fit the cache.
        for unit in range(units):
            for output in range(np.uint64(at), np.uint64(min(at + 2 * LANES, outputs))):
                net.second_by_unit[unit, output] = net.second[unit, output]
    first, ones, count = net.first, len(net.first) - 1, net.columns.shape[1]
    for k in range(0, count, 2):
        for row in range(start, stop):
            a, b, of_a, of_b = _two_columns(net, row, k)
            for at in range(0, units, LANES):
                total = load(net.hidden, (row, at)) if k else load(first, (ones, at))
                total = total + of_a * load(first, (a, at)) + of_b * load(first, (b, at))
                is_whole = k + 2 == count
                save(net.hidden, (row, at), activated(total, net.activation) if is_whole else total)
    multiply(net.hidden, net.second_by_unit, net.outputs, start, stop, units)
    for at in range(0, outputs, LANES):
        for row in range(start, stop):
            save(net.outputs, (row, at), load(net.outputs, (row, at)) + load(net.bias, (at,)))
    if len(net.readout):
        multiply(net.outputs, net.readout, net.logits, start, stop, outputs)
    for head in range(net.heads):  # In order, since a head's last vector spills into the next.
        _softmax(net, head, np.uint64(start), np.uint64(stop))


@inlined
def _softmax(net: Network, head: int, start: int, stop: int) -> None:
    """In several passes over the rows, since a CPU overlaps short iterations best."""
    choices, first, lines = net.choices, head * net.choices, net.cumulative[head :: net.heads]
    tops, totals = net.rows[0], net.rows[1]
    for at in range(0, choices, LANES):
        for row in range(start, stop):
            top = lane_max(first_lanes(at, choices, load(net.logits, (row, first + at)), -np.inf))
            tops[row] = max(top, tops[row]) if at else top
    for at in range(0, choices, LANES):
        for row in range(start, stop):
            lowered = first_lanes(at, choices, load(net.logits, (row, first + at)) - tops[row], 0.0)
            save(net.log_probs, (row, first + at), lowered)
            save(net.probs, (row, first + at), exp(lowered))
        for row in range(start, stop):
            ends = running_sum(first_lanes(at, choices, load(net.probs, (row, first + at)), 0.0))
            if at:
                ends += totals[row]
            save(lines, (row, at), ends)
            totals[row] = last_lane(ends)
    shifts, scales = tops, totals
    for some in range(np.int64(start), np.int64(stop), LANES):
        total = larger(1.0, load(totals, (some,)))  # The lanes past `stop` hold anything.
        save(shifts, (some,), log(total))
        save(scales, (some,), 1.0 / total)
    for at in range(0, choices, LANES):
        for row in range(start, stop):
            place, shift, scale = (row, first + at), shifts[row], scales[row]
            save(net.log_probs, place, load(net.log_probs, place) - shift)
            save(net.probs, place, load(net.probs, place) * scale)
            # No draw reaches 2, so neither rounding nor a NaN lets one pass the last choice.
            save(
                lines, (row, at), first_lanes(at, choices - 1, load(lines, (row, at)) * scale, 2.0)
            )
