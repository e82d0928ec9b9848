"""The GRUs' step on ShapeWorldConcept-v0, beside the same step at the first release.

Run it in a git clone. The two versions take turns, each in a process of its own. Exits 1 if today's
is slower by more than 3%, which is about how much two timings of one version differ.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import compare

RELEASE, TURNS = "ede3ffc", 5
# Under the release's names, which both versions have.
TIMED = """
import torch
from timing import rate
from emcom.lab.config import resolve
from emcom.lab.players import build_learner

torch.set_num_threads(1)
learner = build_learner(resolve({"env": "ShapeWorldConcept-v0", "hidden": 128, "device": "cpu"}))
print(rate(lambda: learner.step(0), learner.settings.batch_size, seconds=4))
"""


def games_a_second(environment: dict[str, str]) -> float:
    command = [sys.executable, "-c", TIMED]
    return float(subprocess.check_output(command, cwd=Path(__file__).parent, env=environment))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        archive = ["git", "archive", "--prefix=emcom/", RELEASE, "agents", "envs", "lab", "metrics"]
        files = subprocess.check_output(archive, cwd=Path(__file__).resolve().parents[1])
        subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
        versions = [dict(os.environ), os.environ | {"PYTHONPATH": folder}]
        turns = [list(map(games_a_second, versions)) for _ in range(TURNS)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    sys.exit(not compare(f"Games a second, against {RELEASE}", ours, theirs, 0.97))
