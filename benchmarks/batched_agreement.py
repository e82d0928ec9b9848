"""Do the batched engine and the single one find the same languages, over many seeds?

Runs stop before all have converged, so that the rate has room to differ either way. The engines
get different seeds, since one seed's two runs would begin with the same weights. This takes about
ten minutes of CPU time, and exits 1 on a difference.
"""

import sys
import tempfile
from pathlib import Path

from batching import SMALL

from emcom.lab import sweep
from emcom.lab.analysis.uncertainty import difference, mean_of

SEEDS = {"batched": range(256), "single": range(256, 356)}
RATIO = {"env": "RefGame-v0", "learner": "ratio-pg", "vocab_size": 6, "steps": 1_000, "patience": 1}
RATIO |= {"speaker_entropy": 0.15, "listener_entropy": 0.15}  # A quarter are then not yet there.
CASES = {"reinforce, GRUs of 16": SMALL | {"steps": 500}, "ratio-pg, MLPs of 64": RATIO}

if __name__ == "__main__":
    agree = True
    for title, settings in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            small = settings | {"eval_rounds": 9, "test_rounds": 9, "device": "cpu"}
            tables = [
                sweep(small | {"engine": engine, "seeds": seeds}, Path(scratch, engine))
                for engine, seeds in SEEDS.items()
            ]
        agree &= 0.1 < tables[1]["converged"].mean() < 0.9
        print(title)
        for column in ("converged", "mis"):
            ours, theirs = (table[column] for table in tables)
            gap = difference(ours, theirs)
            means = f"batched {mean_of(ours).text()}, single {mean_of(theirs).text()}"
            print(f"  {column}: {means}, difference {gap.text()}")
            agree &= gap.low <= 0 <= gap.high
    sys.exit(not agree)
