"""The seeds that each open claim needs for 80% power, and the power that its study gives it.

A claim holds if its whole 95% interval lies in its range. The spreads are from pilots on seeds
that the studies do not use. docs/results/power.md explains the table.
"""

import math
from itertools import count
from typing import NamedTuple

from scipy import stats


class Plan(NamedTuple):
    claim: str
    distance: float
    """From the published effect to the nearest end of the claim's range."""
    spread: float
    """The standard deviation over seeds."""
    seeds: int
    ends: int = 1
    """2 where the range has an end on both sides, as "no difference" has."""

    def power(self, seeds: int) -> float:
        shift = self.distance / self.spread * math.sqrt(seeds)
        one_end = stats.nct.sf(stats.t.ppf(0.975, seeds - 1), seeds - 1, shift)
        return max(0.0, 1 - self.ends * (1 - float(one_end)))


PLANS = {
    "zipf": [
        Plan("With no cost, messages crowd the maximum", 0.5, 0.40, 21),
        Plan("With no cost, frequent objects get the longest", 0.5, 0.77, 21),
        Plan("Lazy and impatient is shorter than lazy alone", 0.5, 0.52, 21),
    ],
    # Fisher's z has a variance of 1 / n, and a seed has three runs.
    "compositionality": [Plan("No correlation", math.atanh(0.3), math.sqrt(1 / 3), 40, ends=2)],
    "iterated-learning": [Plan("Rho nears 1", 0.05, 0.096, 32)],
    "population": [
        Plan("Size alone adds no rho", 0.025, 0.107, 150),
        Plan("Slowing both leaves rho as it is", 0.025, 0.087, 150, ends=2),
        Plan("Relative speed changes rho", 0.05, 0.087, 150),
        Plan("With mixed speeds, size adds rho or synchronisation", 0.05, 0.128, 150),
    ],
    "ease-of-teaching": [
        Plan("Resets raise rho", 0.08, 0.175, 40),
        Plan("Rho is about 0.51 without resets", 0.025, 0.091, 40, ends=2),
        Plan("Rho is about 0.59 with resets", 0.025, 0.161, 40, ends=2),
        Plan("Resets raise rho, with 2 listeners", 0.06, 0.175, 10),
        Plan("Together beats staggered, with 2 listeners", 0.02, 0.175, 10),
        Plan("Together beats staggered, with 10 listeners", 0.03, 0.175, 3),
    ],
    "task-and-talk": [
        Plan("Minimal generalises better than overcomplete", 0.488, 0.37, 11),
        Plan("Minimal generalises better than attribute and value", 0.359, 0.37, 11),
        Plan("Pairs solve the training objects, minimal", 0.1, 0.22, 11),
    ],
    "switch-riddle": [
        Plan("dial reaches about the oracle's return", 0.015, 0.089, 10),
        Plan("It learns sooner than with messages as actions", 0.13, 0.126, 10),
        Plan("Without noise it does worse", 0.13, 0.126, 10),
    ],
}

if __name__ == "__main__":
    for study, plans in PLANS.items():
        print(f"| **{study}** | | | | | |")
        for plan in plans:
            needed = next(seeds for seeds in count(2) if plan.power(seeds) >= 0.8)
            cells = [plan.claim, f"{plan.distance:.3g}", f"{plan.spread:.2g}"]
            print("|", " | ".join([*cells, str(needed), str(plan.seeds)]), end=" ")
            print(f"| {100 * plan.power(plan.seeds):.0f} |")
