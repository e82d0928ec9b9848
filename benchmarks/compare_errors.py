"""How often `compare` finds a difference between two sets of runs that have none.

Beside it is the usual recipe, Welch's test with Holm's correction. Exits 1 if `compare` finds one
in more than 6% of the trials of any row.
"""

import sys
import warnings

import numpy as np
from scipy import stats

from emcom.lab.comparing.permutations import p_values

TRIALS, SCORES = 2_000, 8


def normal(rng, count):
    return rng.normal(size=(count, SCORES))


def some_fail(rng, count):
    """One run in five fails, which lowers half of its scores."""
    failed = rng.random((count, 1)) < 0.2
    return 0.01 * normal(rng, count) - 0.3 * failed * (np.arange(SCORES) % 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng, worst = np.random.default_rng(0), 0.0
    for draw in (normal, some_fail):
        for sizes in [(5, 5), (7, 7), (4, 16)]:
            trials = [[draw(rng, size) for size in sizes] for _ in range(TRIALS)]
            ours = np.mean([p_values(*sides).adjusted.min() <= 0.05 for sides in trials])
            a, b = map(np.array, zip(*trials, strict=True))
            smallest = stats.ttest_ind(a, b, axis=1, equal_var=False).pvalue.min(axis=1)
            usual = np.mean(smallest * SCORES <= 0.05)
            print(f"{draw.__name__}, {sizes} runs: compare {ours:.1%}, Welch and Holm {usual:.1%}")
            worst = max(worst, ours)
    sys.exit(int(worst > 0.06))
