"""What the benchmarks of the batched engine share."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import tomli_w

from emcom.agents import learner_class
from emcom.agents.engines.batched.learners import StackedLearners
from emcom.agents.tensors.generators import Stream
from emcom.lab.runs.config import resolve
from emcom.lab.sweeps.folder import SweepFolder

SMALL = {"env": "RefGame-v0", "learner": "reinforce", "network": "gru"}
SMALL |= {"hidden": 16, "batch_size": 32}
LSTMS = SMALL | {"network": "lstm", "hidden": 100, "batch_size": 100}
LSTMS |= {"attributes": [8, 4], "candidates": 5, "vocab_size": 8}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def learner_of(settings: dict[str, Any], seed: int = 0, device: str = "cpu") -> Any:
    config = resolve(settings)
    return learner_class(config.run.learner)(config.game, config.learner, seed, device)


def stack_of(settings: dict[str, Any], seeds: int, device: str = "cpu") -> StackedLearners:
    learners, streams = [], []
    for seed in range(seeds):
        learners.append(learner_of(settings, seed, device))
        streams.append(Stream(learners[-1].device))
    return StackedLearners(learners, streams)


def cost_of_sweep(settings: dict[str, Any]) -> Cost:
    """Of the whole command, with one worker. Memory is the peak of its processes together."""
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "sweep.toml"), Path(scratch, "out")
        file.write_text(tomli_w.dumps(settings | {"device": "cpu"}))
        command = [sys.executable, "-m", "emcom.lab", "sweep", file, "--out", out, "--workers", "1"]
        before, started, peak = os.times(), time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        seconds, after = time.perf_counter() - started, os.times()
        table = SweepFolder(out).table()
    assert len(table) == settings["seeds"] and (table["engine"] == settings["engine"]).all()
    return Cost(seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1e9)
