"""Accuracy on the field's standard games, with no settings but those named here.

`python standard_games.py [ROW ...]` trains five seeds of each row, by default of all, which takes
about an hour on one core. Times are CPU time, scoring included. Exits 1 if a row misses its target.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from emcom.lab import train

SEEDS = range(20, 25)  # No preset was tuned on these.
GRU = {"network": "gru"}


def shape(attributes: tuple[int, ...], length: int, vocabulary: int) -> dict:
    game = {"env": "RefGame-v0", "attributes": attributes, "holdout": 0.1}
    return game | {"message_length": length, "vocab_size": vocabulary}


def zipf(cost: float) -> dict:
    game = {"frequencies": "zipf", "variable_length": True, "length_cost": cost, "holdout": 0}
    return shape((100,), 8, 9) | game | GRU | {"learner": "reinforce"}


def table(name: str) -> dict:
    return {"env": "TableRef-v1", "data": name}


# The settings, and the least mean accuracy on seen and on unseen objects.
ROWS = {
    "2x100": (shape((100, 100), 3, 100), 0.99, 0.93),
    "2x100-gru": (shape((100, 100), 3, 100) | GRU, 0.99, 0.95),
    "2x100-reinforce": (shape((100, 100), 3, 100) | GRU | {"learner": "reinforce"}, 0.99, 0.90),
    "4x10": (shape((10,) * 4, 6, 10), 0.98, 0.95),
    "4x10-gru": (shape((10,) * 4, 6, 10) | GRU, 0, 0),
    "10x10-ratio": (shape((10, 10), 2, 16) | {"learner": "ratio-pg", "holdout": 0}, 0.95, 0),
    "zipf-free": (zipf(0), 0.9, 0),
    "zipf-costly": (zipf(0.3), 0.9, 0),
    "digits": (table("digits.csv"), 0, 0.92),
    "scales": (table("scales.csv"), 0, 0.92),
    # No default was tuned on these shapes.
    "8x25": (shape((8, 25), 3, 25), 0, 0),
    "200x20": (shape((200, 20), 4, 40), 0, 0),
    "3x7x40": (shape((3, 7, 40), 4, 20), 0, 0),
    "2x3x4x5x6": (shape((2, 3, 4, 5, 6), 6, 6), 0, 0),
    "5x6": (shape((6,) * 5, 7, 8), 0, 0),
    "6x10": (shape((10,) * 6, 8, 10), 0, 0),
}


def write_tables(folder: Path) -> None:
    digits = load_digits(as_frame=True).frame
    digits.to_csv(folder / "digits.csv")
    pixels = digits.drop(columns="target")
    (pixels * np.resize([1, 100, 10_000], 64)).to_csv(folder / "scales.csv", index=False)


def measure(settings: dict, seed: int, folder: Path) -> dict:
    started = time.process_time()
    data = {"data": folder / settings["data"]} if "data" in settings else {}
    summary = train(tempfile.mkdtemp(dir=folder), **settings | data, seed=seed, device="cpu")
    figures = summary["accuracy"] | {"length": summary["metrics"]["mean_length"]}
    return figures | {"seconds": time.process_time() - started}


if __name__ == "__main__":
    met, lengths = True, {}
    with tempfile.TemporaryDirectory() as scratch:
        write_tables(Path(scratch))
        for name in sys.argv[1:] or ROWS:
            settings, seen, unseen = ROWS[name]
            runs = pd.DataFrame([measure(settings, seed, Path(scratch)) for seed in SEEDS])
            means, lengths[name] = runs.mean(), runs["length"].mean()
            met &= means["seen"] >= seen and means.get("unseen", 0) >= unseen
            print(name, means.round(4).to_dict(), "lowest:", runs.min().round(4).to_dict())
            sys.stdout.flush()
    if {"zipf-free", "zipf-costly"} <= set(lengths):
        met &= lengths["zipf-costly"] < lengths["zipf-free"] / 2
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"Peak memory: {peak:.2f} GB (limit 2)")
    sys.exit(not met or peak >= 2)
