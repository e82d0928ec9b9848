import json
import signal
import sys
import time
import tomllib

import pandas as pd
import pyarrow.parquet as pq
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from emcom.envs import GAMES, TeamGame
from emcom.lab import evaluate, resume, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training.loop import train_alone
from emcom.lab.runs.training.starting import start_run
from emcom.lab.storage.checkpoints import load_checkpoint

ONE_MESSAGE = [game_id for game_id, spec in GAMES.items() if not issubclass(spec.rules, TeamGame)]


def outcome(run):
    """All that a run produced, but for its timing."""
    summary = json.loads((run / "summary.json").read_text("utf-8")) | {"wall_time": None}
    state = load_checkpoint(run / "checkpoint.safetensors")["learner"]
    files = [(run / name).read_bytes() for name in ("episodes.parquet", "history.csv")]
    return summary, files, listed(state)


def listed(state):
    if isinstance(state, dict):
        return {key: listed(value) for key, value in state.items()}
    return state.tolist() if hasattr(state, "tolist") else state


def test_the_default_run_converges_and_writes_its_folder(trained):
    summary = json.loads((trained / "summary.json").read_text("utf-8"))
    assert summary["converged"] and summary["accuracy"] == {"seen": 1}
    assert summary["steps"] < 20_000 and summary["metrics"]["ami"] == pytest.approx(1)
    assert [summary[key] for key in ("format", "env", "learner", "seed")] == [
        1,
        "RefGame-v0",
        "ratio-pg",
        0,
    ]
    columns = ["concept", "meaning", "message", "guess", "answer", "reward", "split", "step"]
    assert list(pd.read_parquet(trained / "episodes.parquet")) == columns
    assert (
        json.loads(pq.read_schema(trained / "episodes.parquet").metadata[b"emcom"])["format"] == 1
    )
    assert tomllib.loads((trained / "config.toml").read_text("utf-8"))["speaker_entropy"] == 0.12
    tags = set(EventAccumulator(str(trained)).Reload().Tags()["scalars"])
    assert {"train/reward", "accuracy/seen", "train/speaker_entropy", "language/mis"} <= tags


def test_training_ends_by_showing_the_language(emcom, trained):
    shown = emcom("train", "--resume", trained).out
    first = pd.read_parquet(trained / "episodes.parquet").iloc[0]
    row = next(line.split() for line in shown.splitlines() if line.strip().startswith("(0, 0)"))
    assert row == ["(0,", "0)", *map(str, first["message"]), "(0,", "0)"]
    assert "Converged" in shown and "Topographic rho" in shown


def test_a_run_that_does_not_converge_says_so(emcom):
    result = emcom("train", "--env", "RefGame-v0", "--steps", 5, "--vocab-size", 2)
    assert result.code == 0 and "Did not converge" in result.out
    assert "warning: the channel has 4 messages for 9" in result.err


CASES = [(game_id, "") for game_id in ONE_MESSAGE]
CASES += [("RefGame-v0", "gumbel"), ("RefGame-v0", "sb3-ppo"), ("SetRefGame-v0", "ratio-pg")]
CASES += [
    ("ShapeWorldConcept-v0", "sb3-ppo"),
    ("BirdsRef-v0", "sb3-ppo"),
    ("BirdsRef-v0", "ratio-pg"),
]


@pytest.mark.parametrize("game_id, learner", CASES)
def test_a_resumed_run_ends_as_an_unbroken_one(game_id, learner, tiny, tmp_path):
    settings = tiny(game_id, learner=learner, noise=0.1, seed=3)
    summary = train(tmp_path / "whole", **settings)

    def stop(progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_alone(start_run(resolve(settings), RunFolder(tmp_path / "broken")), stop)
    resume(tmp_path / "broken")
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")
    again = evaluate(tmp_path / "whole", controls=False)
    assert (again["accuracy"], again["metrics"]) == (summary["accuracy"], summary["metrics"])


NO_SIGINT = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one Ctrl-C")


@pytest.mark.parametrize("kill", [True, pytest.param(False, marks=NO_SIGINT)])
def test_a_killed_process_resumes_exactly(kill, start, emcom, trained, tmp_path):
    process = start("train", "--env", "RefGame-v0", "--out", "run")
    while not (tmp_path / "run/checkpoint.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill() if kill else process.send_signal(signal.SIGINT)
    errors = process.communicate()[1]
    assert not (tmp_path / "run/summary.json").exists() and "Traceback" not in errors
    assert kill or "--resume run" in errors
    assert emcom("train", "--resume", "run").code == 0
    assert outcome(tmp_path / "run") == outcome(trained)


def test_a_config_repeats_its_run_and_another_seed_does_not(emcom, tiny, tmp_path):
    train(tmp_path / "first", **tiny("SetRefGame-v0", seed=5))
    for out, flags in {"again": [], "other": ["--seed", 6]}.items():
        assert emcom("train", "--config", "first/config.toml", "--out", out, "--json", *flags).json
    assert outcome(tmp_path / "again") == outcome(tmp_path / "first")
    assert outcome(tmp_path / "other")[1] != outcome(tmp_path / "first")[1]


def test_a_frozen_agent_teaches_a_new_partner(emcom, trained):
    flags = ["--env", "RefGame-v0", "--speaker", trained, "--seed", 1, "--out", "pupil", "--json"]
    assert emcom("train", *flags).json["converged"]
    assert emcom("evaluate", trained, "--listener", "pupil", "--json").json["accuracy"] == {
        "seen": 1
    }


def test_strangers_do_not_understand_each_other(emcom, trained, tmp_path):
    train(tmp_path / "other", env="RefGame-v0", learner="gumbel", seed=1)
    result = emcom("evaluate", trained, "--listener", "other", "--json").json
    assert result["accuracy"]["seen"] < 0.6 and result["muted"]["seen"] == pytest.approx(1 / 9)


def test_a_pair_plays_another_game_but_not_over_another_channel(emcom, tiny, trained, tmp_path):
    train(tmp_path / "setref", **tiny("ShapeWorldSetRef-v0"))
    result = emcom("evaluate", "setref", "--env", "ShapeWorldRef-v0", "--json").json
    assert set(result["accuracy"]) == {"seen", "unseen"} and result["env"] == "ShapeWorldRef-v0"
    assert {"conditional_entropy", "ami", "topsim_edit", "topsim_hausdorff"} <= set(
        result["metrics"]
    )
    assert emcom("evaluate", "setref", "--listener", trained).refused("channels differ")
    assert emcom("evaluate", "setref", "--env", "SetRefGame-v0").refused("objects differ")
