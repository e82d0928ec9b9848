"""A training step with a shared pool of images, against one that encodes each game's own.

Both have the paper's Conv4, GRU and batch of 128 games. The pooled batch is played at once, and the
other in the paper's four parts, which spare memory. Exits 1 if the ratio misses its target.
"""

import sys

import torch
from timing import compare, rate

from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

PAPER = {"env": "ShapeWorldConcept-v1", "preset": "paper", "device": "cpu"}
POOLED = PAPER | {"image_pool": 4, "share_encodings": True}
IN_ONE_PART = {"micro_batch": 0}  # Each part would encode the pool again.


def games_a_second(settings: dict) -> float:
    learner = build_learner(resolve(settings))
    return rate(lambda: learner.step(0), learner.settings.batch_size, seconds=15)


if __name__ == "__main__":
    torch.set_num_threads(1)
    ours, plain = games_a_second(POOLED | IN_ONE_PART), games_a_second(PAPER)
    met = compare("Games a second, pooled against plain", ours, plain, 10)
    print(f"Pooled, in the paper's four parts: {games_a_second(POOLED):,.1f} games a second")
    for encoder in ("crop", "cnn"):
        games = games_a_second(PAPER | {"preset": "fast", "encoder": encoder})
        print(f"The fast preset, with the encoder {encoder}: {games:,.0f} games a second")
    sys.exit(not met)
