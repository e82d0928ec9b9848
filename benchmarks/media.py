"""The three media on one game, and real numbers against the capacity of their channel.

    python benchmarks/media.py FOLDER

The listener names one of 16 x 16 equally likely objects, so Fano's inequality turns a channel's
capacity into the most accuracy that any code can have. Exits 1 if a run has more than that by over
three standard errors, or if accuracy does not fall with noise.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.stats import entropy

from emcom.lab import sweep
from emcom.lab.analysis.figures import save_charts
from emcom.lab.analysis.results import Chart, Panel, Series
from emcom.lab.analysis.uncertainty import Estimate, mean_of

OBJECTS, LENGTH, SYMBOLS, ROUNDS = 256, 4, 8, 5_120
GAME = {"env": "RefGame-v0", "attributes": [16, 16], "message_length": LENGTH, "seeds": 5}
GAME |= {"vocab_size": SYMBOLS, "test_rounds": ROUNDS}
NOISES = {"symbols": [0, 0.05, 0.1, 0.2, 0.4], "continuous": [0, 0.1, 0.2, 0.35, 0.5, 1, 2]}
NOISES["quantized"] = NOISES["symbols"]


def capacity(medium: str, noise: float) -> float:
    """Bits a message."""
    if medium == "continuous":
        return LENGTH / 2 * np.log2(1 + noise**-2) if noise else np.inf
    arrivals = (1 - noise) * np.eye(SYMBOLS)[0] + noise / SYMBOLS
    return LENGTH * (np.log2(SYMBOLS) - entropy(arrivals, base=2))


def most_accuracy(bits: float) -> float:
    def needed(right: float) -> float:
        unknown = entropy([right, 1 - right], base=2) + (1 - right) * np.log2(OBJECTS - 1)
        return np.log2(OBJECTS) - unknown

    return 1.0 if bits >= needed(1) else brentq(lambda r: needed(r) - bits, 1 / OBJECTS, 1)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    channels = [{"medium": medium, "noise": noise} for medium in NOISES for noise in NOISES[medium]]
    table = sweep(GAME | {"grid": {"channel": channels}}, out, workers=1)
    series, holds = [], True
    for medium, runs in table.groupby("medium", sort=False):
        by_noise = dict(list(runs.groupby("noise")["accuracy_seen"]))
        for noise, shares in by_noise.items():
            most = most_accuracy(bits := capacity(medium, noise))
            print(
                f"{medium}, noise {noise}: {mean_of(shares, 'accuracy').text(True)}%, at most",
                end=" ",
            )
            print(f"{100 * shares.max():.1f}; {bits:.1f} bits allow {100 * most:.1f}")
            holds &= shares.max() <= most + 3 * np.sqrt(most * (1 - most) / ROUNDS)
        holds &= bool((np.diff([shares.mean() for shares in by_noise.values()]) <= 0).all())
        points = {capacity(medium, n): mean_of(shares) for n, shares in by_noise.items() if n}
        series.append(Series.of(medium, dict(sorted(points.items()))))
    bound = {bits: Estimate(most_accuracy(bits)) for bits in np.linspace(0.1, 14, 60)}
    series.append(Series.of("Fano's bound", bound, reference=True))
    panel = Panel(
        "", "capacity of the channel, bits", "accuracy", series, x_scale="linear", width=1.4
    )
    save_charts([Chart("media", "Three media under noise", [panel])], out / "figures")
    sys.exit(0 if holds else 1)
