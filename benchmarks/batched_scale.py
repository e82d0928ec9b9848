"""From 100 small pairs to 1,000: time should grow in step, and memory stay under 2 GB.

Exits 1 if either does not.
"""

import sys

from batching import SMALL, cost_of_sweep

# Short runs with small tests, so that the whole takes only two or three minutes.
SWEEP = SMALL | {"engine": "batched", "steps": 100, "eval_rounds": 90, "test_rounds": 90}
MOST_GIGABYTES, MOST_TIMES = 2, 11

if __name__ == "__main__":
    costs = {seeds: cost_of_sweep(SWEEP | {"seeds": seeds}) for seeds in (1, 100, 1_000)}
    for seeds, cost in costs.items():
        seconds = f"{cost.seconds:.1f} s ({cost.cpu_seconds:.1f} of CPU)"
        print(f"{seeds:,} pairs: {seconds}, {cost.gigabytes:.2f} GB (target {MOST_GIGABYTES})")
    # Starting the command costs the same for all, and would flatter the ratio.
    start, few, many = (cost.cpu_seconds for cost in costs.values())
    times = (many - start) / (few - start)
    print(f"Ten times the pairs, less the start: {times:.1f} times the time (target {MOST_TIMES})")
    sys.exit(times > MOST_TIMES or costs[1_000].gigabytes > MOST_GIGABYTES)
