"""A user's hooks, scores, networks and games in the training loop and in evaluation."""

import random

import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces

from emcom.agents.plugins.hooks import Hook
from emcom.envs import GAMES, Game, Rounds, register_game
from emcom.lab import evaluate, load_pair, resume, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training.loop import train_alone
from emcom.lab.runs.training.starting import start_run
from emcom.metrics.errors import InputError

SHORT = {"env": "RefGame-v0", "steps": 6, "eval_every": 2, "eval_rounds": 18, "test_rounds": 18}


class Counting(Hook):
    def start(self, run):
        self.calls, self.layer = 0, torch.nn.Linear(2, 2)  # This draws random numbers.

    def after_step(self, run):
        self.calls += 1
        return {"calls": self.calls, "luck": random.random() + float(torch.rand(()))}

    def after_validation(self, run):
        return {"twice": 2 * run.figures["accuracy/seen"]}

    def end(self, run):
        (run.folder / "end.txt").write_text(str(run.step))


def rounds_counted(meanings, messages):
    return len(messages)


def stop_at_three(progress):
    if progress.step == 3:
        raise KeyboardInterrupt


def test_hooks_are_logged_and_resume_exactly(tmp_path):
    train(tmp_path / "whole", **SHORT, hooks=Counting)
    config = resolve(SHORT | {"hooks": Counting})
    with pytest.raises(KeyboardInterrupt):
        train_alone(start_run(config, RunFolder(tmp_path / "broken")), stop_at_three)
    resume(tmp_path / "broken")
    whole, broken = (pd.read_csv(tmp_path / name / "history.csv") for name in ("whole", "broken"))
    pd.testing.assert_frame_equal(whole, broken)
    assert list(whole["hook/calls"]) == [1.5, 3.5, 5.5]
    assert list(whole["hook/twice"]) == pytest.approx(list(2 * whole["accuracy/seen"]))
    assert (tmp_path / "broken/end.txt").read_text() == "6"


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"hooks": dict}, "Hook"),
        ({"engine": "compiled"}, "sweeps"),
        ({"scores": "emcom.metrics:ami"}, "taken"),
    ],
)
def test_a_bad_part_is_refused_before_anything_is_written(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(tmp_path / "run", **SHORT, **settings)
    assert not list(tmp_path.iterdir())


def test_a_users_score_is_in_the_curve_the_summary_and_evaluate(emcom, tmp_path):
    assert train("run", **SHORT, scores=rounds_counted)["metrics"]["rounds_counted"] == 18
    assert list(pd.read_csv("run/history.csv")["language/rounds_counted"]) == [18] * 3
    assert evaluate("run", rounds=27)["metrics"]["rounds_counted"] == 27
    for command in (["train", "--resume", "run"], ["evaluate", "run"]):
        rows = [line.split() for line in emcom(*command).out.splitlines()]
        assert ["rounds_counted", "18.000"] in [row[:2] for row in rows]
        scores = [row for row in rows if row[:1] in (["Topographic"], ["MIS"])]
        assert scores[0][2] == "(distinct)" and len(scores[1]) >= 3  # MIS, its value, its chance


def test_a_score_can_be_added_when_evaluating(emcom, trained):
    flags = ["--scores", f"{__name__}:rounds_counted", "--rounds", 9, "--json"]
    assert emcom("evaluate", trained, *flags).json["metrics"]["rounds_counted"] == 9
    assert emcom("evaluate", trained, "--scores", f"{__name__}:absent").refused("absent")


def test_a_notebooks_parts_are_passed_again_or_done_without(monkeypatch, tmp_path):
    from emcom.agents.learners.gumbel import Gumbel

    class Mine(Gumbel):
        pass

    def loss(trace):
        return trace.speaker_logits.mean()

    parts = {"learner": Mine, "losses": loss, "hooks": lambda run: None}
    summary = train(tmp_path, **SHORT, **parts, scores=lambda meanings, messages: 1.0)
    monkeypatch.setattr("emcom.envs.parts._passed", {})  # As in a new process.
    with pytest.raises(InputError, match="learner=Mine"):
        evaluate(tmp_path)
    with pytest.warns(UserWarning, match="score lambda is left out"):
        assert evaluate(tmp_path, learner=Mine)["accuracy"] == summary["accuracy"]
    assert load_pair(tmp_path, learner=Mine)
    with pytest.raises(InputError, match="hooks="):
        resume(tmp_path, steps=8, learner=Mine, losses=loss)
    assert not (tmp_path / "further").exists()
    with pytest.raises(InputError, match="losses cannot change"):
        resume(tmp_path, steps=8, **parts | {"losses": rounds_counted})
    assert resume(tmp_path, steps=8, **parts, scores=rounds_counted)["steps"] == 8


def test_unused_settings_are_named_and_kept_in_the_summary(emcom):
    result = emcom("train", "--env", "RefGame-v0", "--steps", 1, "--dropout", 0.5, "--json")
    assert "dropout has no effect" in result.err and list(result.json["unused"]) == ["dropout"]
    again = emcom("train", "--config", f"{result.json['run']}/config.toml", "--embedding", 3)
    assert again.err.count("has no effect") == 2 and "embedding has no effect" in again.err


class Shades(Game):
    """The speaker sees one of four shades of gray, as a vector or as an image."""

    shape: tuple[int, ...] = (5,)
    steps: int = 1
    """Takes the name of one of the learner's settings."""

    @property
    def concept_names(self):
        return ["black", "dark", "light", "white"]

    def view_spaces(self, role):
        return {"shade": spaces.Box(0, 255, self.shape, np.uint8)} if role == "speaker" else {}

    def guess_space(self):
        return spaces.Discrete(4)

    def deal(self, rng, count, split="train"):
        concepts = rng.integers(4, size=count)
        shades = np.multiply.outer(80 * concepts, np.ones(self.shape)).astype(np.uint8)
        return Rounds(concepts, concepts, {"shade": shades})


@pytest.mark.parametrize("shape", [(5,), (3, 20, 28)])
@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_a_game_from_outside_trains_evaluates_and_prints(shape, emcom, request):
    register_game("Shades-v0", Shades)
    request.addfinalizer(lambda: GAMES.pop("Shades-v0"))
    flags = ["--shape", *shape, "--learner-steps", 2, "--eval-rounds", 20, "--test-rounds", 20]
    shown = emcom("train", "--env", "Shades-v0", *flags, "--out", "run")
    assert shown.code == 0 and "white" in shown.out, shown.err
    assert emcom("train", "--resume", "run", "--learner-steps", 4, "--json").json["steps"] == 4
    probes = ["--positive-listening", "--teaching-steps", 2, "--noise", 0.1]
    shown = emcom("evaluate", "run", *probes).out
    assert all(part in shown for part in ("Ease of teaching", "Positive listening", "seen"))


def test_figures_that_are_measured_differently_say_so(emcom):
    trained = emcom("train", "--env", "RefGame-v0", "--steps", 1, "--noise", 0.2, "--out", "run")
    assert "Validation has no noise" in " ".join(trained.out.split())
    assert "Channel muted: each concept alike" in emcom("evaluate", "run").out


def test_a_long_value_does_not_bury_the_reason():
    with pytest.raises(InputError, match=r"^hidden cannot be this ndarray: it should be"):
        resolve(SHORT | {"hidden": np.zeros((30, 30))})


def test_a_missing_network_is_passed_again_as_asked_also_for_a_partner(monkeypatch, tmp_path):
    from emcom.agents.networks.mlp import MLPListener

    class Ear(MLPListener):
        pass

    train(run := tmp_path / "run", **SHORT, listener_network=Ear)
    train(pupil := tmp_path / "pupil", **SHORT, listener=str(run))
    train(plain := tmp_path / "plain", **SHORT)
    monkeypatch.setattr("emcom.envs.parts._passed", {})
    with pytest.raises(InputError, match=r"as listener_network=Ear, .* --listener-network"):
        evaluate(run)
    for use in (
        lambda **ear: evaluate(run, scores=False, **ear),
        lambda **ear: evaluate(pupil, scores=False, **ear),
        lambda **ear: evaluate(plain, listener=run, scores=False, **ear),
        lambda **ear: resume(pupil, steps=8, **ear),
    ):
        monkeypatch.setattr("emcom.envs.parts._passed", {})
        assert use(listener_network=Ear)["accuracy"]
