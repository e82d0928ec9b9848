"""Chance levels: a score's values over seeded permutations of the rounds."""

from collections.abc import Callable, Mapping

import numpy as np

from ..encoding.counting import count_pairs
from ..undefined import Undefined
from .encoded_log import Log, Rounds
from .topography import TooLarge

MOST_DRAWS = 199
_DRAWS_FOR_A_MEAN = 32
_BUDGET = 500_000_000  # in pairs of rows that rho compares; a few seconds

Compute = Callable[[Rounds], float]


def permuted_values(
    rounds: Rounds, scores: Mapping[str, Compute], draws: int
) -> dict[str, list[float]]:
    """Each score's value in each draw that gives it one."""
    values: dict[str, list[float]] = {key: [] for key in scores}
    for drawn in map(rounds.drawn, range(draws)):
        for key, compute in scores.items():
            try:
                values[key].append(compute(drawn))
            except (Undefined, TooLarge):
                continue
    return values


def chance_level(values: list[float], observed: float, direction: int | None) -> dict[str, float]:
    """The mean and the p-value, which is two-sided if neither direction is the better."""

    def tail(sign: int) -> float:
        # The log itself counts as one arrangement, so p is never 0; rounding must not break ties.
        as_good = sum(sign * (value - observed) >= -1e-9 for value in values)
        return float(1 + as_good) / (1 + len(values))

    p_value = tail(direction) if direction else min(1.0, 2 * min(tail(1), tail(-1)))
    return {"mean": float(np.mean(values)), "p_value": p_value}


def mean_by_chance(compute: Compute, rounds: Rounds) -> float:
    """For a score that must never be shown alone, even when no permutations are asked for."""
    first = compute(rounds.drawn(0))
    work = 300 * len(rounds.log.frame) + _table_work(rounds.log)
    draws = min(_DRAWS_FOR_A_MEAN, _BUDGET // 20 // work)
    return float(np.mean([first, *(compute(rounds.drawn(draw)) for draw in range(1, draws))]))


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
    work = rho_work + max(others, 1) * (30 * len(log.frame) + symbols)
    return int(np.clip(_BUDGET // (work + (groups + 1) * _table_work(log)), 1, MOST_DRAWS))


def _table_work(log: Log) -> int:
    """The cost of counting each attribute against each position and each symbol."""
    meanings, messages = log.attributes, log.messages
    if meanings is None or log.has_vector_meanings or log.has_vector_messages:
        return 250_000
    positions, symbols = len(messages.by_position.distinct), len(messages.by_symbol.distinct)
    values = min(int(meanings.codes.max(initial=0)) + 1, 2_000)
    through_listener = values**2 * (10 + min(symbols, len(log.frame) // values) // 4)
    each = 5_000 * (symbols + 4 * positions) + positions * through_listener
    return 250_000 + len(meanings.codes) * each
