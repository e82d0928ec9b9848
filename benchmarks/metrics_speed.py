"""How many times faster the scores are than emlangkit's and scikit-learn's, on one core.

Needs the `bench` extra. Exits 1 if a ratio misses its target or the values disagree.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from emlangkit.metrics import compute_bosdis, compute_posdis, compute_topographic_similarity, has
from sklearn.metrics import adjusted_mutual_info_score
from threadpoolctl import threadpool_limits

from emcom.metrics import ami, bosdis, posdis, segments, topsim


class Race(NamedTuple):
    name: str
    target: int
    ours: Callable[[], float]
    theirs: Callable[[], float]


def noisy_language(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Five attributes of ten values, each said twice, with a third of the symbols replaced."""
    meanings = rng.integers(10, size=(rows, 5))
    messages = np.tile(meanings, 2) + 1
    noise = rng.integers(1, 21, size=messages.shape)
    return meanings, np.where(rng.random(messages.shape) < 1 / 3, noise, messages)


def their_segments(messages: np.ndarray, threshold: float) -> float:
    """Segments a message, without the empty one that they get from a cut at a message's end."""
    entropies = has.compute_branching_entropy(*has.has_init(messages))
    cut = has.compute_segments(messages, has.compute_boundaries(messages, entropies, threshold))[0]
    return float(np.mean([sum(map(bool, message)) for message in cut]))


def races(rng: np.random.Generator) -> Iterator[Race]:
    meanings, messages = noisy_language(2_000, rng)
    yield Race(
        "rho, 2,000 rows (emlangkit)",
        250,
        partial(topsim, meanings, messages, message_distance="edit_mean", pairs="all"),
        lambda: compute_topographic_similarity(messages, meanings)[0],
    )
    yield Race(
        "segments, 2,000 rows (emlangkit)",
        20,
        partial(segments, messages, threshold=0.5),
        partial(their_segments, messages, threshold=0.5),
    )
    concepts = rng.integers(312, size=200_000)
    typical = concepts * 64 + rng.integers(64, size=len(concepts))
    said = np.where(
        rng.random(len(concepts)) < 0.5, typical, rng.integers(20_000, size=len(typical))
    )
    yield Race(
        "AMI, 200,000 rows (scikit-learn)",
        100,
        partial(ami, concepts, said),
        partial(adjusted_mutual_info_score, concepts, said),
    )
    language = noisy_language(5_000, rng)
    for ours, theirs in ((posdis, compute_posdis), (bosdis, compute_bosdis)):
        name = f"{ours.__name__}, 5,000 rows (emlangkit)"
        yield Race(name, 200, partial(ours, *language), partial(theirs, *language[::-1]))


def fastest(score: Callable[[], float], seconds: float = 2.0) -> tuple[float, float]:
    """The score, and its shortest time among the calls that start within `seconds`."""
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        value = score()
        times.append(time.perf_counter() - start)
    return float(value), min(times)


def distinct_is_as_fast(rng: np.random.Generator) -> bool:
    score = partial(topsim, *noisy_language(2_000, rng))
    every, distinct = (fastest(partial(score, pairs=pairs))[1] for pairs in ("all", "distinct"))
    met = distinct < 1.2 * every
    print(
        f"{'rho, distinct (our all pairs)':34} {distinct:7.4f} s against {every:6.4f} s: "
        f"{distinct / every:.2f} of the time (at most 1.2)  {'ok' if met else 'MISSED'}"
    )
    return met


def main() -> int:
    passed = distinct_is_as_fast(np.random.default_rng(0))
    for race in races(np.random.default_rng(0)):
        (ours, our_time), (theirs, their_time) = fastest(race.ours), fastest(race.theirs)
        ratio = their_time / our_time
        met = ratio >= race.target and math.isclose(ours, theirs, abs_tol=1e-8)
        passed &= met
        print(
            f"{race.name:34} {our_time:7.4f} s against {their_time:6.2f} s: {ratio:5.0f}x "
            f"(target {race.target}x), values {abs(ours - theirs):.0e} apart  "
            f"{'ok' if met else 'MISSED'}"
        )
    return 0 if passed else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
