"""How the scores grow with the log: rho's memory and use of repeats, and the others' time.

Exits 1 if a target is missed. Peak memory comes from `resource`, so this needs Linux or macOS.
"""

import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from emcom import metrics


def timed(call: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def report(line: str, met: bool) -> bool:
    print(f"{line}  {'ok' if met else 'MISSED'}", flush=True)
    return met


def distinct_language(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Different meanings of five attributes; a message is its meaning and five random symbols."""
    meanings = np.stack(np.unravel_index(rng.permutation(10**5)[:rows], [10] * 5), axis=1)
    return meanings, np.hstack([meanings, rng.integers(20, size=meanings.shape)])


def rho_memory(rng: np.random.Generator) -> bool:
    seconds = timed(partial(metrics.topsim, *distinct_language(50_000, rng)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    line = f"rho, 50,000 distinct rows: {seconds:.1f} s, {gigabytes:.2f} of the 1 GB allowed"
    return report(line, gigabytes < 1)


def rho_repeats(rng: np.random.Generator) -> bool:
    meanings, messages = distinct_language(4_000, rng)
    rows = rng.integers(len(meanings), size=200_000)
    once = timed(partial(metrics.topsim, meanings, messages), 3)
    repeated = timed(partial(metrics.topsim, meanings[rows], messages[rows]), 3)
    return report(
        f"rho, 200,000 rows repeating 4,000: {repeated:.2f} s, {repeated / once:.1f}x the time of "
        "the 4,000 (target 5x; there are 2,500x the pairs)",
        repeated < 5 * once,
    )


def rho_refusal(rng: np.random.Generator) -> bool:
    meanings, messages = rng.random((50_000, 8)), rng.integers(20, size=(50_000, 10))
    score = partial(metrics.topsim, meanings, messages, "euclidean")
    sampled = timed(partial(score, max_rows=2_000))
    start = time.perf_counter()
    try:
        score()
    except metrics.InputError:
        seconds = time.perf_counter() - start
        line = f"rho, 50,000 real-valued rows: refused in {seconds:.2f} s, {seconds / sampled:.1f}x"
        return report(f"{line} the time of a 2,000-row sample (target 1x)", seconds < sampled)
    return report("rho, 50,000 real-valued rows: not refused", False)


def calls_on(rows: int, rng: np.random.Generator) -> dict[str, Callable[[], object]]:
    meanings = rng.integers(7, size=(rows, 3))
    messages = np.hstack([meanings, rng.integers(8, size=(rows, 2))])
    guesses = np.where(rng.random(meanings.shape) < 0.1, 0, meanings)
    calls = {"mis": partial(metrics.mis, meanings, messages, guesses)}
    for name in (
        "speaker_mis",
        "ami",
        "mutual_information",
        "conditional_entropy",
        "posdis",
        "bosdis",
        "context_independence",
    ):
        calls[name] = partial(getattr(metrics, name), meanings, messages)
    columns = {"meaning": meanings, "message": messages, "guess": guesses}
    log = pd.DataFrame({name: list(column) for name, column in columns.items()})
    return {**calls, "a log, but for rho": partial(metrics.score_episodes, log, only=[*calls])}


def linear_growth(calls: Callable[..., dict], rows: int, rng: np.random.Generator) -> bool:
    small, large = calls(rows, rng), calls(10 * rows, rng)
    met = []
    for name in small:
        before, after = timed(small[name], 3), timed(large[name], 2)
        # Twice the linear 10x leaves room for the larger log to fall out of the CPU's cache.
        line = f"{name:27} {rows:,} rows {before:.3f} s, {10 * rows:,} rows {after:.3f} s"
        met.append(report(f"{line}: {after / before:.1f}x (target 20x)", after < 20 * before))
    return all(met)


def one_long_message(rng: np.random.Generator) -> bool:
    meanings, messages = distinct_language(5_000, rng)
    times = []
    for first in (messages[0], rng.integers(20, size=3_000)):
        log = pd.DataFrame({"meaning": list(meanings), "message": [first, *messages[1:]]})
        times.append(timed(partial(metrics.score_episodes, log.assign(guess=log["meaning"])), 2))
    plain, long = times
    line = (
        f"every score, 5,000 rows: {plain:.2f} s, and with a message of 3,000 symbols {long:.2f} s"
    )
    return report(f"{line}: {long / plain:.1f}x (target 2x)", long < 2 * plain)


if __name__ == "__main__":
    # Peak memory only rises, so it is measured first.
    checks = [rho_memory, rho_repeats, rho_refusal, one_long_message]
    checks += [partial(linear_growth, calls_on, 200_000)]
    results = [check(np.random.default_rng(0)) for check in checks]
    sys.exit(0 if all(results) else 1)
