"""Held-out accuracy, the constant guess, and what a run says about itself."""

import json

import numpy as np
import pandas as pd
import pytest

from emcom.agents import Learner
from emcom.envs import ScriptedPair
from emcom.lab import evaluate, train

ORACLE = f"{__name__}:Oracle"


class Oracle(Learner):
    """Plays a script: `right` says which rounds it gets right after `self.done[0]` steps."""

    def build(self):
        self.done, self.script = np.zeros(1), ScriptedPair(self.game)

    def step(self, number):
        self.done += 1
        return {}

    def speak(self, rounds, sample=False):
        return self.script.speak(rounds)

    def guess(self, rounds, messages):
        right = self.right(rounds, int(self.done[0]))
        if rounds.answer.ndim == 1:
            return np.where(right, rounds.answer, (rounds.answer + 1) % self.game.guess_space().n)
        return np.where(right[:, None], rounds.answer, 1 - rounds.answer)

    def right(self, rounds, done):
        """Seen rounds get better and better, while all others are right only at first."""
        seen = rounds.group_names == "seen"
        return np.where(seen, (done == 3) | (rounds.concept % 2 == 0), done == 1)


class Naysayer(Oracle):
    def guess(self, rounds, messages):
        return np.zeros_like(rounds.answer)


QUICK = {"learner": ORACLE, "steps": 3, "eval_every": 1, "eval_rounds": 200, "test_rounds": 200}
LARGE = {"env": "RefGame-v0", "attributes": (40, 40), "vocab_size": 40, "holdout": 0.25}


@pytest.mark.parametrize("game", [LARGE, {"env": "ConceptGame-v0"}], ids=["objects", "concepts"])
def test_held_out_accuracy_is_in_the_curve_and_selects_nothing(game, tmp_path):
    summary = train(tmp_path, **game, **QUICK)
    assert list(pd.read_csv(tmp_path / "history.csv")["accuracy/unseen"]) == [1, 0, 0]
    assert summary["best_step"] == 3 and summary["accuracy"] == {"seen": 1, "unseen": 0}


def test_validation_classes_that_the_test_lacks_do_select(game_settings, tmp_path):
    summary = train(tmp_path, env="BirdsRef-v0", **game_settings("BirdsRef-v0"), **QUICK)
    assert summary["validation"]["selects_on"] == ["seen", "unseen"]


def test_the_test_plays_each_held_out_object_once(emcom, tmp_path):
    summary = train(tmp_path / "run", **LARGE, **QUICK)
    log = pd.read_parquet(tmp_path / "run/episodes.parquet")
    unseen, seen = (log["concept"][log["split"] == name] for name in ("unseen", "seen"))
    assert len(unseen) == unseen.nunique() == 400
    assert evaluate(tmp_path / "run", scores=False)["coverage"] == summary["coverage"]
    shown = emcom("train", "--resume", "run").out
    assert f"a sample of {seen.nunique()} of 1,200 seen objects; all 400 unseen objects" in shown


def test_too_many_held_out_objects_are_sampled(emcom, monkeypatch, tmp_path):
    monkeypatch.setattr("emcom.lab.runs.tasks.playing.MAX_HELD_OUT_ROUNDS", 300)
    train(tmp_path / "run", **LARGE, **QUICK)
    assert "a sample of 300 of 400 unseen objects" in emcom("evaluate", "run").out


def test_always_saying_no_is_not_convergence(emcom, tmp_path):
    flags = ["--env", "SetRefGame-v0", "--targets", 1, "--distractors", 30, "--out", "run"]
    flags += ["--learner", f"{__name__}:Naysayer", "--steps", 2, "--target-accuracy", 0.85]
    shown = emcom("train", *flags, "--eval-rounds", 50, "--test-rounds", 50).out
    summary = json.loads((tmp_path / "run/summary.json").read_text("utf-8"))
    assert not summary["converged"]
    assert summary["constant_guess"]["seen"] == pytest.approx(30 / 31)
    assert summary["validation"]["target"] == pytest.approx(61 / 62)
    assert "Test accuracy: seen 96.8%" in shown and "Best constant guess: seen 96.8%" in shown


def test_the_constant_guess_follows_the_frequencies(tmp_path):
    game = {"env": "RefGame-v0", "attributes": (3,), "frequencies": (1, 8, 1)}
    assert train(tmp_path, **game, **QUICK)["constant_guess"] == {"seen": 0.8}


def test_a_run_says_what_it_chose(emcom):
    said = emcom("train", "--env", "RefGame-v0", "--steps", 2, "--hidden", 7, "--json").err
    assert all(part in said for part in ("ratio-pg", "hidden 7", "parameters", "2 steps of 128"))


class Shortening(Oracle):
    """Always right, with messages of 4, 3, 2 and 1 symbols, and then of 3 again."""

    def speak(self, rounds, sample=False):
        length = {1: 4, 2: 3, 3: 2, 4: 1}.get(int(self.done[0]), 3)
        return np.tile(np.arange(4) < length, (len(rounds), 1)).astype(int)

    def right(self, rounds, done):
        return np.ones(len(rounds), dtype=bool)


def test_with_a_cost_of_length_the_payoff_selects_and_stops(tmp_path):
    game = {"env": "RefGame-v0", "variable_length": True, "message_length": 4, "length_cost": 0.1}
    summary = train(tmp_path, **game, **QUICK | {"learner": f"{__name__}:Shortening", "steps": 20})
    assert (summary["best_step"], summary["steps"]) == (4, 7)
    lengths = pd.read_csv(tmp_path / "history.csv")["language/mean_length"]
    assert list(lengths) == [4, 3, 2, 1, 3, 3, 3]


class Collapsed(Oracle):
    def speak(self, rounds, sample=False):
        return np.zeros_like(super().speak(rounds))

    def right(self, rounds, done):
        return rounds.concept == 0


class Rising(Oracle):
    def right(self, rounds, done):
        return rounds.concept < done


class Falling(Oracle):
    def right(self, rounds, done):
        return rounds.concept < (8 if done < 4 else 5)


class Deaf(Collapsed):
    speak = Oracle.speak


class Homonyms(Oracle):
    def speak(self, rounds, sample=False):
        return self.script.lexicon[rounds.concept.clip(max=7)]

    def right(self, rounds, done):
        return rounds.concept < 8


@pytest.mark.parametrize(
    "learner, changes, symptom",
    [
        ("Collapsed", {}, "collapsed: it uses 1 message for 9"),
        ("Rising", {}, "still rising at the end: go on with `emcom train --resume RUN --steps 16`"),
        ("Falling", {}, "reached 88.9% and fell to 55.6%"),
        ("Deaf", {}, "hardly better than a constant"),
        ("Homonyms", {}, "8 messages for 9 concepts"),
        ("Rising", {"vocab_size": 2}, "4 messages for 9 concepts"),
    ],
)
@pytest.mark.filterwarnings("ignore:the channel has")
def test_advice_fits_the_symptom(learner, changes, symptom, tmp_path):
    settings = QUICK | {"learner": f"{__name__}:{learner}", "steps": 8} | changes
    advice = " ".join(train(tmp_path, env="RefGame-v0", **settings)["advice"])
    assert symptom in advice
    assert ("--steps" in advice) == ("rising" in symptom)
    assert "learning-rate" not in advice  # This learner has none.


class Creeping(Oracle):
    def right(self, rounds, done):
        return rounds.concept < 6 * done


def test_a_slow_start_on_a_large_game_counts_as_rising(tmp_path):
    settings = QUICK | {"learner": f"{__name__}:Creeping", "steps": 4, "eval_rounds": 1_200}
    summary = train(tmp_path, **LARGE, **settings)
    assert summary["validation_accuracy"]["seen"] < 0.02 and "rising" in summary["advice"][0]
