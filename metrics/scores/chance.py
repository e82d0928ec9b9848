"""Chance levels: a score's values over seeded permutations of the rounds."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..encoding.counting import count_pairs
from ..undefined import Undefined
from .encoded_log import Log
from .many_draws import Draws, dealings_at_once, draws_at_once
from .rounds import Rounds
from .topography import TooLarge

MOST_DRAWS = 199
MAX_PERMUTATIONS = 100_000
_DRAWS_FOR_A_MEAN = 32
_BUDGET = 500_000_000  # in pairs of rows that rho compares; a few seconds

Compute = Callable[[Rounds], float]
AtOnce = Callable[[Draws], np.ndarray]


def permuted_values(
    rounds: Rounds, scores: Mapping[str, tuple[Compute, AtOnce | None]], draws: int
) -> dict[str, np.ndarray]:
    """Each score's value in each draw that gives it one. A score has two ways to compute that."""
    values: dict[str, list[Any]] = {key: [] for key in scores}
    step = draws_at_once(rounds) if draws and any(way for _, way in scores.values()) else 0
    together = {key: at_once for key, (_, at_once) in scores.items() if step and at_once}
    for start in range(0, draws, step) if together else ():
        some = Draws(rounds, range(start, min(start + step, draws)))
        for key, at_once in together.items():
            values[key].append(at_once(some))
    alone = {key: compute for key, (compute, _) in scores.items() if key not in together}
    for drawn in map(rounds.drawn, range(draws) if alone else ()):
        for key, compute in alone.items():
            with suppress(Undefined, TooLarge):
                values[key].append(compute(drawn))
    return {key: np.hstack(found) for key, found in values.items() if found}


def chance_level(values: np.ndarray, observed: float, direction: int | None) -> dict[str, float]:
    """The mean and the p-value, which is two-sided if neither direction is the better."""

    def tail(sign: int) -> float:
        # The log itself counts as one arrangement, so p is never 0; rounding must not break ties.
        as_good = np.count_nonzero(sign * (values - observed) >= -1e-9)
        return float(1 + as_good) / (1 + len(values))

    p_value = tail(direction) if direction else min(1.0, 2 * min(tail(1), tail(-1)))
    return {"mean": float(np.mean(values)), "p_value": p_value}


def mean_by_chance(compute: Compute, at_once: AtOnce, rounds: Rounds) -> float:
    """For MIS, which must never be shown alone, even when no permutations are asked for."""
    compute(rounds)
    draws = range(draws_for_a_mean(rounds))
    if step := dealings_at_once(rounds):
        parts = (Draws(rounds, draws[start : start + step]) for start in draws[::step])
        return float(np.hstack(list(map(at_once, parts))).mean())
    return float(permuted_values(rounds, {"": (compute, at_once)}, len(draws))[""].mean())


def draws_for_a_mean(rounds: Rounds) -> int:
    """It depends on the log alone, so that a summary and a table give one level."""
    if dealings_at_once(rounds):
        return MOST_DRAWS
    work = 300 * rounds.log.size + _table_work(rounds.log)
    return int(np.clip(_BUDGET // 20 // work, 1, _DRAWS_FOR_A_MEAN))


def affordable_draws(log: Log, groups: int, rhos: int, others: int) -> int:
    """A count that depends on the log and the scores alone, so a result repeats on any machine."""
    messages, distinct = log.messages, len(log.messages.lengths)
    if log.has("concept") or log.has("meaning"):
        distinct = len(count_pairs(log.concepts, messages.index)[2])
    rows = min(distinct, log.rows_for_rho or distinct)
    # Between long messages, edit distance costs the product of their lengths.
    lengths = messages.lengths.astype(float)
    edits = (lengths.sum() ** 2 - lengths @ lengths) / 400 * (rows / len(lengths)) ** 2
    rho_work = rhos * max(rows**2 * (40 if log.has_real_distances else 1), edits)
    symbols = 10 * len(messages.flat) + 30 * lengths.max()
    work = rho_work + max(others, 1) * (30 * log.size + symbols)
    return int(np.clip(_BUDGET // (work + (groups + 1) * _table_work(log)), 1, MOST_DRAWS))


def _table_work(log: Log) -> int:
    """The cost of counting each attribute against each position and each symbol."""
    meanings, messages = log.attributes, log.messages
    if meanings is None or log.has_vector_meanings or log.has_vector_messages:
        return 250_000
    positions, symbols = len(messages.by_position.distinct), len(messages.by_symbol.distinct)
    values = min(int(meanings.codes.max(initial=0)) + 1, 2_000)
    through_listener = values**2 * (10 + min(symbols, log.size // values) // 4)
    each = 5_000 * (symbols + 4 * positions) + positions * through_listener
    return 250_000 + len(meanings.codes) * each
