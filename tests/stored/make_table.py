"""Make `format-2/own-table`. It was run once, with the release of commit 13a68f1 installed.

python tests/stored/make_table.py FOLDER
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from make_trained import store

from emcom.lab import train

SETTINGS = {"env": "TableRef-v0", "distractors": 2, "steps": 600, "learning_rate": 0.01}
SMALL = {"hidden": 12, "encoder_size": 8, "eval_rounds": 200, "test_rounds": 200, "device": "cpu"}

if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]).absolute(), np.random.default_rng(0)
    trees = {
        "n": range(60),
        "girth": rng.normal(size=60).round(2),
        "kind": rng.choice(["frêne", "Frêne", "orme", "?"], 60),
        "height": rng.choice(["1.5 m", "3.0 m", "12 m"], 60),
    }
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        pd.DataFrame(trees).to_csv("trees.csv", index=False, encoding="cp1252")
        train("run", data="trees.csv", **SETTINGS | SMALL)
        store(Path.cwd(), folder)
