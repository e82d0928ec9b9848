"""The Lewis game with 1,024 candidates, on made-up embeddings of 128 numbers.

It times a step against a plain loop that encodes each round's own candidates, and whole runs on
tables of two sizes. With --accuracy it trains five seeds instead, on such a table or on yours.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from timing import compare, rate
from torch import nn
from torch.nn import functional

from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

CANDIDATES, WIDTH, SYMBOLS, LENGTH = 1_024, 128, 20, 10
GAME = {"env": "TableRef-v1", "distractors": CANDIDATES - 1}
SPEED_UP, GROWTH = 30, 10
ROUNDS_AT_ONCE = 32  # All of a batch's candidates at once would take gigabytes.


def made_up(folder: str, rows: int) -> Path:
    file = Path(folder, f"{rows}.npy")
    np.save(file, np.random.default_rng(0).standard_normal((rows, WIDTH), dtype=np.float32))
    return file


def plain_step(table: torch.Tensor, settings):
    """The same layers and batch as emcom's, and candidates drawn for each round."""

    def mlp(inputs: int, outputs: int) -> nn.Module:
        hidden = settings.hidden
        layers = nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.ReLU()
        return nn.Sequential(*layers, nn.Linear(hidden, outputs))

    size = settings.encoder_size
    speak = nn.Sequential(mlp(WIDTH, size), mlp(size, LENGTH * SYMBOLS))
    listen, encode = mlp(LENGTH * SYMBOLS, size), mlp(WIDTH, size)
    optimizer = torch.optim.AdamW(nn.ModuleList([speak, listen, encode]).parameters())

    def step() -> None:
        optimizer.zero_grad()
        for _ in range(settings.batch_size // ROUNDS_AT_ONCE):
            rows = table[torch.randint(len(table), (ROUNDS_AT_ONCE, CANDIDATES))]
            logits = speak(rows[:, 0]).view(-1, LENGTH, SYMBOLS)
            query = listen(functional.gumbel_softmax(logits, hard=True).flatten(1))
            scores = torch.bmm(encode(rows), query[:, :, None])[:, :, 0]
            functional.cross_entropy(scores, torch.zeros(len(scores), dtype=torch.int64)).backward()
        optimizer.step()

    return step


def whole_run(data: Path, *flags: object) -> tuple[dict, float, float]:
    """The summary, the CPU seconds and the peak gigabytes of `emcom train`."""
    with tempfile.TemporaryDirectory() as folder:
        words = ["--env", GAME["env"], "--distractors", GAME["distractors"], "--data", data, *flags]
        command = [sys.executable, "-m", "emcom.lab", "train", *map(str, words), "--out", folder]
        one_core = os.environ | {"OMP_NUM_THREADS": "1"}
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=one_core)
        _, status, used = os.wait4(process.pid, 0)
        assert not status, "the run failed"
        summary = json.loads(Path(folder, "summary.json").read_text("utf-8"))
    return summary, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9


def speed(folder: str) -> bool:
    small, large = made_up(folder, 30_000), made_up(folder, 300_000)
    (_, *few), (_, *many) = (whole_run(table, "--steps", 500) for table in (small, large))
    for title, one, other in zip(("Seconds", "GB"), few, many, strict=True):
        print(
            f"{title}: {one:.2f} for 30,000 rows, {other:.2f} for 300,000 (at most {GROWTH} times)"
        )
    config = resolve(GAME | {"data": small})
    learner, plain = (
        build_learner(config),
        plain_step(torch.from_numpy(np.load(small)), config.learner),
    )
    ours, theirs = (
        rate(step, config.learner.batch_size, 5) for step in (lambda: learner.step(0), plain)
    )
    is_quick = compare("Rounds a second, against a plain loop", ours, theirs, SPEED_UP)
    return is_quick and all(other <= GROWTH * one for one, other in zip(few, many, strict=True))


def accuracy(data: Path, flags: list[str]) -> bool:
    unseen = []
    for seed in range(5):
        summary, seconds, peak = whole_run(data, "--seed", seed, *flags)
        seen = summary["accuracy"]["seen"]
        unseen.append(summary["accuracy"]["unseen"])
        print(f"Seed {seed}: {seen:.2%} / {unseen[-1]:.2%}, {seconds:.0f} s, {peak:.2f} GB")
    return min(unseen) >= 0.95


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", action="store_true")
    parser.add_argument("--data", type=Path, help="any further flags go to `emcom train`")
    args, flags = parser.parse_known_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        holds = (
            accuracy(args.data or made_up(scratch, 30_000), flags)
            if args.accuracy
            else speed(scratch)
        )
    sys.exit(0 if holds else 1)
