"""Make `format-1/trained`. It was run once, with the release of commit ede3ffc installed.

    python tests/stored/make_trained.py FOLDER

`expected.json` has what that release said and guessed. It leaves out near-ties, which another CPU
could decide the other way: the rounds whose outcome changes when the weights are slightly jolted.

A stored file has `$HERE` where it named the folder. Large files are compressed with xz.
"""

import contextlib
import json
import lzma
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
from photographs import write_photographs, write_resnet_weights

from emcom.agents.acre.model import Acre
from emcom.lab import acre, evaluate, load_acre, load_pair, resume, sweep, train
from emcom.lab.checkpoints import load_checkpoint
from emcom.lab.config import resolve
from emcom.lab.run_folder import RunFolder
from emcom.lab.training import Trainer

ROUNDS, JOLT, JOLTS = 100, 1e-4, 8
LARGE = 100_000
STOP_AT = 300

SMALL = {"hidden": 16, "eval_rounds": 200, "test_rounds": 200, "device": "cpu"}
REF = SMALL | {"env": "RefGame-v0", "learning_rate": 0.01}
SETS = SMALL | {"embedding": 8, "encoder_size": 12, "targets": 3, "distractors": 3}
SETS |= {"message_length": 3, "learning_rate": 0.01, "eval_every": 100}
GUMBEL = SETS | {"learner": "gumbel", "batch_size": 64}
RUNS = {
    "ref-ratio-pg": REF | {"learner": "ratio-pg", "steps": 2_000},
    "ref-gumbel": REF | {"learner": "gumbel", "steps": 800, "holdout": 0.2},
    "ref-sb3-ppo": REF | {"learner": "sb3-ppo", "steps": 800},
    "sets-gumbel": GUMBEL | {"env": "ConceptGame-v0", "steps": 600, "holdout": 0.0},
    "sets-ratio-pg": SETS
    | {"env": "SetRefGame-v0", "learner": "ratio-pg", "steps": 400, "batch_size": 256},
    "sets-sb3-ppo": SETS
    | {"env": "SetRefGame-v0", "learner": "sb3-ppo", "steps": 800, "batch_size": 256}
    | {"targets": 2, "distractors": 2, "learning_rate": 0.005},
    # With one validation the best weights are the last, and xz stores them once.
    "images": GUMBEL
    | {"env": "ShapeWorldRef-v0", "steps": 250, "eval_every": 250, "learning_rate": 0.005},
    "photos": GUMBEL
    | {"env": "BirdsConcept-v0", "steps": 200, "targets": 2, "distractors": 2, "encoder_size": 6}
    | {"data_dir": "photographs", "resnet_weights": "resnet.safetensors"},
}
INTERRUPTED = GUMBEL | {"env": "SetRefGame-v0", "steps": STOP_AT + 10, "dropout": 0.1}
SWEEP = """env = "RefGame-v0"
learner = "gumbel"
seeds = 2
steps = 300
eval_rounds = 90
test_rounds = 90

[grid]
hidden = [6, 12]
"""


def jolted(state):
    if isinstance(state, dict):
        return {key: jolted(value) for key, value in state.items()}
    if torch.is_tensor(state) and state.is_floating_point():
        return state * (1 + JOLT * torch.randn_like(state))
    return state


def firm_rows(reader, outcome):
    """What `outcome` gives, and the rows of it that no jolt of the checkpoint changes."""
    found = outcome()
    firm = np.ones(len(found), dtype=bool)
    with mock.patch(f"{reader}.load_checkpoint", lambda file: jolted(load_checkpoint(file))):
        for _ in range(JOLTS):
            firm &= (outcome() == found).all(axis=1)
    return found, np.flatnonzero(firm)


def expected_of_run(run):
    game = RunFolder(run).config().game
    rounds = game.deal(np.random.default_rng(0), ROUNDS, "test")

    def play():
        pair = load_pair(run)
        messages = pair.speak(rounds)
        return np.column_stack([messages, pair.guess(rounds, messages)])

    found, rows = firm_rows("emcom.lab.players", play)
    messages, guesses = np.split(found[rows], [game.message_length], axis=1)
    result = evaluate(run, scores=False)
    print(run, len(rows), "firm rounds", result["accuracy"], "shuffled", result["shuffled"])
    return {
        "rounds": rows.tolist(),
        "messages": messages.tolist(),
        "guesses": guesses.tolist(),
        "accuracy": result["accuracy"],
        "shuffled": result["shuffled"],
    }


def make_interrupted(run):
    def stop(progress):
        if progress.step == STOP_AT:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        Trainer.start(resolve(INTERRUPTED), RunFolder(run)).run(stop)
    finished = shutil.copytree(run, Path("finished"))
    accuracy = resume(finished)["accuracy"]
    losses = pd.read_csv(finished / "history.csv")["train/loss"].tolist()
    shutil.rmtree(finished)
    return expected_of_run(run) | {"resumed": {"accuracy": accuracy, "losses": losses}}


class CompressibleAcre(Acre):
    """ACRe's sizes are fixed, and its file takes 10 MB.

    Here each large matrix repeats its first values and is not trained, so that xz can shrink it.
    The embeddings, heads, biases and norms are trained.
    """

    def __init__(self, *arguments):
        super().__init__(*arguments)
        for weights in self.parameters():
            if weights.numel() >= 5_000:
                weights.requires_grad = False
                weights.copy_(torch.from_numpy(np.resize(weights.flatten()[:101], weights.shape)))


def make_acre(run):
    settings = {"messages": 3_120, "test_rounds": 624, "epochs": 3, "learning_rate": 0.02}
    with mock.patch("emcom.lab.acre_runs.Acre", CompressibleAcre):
        result = acre(run, device="cpu", **settings)
    messages, rows = firm_rows(
        "emcom.lab.acre_runs", lambda: load_acre(run).speak_about(np.arange(312), sample=False)
    )
    print("acre", len(rows), "firm concepts", result["languages"])
    return {"settings": settings, "concepts": rows.tolist(), "messages": messages[rows].tolist()}


def make_all():
    write_photographs(Path("photographs"))
    write_resnet_weights("resnet.safetensors")
    for name, settings in RUNS.items():
        train(name, **settings)
    Path("sweep.toml").write_text(SWEEP)
    sweep("sweep.toml", "sweep", workers=1, compiled=False)
    runs = [*map(Path, RUNS), *sorted(Path("sweep/runs").iterdir())]
    expected = {run.as_posix(): expected_of_run(run) for run in runs}
    expected["interrupted"] = make_interrupted(Path("interrupted"))
    expected["acre"] = make_acre(Path("sets-gumbel"))
    lines = (f'"{name}": {json.dumps(v, separators=(",", ":"))}' for name, v in expected.items())
    Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def store(work, folder):
    left_out = ["photographs", "resnet.safetensors", "events.out.*", ".lock", "*.html"]
    shutil.copytree(work, folder, ignore=shutil.ignore_patterns(*left_out))
    for file in folder.rglob("config.toml"):
        file.write_text(file.read_text().replace(str(work), "$HERE"))
    for file in list(folder.rglob("*.*")):
        if file.stat().st_size > LARGE:
            Path(f"{file}.xz").write_bytes(lzma.compress(file.read_bytes(), preset=7))
            file.unlink()


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        make_all()
        store(Path.cwd(), folder)
