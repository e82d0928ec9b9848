"""Whether the further scores of a log are linear in its rows, from 100,000 to 1,000,000.

Each time includes encoding the log's columns. Exits 1 if a target is missed. Every rho grows with
the square of the distinct rows instead; `metrics_scale.py` measures that.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from metrics_scale import linear_growth

from emcom.metrics import score_episodes

KEYS = [
    *("mean_length", "length_frequency", "symbol_context_independence", "concept_best_match"),
    *("tre", "segments"),
]


def calls_on(rows: int, rng: np.random.Generator) -> dict[str, Callable[[], object]]:
    """Zipfian meanings, and messages of 3 to 7 symbols of which most are distinct at any size."""
    meanings = np.minimum(rng.zipf(1.3, size=(rows, 3)), 20) - 1
    said = np.hstack([meanings, rng.integers(20, size=(rows, 4))])
    lengths = rng.choice([3, 5, 6, 7], size=rows, p=[0.1, 0.1, 0.2, 0.6])
    messages = [row[:length] for row, length in zip(said, lengths, strict=True)]
    log = pd.DataFrame({"meaning": list(meanings), "message": messages})
    return {key: partial(score, log, key) for key in KEYS}


def score(log: pd.DataFrame, key: str) -> None:
    if score_episodes(log, only=[key])[key] is None:
        raise SystemExit(f"{key} is undefined, so its time would mean nothing")


if __name__ == "__main__":
    sys.exit(0 if linear_growth(calls_on, 100_000, np.random.default_rng(0)) else 1)
