"""Each network on RefGame-v0 with gumbel. Exits 1 if fewer than 9 of 10 seeds reach 100%."""

import sys
import tempfile

import numpy as np

from emcom.agents.settings.network_names import ON_EVERY_GAME
from emcom.lab import train

if __name__ == "__main__":
    counts = []
    for network in ON_EVERY_GAME:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"env": "RefGame-v0", "learner": "gumbel", "network": network}
            runs = [train(f"{folder}/{seed}", **settings, seed=seed) for seed in range(20, 30)]
        counts.append(sum(run["accuracy"]["seen"] == 1 for run in runs))
        steps = [run["steps"] for run in runs]
        print(
            f"{network}: {counts[-1]} of 10, median {np.median(steps):.0f} steps, most {max(steps)}"
        )
    sys.exit(min(counts) < 9)
