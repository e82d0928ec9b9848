"""Runs of games of several turns: their life, their sweeps, their reports and their studies."""

import shutil
import sys

import numpy as np
import pytest
import torch
from torch import nn

from emcom.agents import Hook, TeamLearner, TeamNetwork
from emcom.envs import Move, make_game, rollout
from emcom.envs.teams.turn_log import turn_log
from emcom.lab import compare, evaluate, load, reproduce, resume, sweep, train, write_report
from emcom.lab.runs.evaluation.influence import influence_by_pair
from emcom.lab.studies.task_and_talk import purity
from emcom.metrics import InputError

TINY = {"steps": 4, "eval_every": 2, "batch_size": 8, "hidden": 8, "patience": 0}
TINY |= {"eval_rounds": 6, "test_rounds": 8, "device": "cpu"}


@pytest.fixture(scope="module")
def guided(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "guide"
    train(
        folder,
        env="Guide-v0",
        size=2,
        vocab_size=8,
        steps=150,
        action_entropy=0.2,
        init_gain=4,
        device="cpu",
    )
    return folder


@pytest.fixture
def doors(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "examples")
    yield "any_env:make"
    sys.modules.pop("any_env", None)


class Stop(Hook):
    at = 0

    def after_step(self, run):
        if run.step == Stop.at:
            raise KeyboardInterrupt
        return {"agents": len(run.learner.agents)}


class Counting:
    calls = 0

    def __call__(self, trace):
        self.calls += 1
        return 0.01 * self.calls * sum(a.network.head.weight.sum() for a in trace.agents.values())


class Summing(TeamNetwork):
    def build(self):
        self.memory_size = self.settings.hidden
        self.layer = nn.Linear(self.view_size + self.heard_size, self.settings.hidden)

    def encode(self, view, heard):
        return self.layer(torch.cat([view, heard], dim=1)).tanh()

    def remember(self, features, memory):
        return features + memory, features + memory


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "TaskTalk-v0", "network": Summing, "losses": Counting},
        {"env": "SwitchRiddle-v0", "learner": "dial", "minibatches": 2},
        {"env": "MpeReference-v0", "snapshot_every": 2},
        {"env": "any_env:make"},
    ],
    ids=lambda settings: settings["env"],
)
def test_a_resumed_run_ends_as_an_unbroken_one(settings, doors, tmp_path, monkeypatch):
    whole = train(tmp_path / "whole", **TINY | settings, hooks=Stop)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stop, "at", 3)
        train(tmp_path / "broken", **TINY | settings, hooks=Stop)
    resumed = resume(tmp_path / "broken")
    assert resumed | {"wall_time": 0} == whole | {"wall_time": 0}
    histories = [load(tmp_path / name).history for name in ("whole", "broken")]
    assert histories[0].equals(histories[1]) and "hook/agents" in histories[0]
    assert evaluate(tmp_path / "whole")["return"] == whole["return"]
    assert write_report(tmp_path / "whole").read_text("utf-8").count('class="frame"') > 1


def test_a_team_that_talks_is_told_from_one_that_does_not(guided, emcom):
    summary, scores = load(guided).summary, evaluate(guided)["metrics"]
    returns = summary["return"]
    assert returns["mean"] > 0.9 and max(returns["shuffled"], returns["muted"]) < 0.75
    assert summary["accuracy"] == {"seen": returns["mean"]} and not summary["advice"]
    assert 0.5 < scores["causal_influence"] <= np.log(5)

    shown = emcom(
        "train", "--env", "Guide-v0", "--vocab-size", 1, "--steps", 2, "--out", "deaf"
    ).out
    assert all(words in shown for words in ("Messages shuffled", "Messages muted", "no sign that"))
    result = emcom("evaluate", "deaf", "--json").json
    assert result["return"]["mean"] == result["return"]["shuffled"]
    assert result["metrics"]["causal_influence"] == pytest.approx(0, abs=1e-6)
    assert "Causal influence" in emcom("evaluate", guided).out


def test_a_deaf_receiver_has_no_causal_influence_though_its_moves_go_with_the_messages(guided):
    run = load(guided)
    players = run.players()
    played = rollout(run.game, players)
    with torch.no_grad():
        for layer in (players["walker"].agent.network.scale, players["walker"].agent.network.shift):
            layer.weight.zero_()
    assert influence_by_pair(run.game, players, [played]) == {
        ("guide", "walker"): pytest.approx(0, abs=1e-6)
    }


def test_a_run_opens_in_python(guided):
    run = load(guided)
    assert rollout(run.game, run.players()).mean_return == run.summary["return"]["mean"]
    assert run.corpus(5, sample=True)["episode"].nunique() == 5
    assert {"episode", "turn", "sender", "message"} <= set(run.log)
    assert "Messages muted" in run._repr_html_() and run.plot().axes
    with pytest.raises(InputError, match="several turns"):
        run.say((0, 0))


def test_the_report_shows_dialogues_and_plays_an_episode(guided, visit, tmp_path):
    page = visit(write_report(guided, tmp_path / "page.html"))
    assert page.locator("#dialogues table").count() == 6
    assert "guide says" in page.locator(".frame:visible").inner_text()
    page.click("#play")
    page.wait_for_function("() => moment.value === moment.max")
    assert "over, with a return of 1" in page.locator(".frame:visible").inner_text()
    assert page.locator("#play").inner_text() == "Play"


@pytest.mark.usefixtures("cells_in_process")
def test_a_sweep_is_batched_and_compared(tmp_path):
    plan = TINY | {"env": "TaskTalk-v0", "optimizer": "sgd", "seeds": 4, "test_rounds": 400}
    table = sweep(plan | {"grid": {"answer_vocab": [2, 4]}}, tmp_path / "sweep")
    assert set(table["engine"]) == {"batched"} and table["error"].isna().all()
    del plan["seeds"]
    alone = train(tmp_path / "alone", **plan, seed=3)["return"]
    assert [table.iloc[-1][f"return_{k}"] for k in ("mean", "muted")] == [
        alone["mean"],
        alone["muted"],
    ]
    assert "return_shuffled" in set(compare(tmp_path / "sweep", by="answer_vocab").table["score"])
    assert "Return, muted" in write_report(tmp_path / "sweep").read_text("utf-8")


@pytest.mark.usefixtures("cells_in_process")
def test_a_sweep_takes_an_environment_without_accuracy(doors, tmp_path):
    table = sweep(TINY | {"env": doors, "seeds": 2}, tmp_path / "sweep")
    assert table["return_mean"].notna().all() and table["converged"].isna().all()
    assert "Converge" not in write_report(tmp_path / "sweep").read_text("utf-8")


def test_an_init_may_not_turn_trained_objects_into_unseen_ones(tmp_path):
    first = train(tmp_path / "first", env="TaskTalk-v0", **TINY | {"test_rounds": 400})
    later = TINY | {"env": "TaskTalk-v0", "init": tmp_path / "first", "test_rounds": 400}
    assert (
        train(tmp_path / "same", **later, learning_rate=1e-9, seed=1)["return"] == first["return"]
    )
    with pytest.raises(InputError, match="held out other episodes"):
        train(tmp_path / "other", **later, data_seed=1)


class Standing(TeamLearner):
    def build(self):
        pass

    def step(self, number):
        return {}

    def players(self, rng=None):
        return dict.fromkeys(self.game.seats, lambda seen, _: Move(0 * seen.acts, 0 * seen.acts))


def test_a_users_learner_plugs_in(tmp_path):
    assert train(tmp_path / "run", env="Guide-v0", learner=Standing, steps=1)["return"]["mean"] == 0
    assert evaluate(tmp_path / "run")["metrics"]["causal_influence"] is None


@pytest.mark.parametrize(
    "flags, words",
    [
        ("--env Guide-v0 --learner gumbel", "team-ppo or dial"),
        ("--env RefGame-v0 --learner dial", "one message"),
        ("--env Guide-v0 --speakers 2", "no populations"),
        ("--env Guide-v0 --listener scripted", "no fixed speaker"),
        ("--env Guide-v0 --preset paper", "only the preset fast"),
        ("--env Guide-v0 --network lstm", "gru, mlp"),
        ("--env Guide-v0 --losses lazy", "for one message"),
        ("--env Guide-v0 --supervised", "right answer"),
        ("--env Guide-v0 --message-entropy 1 2 3", "one for each of guide, walker"),
        ("--env Guide-v0 --batch-size 1000000", "GB of memory"),
        ("--env any_env:make --vocab-size 3", "has a channel already"),
        ("--env any_env:DOORS", "is no function"),
        ("--env any_env:mak", "nothing named"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(flags, words, emcom, doors, tmp_path):
    assert emcom("train", *flags.split(), "--out", "run").refused(words)
    assert not (tmp_path / "run").exists()


def test_a_setting_of_dial_selects_it_and_others_are_not_listed(emcom):
    listed = emcom("train", "--env", "Guide-v0", "--message-noise", 1, "--settings", "--json").json
    assert listed["learner"]["value"] == "dial" and not {"speakers", "listener"} & listed.keys()
    assert listed["signalling_weight"]["value"] == listed["listening_weight"]["value"] == 0


def test_check_takes_an_environment(emcom, doors):
    assert "team-ppo passed" in emcom("check", "--env", doors, "--batch-size", 4).out


def test_purity_is_1_for_answers_that_name_an_attribute_and_a_half_for_a_bit_of_two():
    def of(answer):
        team = {
            "questioner": lambda seen, _: Move(np.zeros((len(seen.view), 2)), seen.view % 3),
            "answerer": lambda seen, _: Move(message=answer(seen.view, seen.messages[:, 0, 0])),
        }
        return purity(turn_log(game := make_game("TaskTalk-v0"), "", [rollout(game, team)]))

    assert of(lambda things, asked: things[np.arange(len(asked)), asked]) == pytest.approx(1)
    assert of(lambda things, _: things[:, 0] % 2 + things[:, 1] % 2 * 2) == pytest.approx(0.5)


@pytest.mark.usefixtures("cells_in_process")
@pytest.mark.parametrize("study, claims", [("task-and-talk", 7), ("switch-riddle", 3)])
def test_a_study_judges_each_claim(study, claims, tmp_path):
    found = reproduce(study, tmp_path / "study", quick=True, seeds=2, batch_size=8)
    assert len(found.claims) == claims and not any("n/a" in each.ours for each in found.claims)
    assert found.claims[0].verdict != "holds"


def test_a_stored_team_plays_as_it_did(root, tmp_path):
    run = shutil.copytree(root / "tests/stored/teams-1", tmp_path / "run")
    summary, result = load(run).summary, evaluate(run)
    assert result["return"] == summary["return"] and result["return"]["mean"] > 0.6
    assert result["metrics"]["instantaneous_coordination"] == pytest.approx(
        summary["metrics"]["instantaneous_coordination"]
    )
    assert resume(run, steps=summary["steps"] + 1)["steps"] == summary["steps"] + 1


def test_prisoners_who_only_tell_on_the_last_day_have_not_converged(emcom):
    class Gambling(Standing):
        def players(self, rng=None):
            return dict.fromkeys(
                self.game.seats, lambda s, _: Move(s.acts & (s.turn == 5), 0 * s.acts)
            )

    summary = train("run", env="SwitchRiddle-v0", learner=Gambling, steps=1, eval_rounds=729)
    assert summary["accuracy"]["seen"] == pytest.approx(summary["return"]["oracle"])
    assert summary["converged"] is False
    shown = emcom("train", "--env", "SwitchRiddle-v0", "--steps", 1).out
    assert "gets a return of" in shown and "the target is 0.704" in shown
