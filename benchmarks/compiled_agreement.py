"""Do the compiled trainer and the PyTorch learner find the same languages, over many seeds?

Runs stop before all have converged, so that the rate has room to differ either way.
PyTorch's seeds go to the batched engine, which runs the learner's own step.
Exits 1 on a difference.
"""

import sys
import tempfile
from pathlib import Path

from emcom.lab import sweep
from emcom.lab.analysis.uncertainty import difference, mean_of

SWEEP = 'env = "RefGame-v0"\nvocab_size = 6\nhidden = 64\nsteps = 1000\ntest_rounds = 9\n'
SWEEP += "eval_every = 100\npatience = 1\n"
SWEEP += "speaker_entropy = 0.15\nlistener_entropy = 0.15\n"  # A quarter are then not yet there.

if __name__ == "__main__":
    tables = []
    with tempfile.TemporaryDirectory() as scratch:
        for compiled, seeds in ((True, 1_000), (False, 300)):
            file = Path(scratch, "sweep.toml")
            file.write_text(f"{SWEEP}seeds = {seeds}")
            tables.append(sweep(file, Path(scratch, str(compiled)), compiled=compiled))
    agree = 0.2 < tables[0]["converged"].mean() < 0.8
    for column in ("converged", "steps_trained", "accuracy_seen", "mis"):
        ours, theirs = (table[column] for table in tables)
        gap = difference(ours, theirs)
        print(f"{column}: compiled {mean_of(ours).text()}, PyTorch {mean_of(theirs).text()}")
        print(f"  difference {gap.text()}")
        agree &= gap.low <= 0 <= gap.high
    sys.exit(not agree)
