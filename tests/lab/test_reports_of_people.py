"""The reports of a chain and of a dialogue, and the scores of a run's whole language."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emcom.lab import evaluate, train
from emcom.lab.report.courses import chain_chart, dialogue_chart
from emcom.metrics import read_episodes, score_episodes, topsim_z

GRID = list(product("pqr", "xyz"))
HOLISTIC = ["wuta", "lop", "kesimi", "nar", "bogu", "fe", "ziltra", "holu", "pax"]
REGULAR = [f"{a}o{b}i" for a, b in GRID]


def chains(count):
    rows = [
        (f"c{chain}", generation, *meaning, word)
        for chain in range(count)
        for generation, words in {1: REGULAR, 0: np.roll(HOLISTIC, chain), 2: REGULAR}.items()
        for meaning, word in zip(GRID, words, strict=True)
    ]
    return pd.DataFrame(rows, columns=["chain", "generation", "shape", "hue", "message"])


def lines_of(chart):
    return {panel.title: panel.series for panel in chart.panels}


def test_a_chain_shows_structure_and_error_by_generation(emcom):
    flags = {"meaning": "shape,hue", "generation": "generation"}
    lines = lines_of(chain_chart(read_episodes(chains(2), **flags), {}))
    starts = [topsim_z(GRID, np.roll(HOLISTIC, chain)) for chain in range(8)]
    for line, start in zip(lines["Mantel's z"][:2], starts, strict=False):
        assert line.x == [0, 1, 2]
        assert line.y == pytest.approx([start, *[topsim_z(GRID, REGULAR)] * 2])
    error = lines["Transmission error"][0]
    assert error.x == [1, 2] and error.y[0] > 0.7 and error.y[1] == 0
    mean = lines_of(chain_chart(read_episodes(chains(8), **flags), {}))["Mantel's z"][0]
    assert mean.low[0] < mean.y[0] == pytest.approx(np.mean(starts))

    chains(2).to_csv("chain.csv", index=False)
    words = "report chain.csv --meaning shape,hue --generation generation --figures figures"
    assert emcom(*words.split()).code == 0
    page = Path("chain.report.html").read_text("utf-8")
    assert "Structure and error by generation" in page and "chain=c1, generation=2" in page
    assert Path("figures/chains.pdf").exists()


def test_a_dialogue_shows_length_and_accuracy_by_repetition(emcom):
    rows = [
        *[(1, 1, "a tall lamp", "P", 0), (1, 1, "quite bent", "P", 0), (1, 2, "fat pot", "Q", 1)],
        *[(1, 3, "lamp", "P", 1), (2, 1, "the pot", "Q", 1), (2, 2, "pot", "Q", None)],
    ]
    table = pd.DataFrame(rows, columns=["game", "round", "message", "concept", "won"])
    log = read_episodes(table, episode="game,round", words=True, correct="won")
    lines = lines_of(dialogue_chart(log))
    assert lines["Mean length"][0].y == [3, 1]
    assert lines["Accuracy"][0].y == pytest.approx([2 / 3, 1])

    table.to_csv("talk.csv", index=False, header=False)
    flags = "--no-header --episode 1,2 --message 3 --concept 4 --correct 5 --words"
    assert emcom("report", "talk.csv", *flags.split()).code == 0
    page = Path("talk.report.html").read_text("utf-8")
    assert "Length and accuracy by repetition" in page and "--no-header" in page


def test_a_run_scores_its_whole_language_where_the_test_is_a_sample(emcom):
    game = {"attributes": [20, 20], "vocab_size": 20, "message_length": 2, "holdout": 0.02}
    short = {"learner": "reinforce", "steps": 2, "eval_rounds": 50, "test_rounds": 100}
    summary = train("run", env="RefGame-v0", speaker="scripted", **game | short)
    for scores in (summary["metrics"], evaluate("run")["metrics"]):
        assert [scores[key] for key in ("posdis", "speaker_mis")] == pytest.approx([1, 1])
        assert scores["splits"]["unseen"]["posdis"] is None
    assert json.loads(Path("run/summary.json").read_text("utf-8"))["metrics"]["whole_language"]
    assert score_episodes(read_episodes("run"))["posdis"] is None
    assert emcom("report", "run", "--permutations", 2).code == 0
    assert "over the whole language, of 400 objects" in Path("run/report.html").read_text("utf-8")
