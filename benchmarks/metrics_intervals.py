"""How often the 95% interval over runs holds the true mean, by simulation.

Student's interval is exact for normal scores, and that is the target; exits 1 if it is missed.
The other shapes show what few runs cannot promise. The percentile bootstrap is there to compare.
"""

import sys

import numpy as np
from scipy import stats

from emcom.metrics import mean_interval

TRIALS = 4_000
SHAPES = {
    "normal": stats.norm(0.7, 0.1),
    "uniform": stats.uniform(0, 1),
    "near a ceiling, beta(5, 1)": stats.beta(5, 1),
    "all or nothing, one in five fails": stats.bernoulli(0.8),
}


def coverage(ends: np.ndarray, truth: float) -> float:
    return float(np.mean((ends[0] <= truth) & (truth <= ends[1])))


def main() -> int:
    rng, passed = np.random.default_rng(0), True
    for name, shape in SHAPES.items():
        for runs in (3, 5, 30):
            samples = shape.rvs((TRIALS, runs), random_state=rng).astype(float)
            ours = coverage(np.array(list(map(mean_interval, samples))).T, shape.mean())
            means = np.array([rng.choice(row, (999, runs)).mean(axis=1) for row in samples])
            bootstrap = coverage(np.quantile(means, [0.025, 0.975], axis=1), shape.mean())
            passed &= name != "normal" or abs(ours - 0.95) < 0.015
            print(f"{name:34} {runs:2} runs: {ours:.1%} (percentile bootstrap {bootstrap:.1%})")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
