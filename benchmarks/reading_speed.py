"""Reading a long log beside the last release, and permutations beside a loop over SciPy.

Run it in a git clone. Exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from against_release import unpack_release
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import pdist, squareform
from scipy.stats import pearsonr
from timing import compare

from emcom.metrics import InputError, mantel_test, read_episodes, score_episodes, table_keys
from emcom.metrics.io.tables import MAX_TEXT_BYTES

SIZES, TURNS, PERMUTATIONS = (100_000, 1_000_000), 3, 10_000
KINDS = {"4,096 messages": 3, "nearly all messages different": 8}
TIMED = """
import sys, time
from emcom.metrics import read_episodes

started = time.perf_counter()
log = read_episodes(sys.argv[1], meaning="shape,colour")
print([len(log), time.perf_counter() - started])
"""


def write_log(path: Path, rows: int, length: int) -> None:
    rng = np.random.default_rng(0)
    shapes, colours = rng.choice(list("abcdefgh"), (2, rows))
    said = [" ".join(map(str, message)) for message in rng.integers(16, size=(rows, length))]
    log = {"shape": shapes, "colour": colours, "message": said, "step": np.arange(rows) // 100}
    pd.DataFrame(log).to_csv(path, index=False)


def seconds_to_read(path: Path, rows: int, environment: dict[str, str]) -> float:
    command = [sys.executable, "-c", TIMED, path]
    read, seconds = json.loads(subprocess.check_output(command, env=environment))
    assert read == rows
    return seconds


def reading(folder: Path) -> list[bool]:
    versions, met = [dict(os.environ), unpack_release(folder)], []
    for kind, length in KINDS.items():
        times = {}
        for rows in SIZES:
            write_log(path := folder / "log.csv", rows, length)
            turns = [[seconds_to_read(path, rows, v) for v in versions] for _ in range(TURNS)]
            times[rows] = np.median(turns, axis=0)
        (short, _), (ours, theirs) = times.values()
        met.append(compare(f"Rows a second, {kind}", rows / ours, rows / theirs, 1))
        print(f"Ten times the rows take {ours / short:.1f} times as long (target 12 at most)")
        met.append(ours <= 12 * short)
    return met


def refusal(folder: Path) -> bool:
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    started = time.perf_counter()
    try:
        read_episodes(folder / "huge.csv")
    except InputError as error:
        print(f"A file past the limit is refused in {time.perf_counter() - started:.4f} s")
        return "up to" in str(error)
    return False


def seconds(work: Callable[[int], object]) -> float:
    """Each turn has its own seed, so that none finds its permutations ready."""
    times = []
    for seed in range(TURNS):
        started = time.perf_counter()
        work(seed)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def permutations() -> bool:
    rng = np.random.default_rng(0)
    meanings = np.array(list(product(range(3), repeat=3)))
    words = ["".join(rng.choice(list("kmtaiu"), rng.integers(3, 8))) for _ in meanings]

    def loop(seed: int) -> float:
        apart, draws = pdist(meanings, "hamming"), np.random.default_rng(seed)
        edits = squareform(
            [Levenshtein.normalized_distance(*two) for two in combinations(words, 2)]
        )
        orders = [np.arange(27), *(draws.permutation(27) for _ in range(PERMUTATIONS))]
        found = [pearsonr(apart, squareform(edits[o][:, o], checks=False))[0] for o in orders]
        return (found[0] - np.mean(found[1:])) / np.std(found[1:])

    assert abs(loop(0) - mantel_test(meanings, words).z) < 0.1
    ours = seconds(lambda seed: mantel_test(meanings, words, permutations=PERMUTATIONS, seed=seed))
    chain = {"generation": np.arange(36) // 9, "meaning": list(meanings[:9, 1:]) * 4}
    log = read_episodes(
        pd.DataFrame(chain | {"message": words + words[:9]}), generation="generation"
    )
    options = {"only": table_keys(), "permutations": PERMUTATIONS}
    table = seconds(lambda seed: score_episodes(log, seed=seed, **options))
    print(f"The default table of 36 rounds and their 4 generations takes {table:.2f} s")
    return compare("Permutations a second", PERMUTATIONS / ours, PERMUTATIONS / seconds(loop), 50)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        met = [permutations(), refusal(Path(scratch)), *reading(Path(scratch))]
    sys.exit(not all(met))
