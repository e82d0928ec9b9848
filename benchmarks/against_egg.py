"""The CPU time to 99% on seen objects, with the same networks and estimator in emcom and in EGG.

Each side searches alike, on a seed of its own: it moves its learning rate and its entropy bonus or
temperature by factors of 2, until no neighbour does better after a short trial. So the winner is
never at the search's edge. It then trains on three new seeds. Validation is not timed.

The whole takes about three hours. FOLDER keeps each finished run, so that the command can go on
while the racers' code stays the same.
"""

import argparse
import itertools
import time
from functools import partial
from pathlib import Path

import egg.core
import egg_sides
import joblib
import numpy as np
import torch
from timing import in_turns, rate
from torch.utils.flop_counter import FlopCounterMode

from emcom import agents, envs
from emcom.agents.players.base import files_digest
from emcom.lab.runs import config

FIRST_SETTINGS = {"reinforce": (4e-3, 0.5), "gumbel": (4e-3, 2.0)}
SEARCH_SEED, SEEDS = 100, (0, 1, 2)
TRIAL_STEPS, MOST_STEPS, STEPS_BETWEEN_CHECKS = 3_000, 15_000, 100
GOALS = (0.9, 0.99)
SOURCES = ".py", ".toml"

Entrant = tuple
"""A function of `egg_sides` by its name, and its arguments."""
Course = list[tuple[float, float]]
"""The seconds of training so far, and the accuracy, at each validation."""


def train(entrants: list[Entrant], seed: int, steps: int) -> list[Course]:
    """They take turns, so that all meet the same machine."""
    pairs = [getattr(egg_sides, side)(*setting, seed=seed) for side, *setting in entrants]
    courses: list[Course] = [[] for _ in pairs]
    for first in range(0, steps, STEPS_BETWEEN_CHECKS):
        for pair, course in zip(pairs, courses, strict=True):
            seconds, accuracy = course[-1] if course else (0.0, 0.0)
            if accuracy < GOALS[-1]:
                started = time.process_time()
                for number in range(first, first + STEPS_BETWEEN_CHECKS):
                    pair.step(number)
                course.append((seconds + time.process_time() - started, pair.accuracy()))
    return courses


def search(side: str, estimator: str) -> Entrant:
    merits: dict[tuple[float, ...], tuple[int, float]] = {}

    def merit(setting: tuple[float, ...]) -> tuple[int, float]:
        """A trial that arrives early is better than any that does not."""
        if setting not in merits:
            (course,) = train([(side, estimator, *setting)], SEARCH_SEED, TRIAL_STEPS)
            merits[setting] = -len(course), max(accuracy for _, accuracy in course)
            print(f"  {side}, {estimator}, {setting}: {merits[setting][1]:.1%}", flush=True)
        return merits[setting]

    best, last = FIRST_SETTINGS[estimator], None
    while best != last:
        last, (learning_rate, spread) = best, best
        around = [(learning_rate * by, spread) for by in (0.5, 2)]
        around += [(learning_rate, spread * by) for by in (0.5, 2)]
        best = max([best, *around], key=merit)
    return side, estimator, *best


def median_time(title: Entrant, courses: tuple[Course, ...]) -> float:
    """Over the seeds. A seed that did not arrive counts as infinite."""
    for goal in GOALS:
        times = [min((s for s, got in each if got >= goal), default=np.inf) for each in courses]
        print(f"{title}: {goal:.0%} after {np.round(times, 1)} s")
    for course in courses:
        steps, best = len(course) * STEPS_BETWEEN_CHECKS, max(got for _, got in course)
        speed = steps / course[-1][0]
        print(f"{title}: at best {best:.1%} in {steps:,} steps, {speed:.1f} a second", flush=True)
    return float(np.median(times))


def digest_of_the_racers() -> str:
    folders = (Path(package.__path__[0]) for package in (agents, envs, config, egg.core))
    files = [file for each in folders for file in each.rglob("*") if file.suffix in SOURCES]
    return files_digest([Path(egg_sides.__file__), *sorted(files)])


def print_steps() -> None:
    """How fast each step is, and how much of what the core can multiply it uses."""
    square = torch.randn(1_024, 1_024)
    pairs = {"defaults": egg_sides.emcom_with()}
    for (estimator, setting), side in itertools.product(FIRST_SETTINGS.items(), ("emcom", "egg")):
        pairs[f"{side}, {estimator}"] = getattr(egg_sides, side)(estimator, *setting, 0)
    works = [lambda: square @ square, *(partial(pair.step, 0) for pair in pairs.values())]
    products, *rates = in_turns([partial(rate, work, 1, seconds=0.2) for work in works], 20)
    peak = products * 2 * 1_024**3
    print(f"The core multiplies large matrices at {peak / 1e9:.0f} GFLOP/s")
    for (title, pair), steps in zip(pairs.items(), rates, strict=True):
        with FlopCounterMode(display=False) as counter:
            pair.step(0)
        share = steps * counter.get_total_flops() / peak
        print(f"{title}: {steps:.1f} steps a second, and {share:.0%} of that peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only steps are timed")
    folder = parser.parse_args().folder
    torch.set_num_threads(1)
    print_steps()
    if folder:
        train = joblib.Memory(folder / digest_of_the_racers(), verbose=0).cache(train)
        entrants = [search(side, each) for each in FIRST_SETTINGS for side in ("emcom", "egg")]
        entrants.append(("emcom_with",))
        by_seed = [train(entrants, seed, MOST_STEPS) for seed in SEEDS]
        *times, defaults = map(median_time, entrants, zip(*by_seed, strict=True))
        for estimator, ours, theirs in zip(FIRST_SETTINGS, times[::2], times[1::2], strict=True):
            if min(ours, theirs) == np.inf:
                print(f"With {estimator}, neither side arrives on most seeds")
            else:
                print(f"With {estimator}, EGG takes {theirs / ours:.2f} times as long")
        print(f"At its better, it takes {min(times[1::2]) / defaults:.1f} times emcom's defaults")
