"""The batched engine against the single one, on one core. Exits 1 if a ratio misses its target.

Steps are timed from the start of training, dealing included. Few rounds are alike that early, so
a whole run gains more.
"""

import sys
import time
from collections.abc import Callable
from statistics import fmean

import torch
from batching import LSTMS, SMALL, Cost, cost_of_sweep, learner_of, stack_of
from timing import compare

STEPS, TURNS, SEEDS = 200, 4, 128
SWEEP = SMALL | {"steps": 500, "seeds": SEEDS}


def step_rates(settings: dict, seeds: int) -> tuple[float, float]:
    """Pair-steps a CPU second. The engines take turns, so that both meet the same machine."""
    steps: list[Callable] = [stack_of(settings, seeds).step, learner_of(settings).step]
    seconds = [0.0, 0.0]
    for turn in range(TURNS):
        for engine, step in enumerate(steps):
            started = time.process_time()
            for number in range(turn * STEPS // TURNS, (turn + 1) * STEPS // TURNS):
                step(number)
            seconds[engine] += time.process_time() - started
    return seeds * STEPS / seconds[0], STEPS / seconds[1]


def sweep_rates() -> dict[str, tuple[float, float]]:
    """Cells a minute of the same whole command on each engine, for each way to count time.

    The short sweep runs before and after the long one, so that a drift in speed meets both.
    """
    engines = "batched", "single", "batched"
    before, single, after = (cost_of_sweep(SWEEP | {"engine": engine}) for engine in engines)
    print(f"Seconds of {engines}: {[round(each.seconds) for each in (before, single, after)]}")

    def a_minute(clock: str, *costs: Cost) -> float:
        return 60 * SEEDS / fmean(getattr(cost, clock) for cost in costs)

    clocks = "seconds", "cpu_seconds"
    return {clock: (a_minute(clock, before, after), a_minute(clock, single)) for clock in clocks}


if __name__ == "__main__":
    torch.set_num_threads(1)
    learner_of(SMALL).step(0)  # Torch loads much at its first step.
    met = compare("Pair-steps a second, 128 GRU pairs of 16", *step_rates(SMALL, 128), 10)
    met &= compare("Pair-steps a second, 32 LSTM pairs of 100", *step_rates(LSTMS, 32), 3)
    for clock, rates in sweep_rates().items():
        met &= compare(
            f"Cells a minute, a whole sweep of {SEEDS} GRU pairs, by {clock}", *rates, 15
        )
    sys.exit(not met)
