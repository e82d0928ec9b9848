"""Make `format-2/trained`. It was run once, with the release of commit 13a68f1 installed.

    python tests/stored/make_societies.py FOLDER

It follows `make_trained.py`, which tells what `expected.json` holds. Here that has the messages and
the guesses of every speaker with every listener. The sweep's two points were trained with
different networks, as that release's preset did unasked.
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from make_trained import ROUNDS, firm_rows, store
from photographs import write_photographs, write_resnet_weights

from emcom.lab import evaluate, load_population, resume, sweep, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder import RunFolder
from emcom.lab.runs.training import Trainer

SMALL = {"eval_rounds": 200, "test_rounds": 200, "device": "cpu"}
REF = SMALL | {"env": "RefGame-v0", "learner": "gumbel", "hidden": 12, "learning_rate": 0.02}
SETS = SMALL | {"encoder_size": 8, "targets": 3, "distractors": 3, "batch_size": 64}
RUNS = {
    "population": REF | {"speakers": 2, "listeners": 2, "steps": 1_000},
    "generations": REF | {"generations": 3, "steps": 900, "holdout": 0.2},
    "pursuit": SETS | {"env": "ConceptGame-v1", "steps": 400, "learning_rate": 0.01},
    "linear": SETS
    | {"env": "BirdsConcept-v1", "steps": 250, "targets": 2, "distractors": 2}
    | {"data_dir": "photographs", "resnet_weights": "resnet.safetensors"},
}
# Killed while the second speaker imitates the first.
INTERRUPTED, STOP_AT = REF | {"generations": 2, "steps": 600, "eval_every": 20}, 320
SWEEP = """env = "ConceptGame-v1"
seeds = 2
steps = 20
encoder_size = 4
eval_rounds = 20
test_rounds = 20

[grid]
length_cost = [0.0, 0.01]
"""


def expected_of_run(run):
    game = RunFolder(run).config().game
    rounds = game.deal(np.random.default_rng(0), ROUNDS, "test")

    def play():
        agents = load_population(run)
        said = [speaker.speak(rounds) for speaker in agents.speakers]
        guesses = [each.guess(rounds, messages) for messages in said for each in agents.listeners]
        return np.column_stack([*said, *guesses])

    found, rows = firm_rows("emcom.lab.runs.players", play)
    accuracy = evaluate(run, scores=False)["accuracy"]
    print(run, len(rows), "firm rounds", accuracy)
    return {"rounds": rows.tolist(), "moves": found[rows].tolist(), "accuracy": accuracy}


def make_interrupted(run):
    def stop(progress):
        if progress.step == STOP_AT:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        Trainer.start(resolve(INTERRUPTED), RunFolder(run)).run(stop)
    finished = shutil.copytree(run, Path("finished"))
    resume(finished)
    losses = pd.read_csv(finished / "history.csv")["train/imitation_loss"].dropna().tolist()
    shutil.rmtree(finished)
    return expected_of_run(run) | {"imitation_losses": losses}


def make_all():
    write_photographs(Path("photographs"))
    write_resnet_weights("resnet.safetensors")
    for name, settings in RUNS.items():
        train(name, **settings)
    expected = {name: expected_of_run(Path(name)) for name in RUNS}
    expected["interrupted"] = make_interrupted(Path("interrupted"))
    lines = (f'"{name}": {json.dumps(v, separators=(",", ":"))}' for name, v in expected.items())
    Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    Path("sweep.toml").write_text(SWEEP)
    sweep("sweep.toml", "sweep", workers=1)
    shutil.rmtree("sweep/runs")  # A user may delete them, and the journal has their settings.


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        make_all()
        store(Path.cwd(), folder)
