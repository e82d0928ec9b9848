"""What teams reach in the games of several turns, with no settings but those named here.

`python team_games.py [ROW ...]` trains five seeds of each row, by default of all, which takes about
an hour on one core. Times are CPU time, tests included. Exits 1 if a row misses its target.
"""

import sys
import tempfile
import time

import pandas as pd

from emcom.lab import train

SEEDS = range(5)  # The presets were tuned on seeds from 100.
SWITCH = {"env": "SwitchRiddle-v0"}

# The settings, and what must hold of the table of runs.
ROWS = {
    "task-talk": ({"env": "TaskTalk-v0"}, lambda runs: runs["won"].median() >= 0.9),
    "switch-dial": (SWITCH | {"learner": "dial"}, lambda runs: runs["of oracle"].mean() >= 0.97),
    "switch-ppo": (SWITCH, None),
    "switch-4-dial": (SWITCH | {"learner": "dial", "players": 4}, None),
    "guide": (
        {"env": "Guide-v0"},
        lambda runs: runs["won"].min() >= 0.95 and runs["won, muted"].max() < 0.35,
    ),
    "speaker-listener": (
        {"env": "MpeSpeakerListener-v0"},
        lambda runs: (
            runs["mean"].median() >= -8.5 and (runs["mean"] - runs["shuffled"]).median() >= 5
        ),
    ),
    "reference": ({"env": "MpeReference-v0"}, None),
}


def measure(settings: dict, seed: int) -> dict:
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        summary = train(folder, **settings, seed=seed, device="cpu")
    returns, won = summary["return"], summary["accuracy"]
    return {name: returns[name] for name in ("mean", "shuffled", "muted")} | {
        "of oracle": returns["mean"] / returns["oracle"] if "oracle" in returns else None,
        "won": won.get("seen"),
        "won, unseen": won.get("unseen"),
        "won, muted": summary["muted"].get("seen"),
        "steps": summary["steps"],
        "seconds": time.process_time() - started,
    }


if __name__ == "__main__":
    met = True
    for name in sys.argv[1:] or ROWS:
        settings, holds = ROWS[name]
        runs = pd.DataFrame([measure(settings, seed) for seed in SEEDS]).dropna(axis=1)
        met &= holds is None or bool(holds(runs))
        print(name, runs.round(3).to_string(), sep="\n", flush=True)
    sys.exit(not met)
