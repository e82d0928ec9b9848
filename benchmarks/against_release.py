"""Each kind of step, beside the same step at the last release.

Run it in a git clone. The two versions take turns, each in a process of its own, and each is timed
through its own training loop. Exits 1 if any of today's is slower by more than 5%.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import compare, in_turns

RELEASE, TURNS = "13a68f1", 9
REF = {"env": "RefGame-v0"}
LARGE = REF | {"attributes": [100, 100], "vocab_size": 100, "message_length": 3}
SMALL_GRUS = REF | {"learner": "reinforce", "network": "gru", "hidden": 16, "batch_size": 32}
RUNS = {
    "the default": REF | {"steps": 600},
    "gumbel, 2 x 100": LARGE | {"steps": 150},
    "gumbel, a length cost": REF
    | {"learner": "gumbel", "variable_length": True, "steps": 300}
    | {"length_cost": 0.1, "cost_delay": 0},
    "reinforce, GRUs": SMALL_GRUS | {"steps": 300},
    "sb3-ppo": REF | {"learner": "sb3-ppo", "steps": 100},
    "a population": REF | {"learner": "gumbel", "speakers": 3, "listeners": 2, "steps": 500},
    "an audience": SMALL_GRUS | {"listeners": 3, "audience": True, "steps": 100},
    "ShapeWorld, GRUs": {"env": "ShapeWorldConcept-v1", "network": "gru", "steps": 80},
    "ShapeWorld, pursuit": {"env": "ShapeWorldConcept-v1", "network": "pursuit", "steps": 150},
}
BATCHED = {"32 batched GRU pairs": SMALL_GRUS, "32 batched default pairs": REF}
# It names only what both versions have. A hook sees the time from each step to the next.
TIMED = """
import json, sys, tempfile, time
import numpy as np, torch
from emcom.agents import learner_class
from emcom.agents.engines.batched.learners import StackedLearners
from emcom.agents.engines.batched import learners
from emcom.lab import train
from emcom.lab.runs.config import resolve

torch.set_num_threads(1)
runs, batched = json.loads(sys.argv[1])
short = {"eval_every": 10**6, "eval_rounds": 9, "test_rounds": 9, "device": "cpu"}
rates = []
for run in runs:
    times = []
    with tempfile.TemporaryDirectory() as out:
        train(out, **run | short, hooks=lambda run: times.append(time.perf_counter()))
    rates.append(1 / np.median(np.diff(times)))
for run in batched:
    config, pairs, streams = resolve(run), [], []
    for seed in range(32):
        pairs.append(learner_class(config.run.learner)(config.game, config.learner, seed))
        streams.append(learners.Stream(pairs[-1].device))
    stack, times = StackedLearners(pairs, streams), []
    for number in range(200):
        stack.step(number)
        times.append(time.perf_counter())
    rates.append(1 / np.median(np.diff(times)))
print(json.dumps(rates))
"""


def steps_a_second(environment: dict[str, str]) -> list[float]:
    cases = json.dumps([list(RUNS.values()), list(BATCHED.values())])
    command = [sys.executable, "-W", "ignore", "-c", TIMED, cases]
    return json.loads(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


def unpack_release(folder: Path) -> dict[str, str]:
    """The environment in which Python imports the release."""
    archive = ["git", "archive", "--prefix=emcom/", RELEASE, "agents", "envs", "lab", "metrics"]
    files = subprocess.check_output(archive, cwd=Path(__file__).resolve().parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    return os.environ | {"PYTHONPATH": str(folder)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        versions = [dict(os.environ), unpack_release(Path(folder))]
        medians = in_turns([partial(steps_a_second, version) for version in versions], TURNS)
    rates = zip(RUNS | BATCHED, *medians, strict=True)
    met = [compare(f"Steps a second, {name}", ours, theirs, 0.95) for name, ours, theirs in rates]
    sys.exit(not all(met))
