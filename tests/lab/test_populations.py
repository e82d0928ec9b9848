"""Populations, resets and generations in runs and sweeps, and cross-play."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from emcom.agents.learners.gumbel import Gumbel
from emcom.agents.tensors.generators import Stream
from emcom.lab import crossplay, evaluate, load_population, resume, train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.folder.run_folder import RunFolder
from emcom.lab.runs.training.loop import Together, train_all, train_alone
from emcom.lab.runs.training.starting import reopen_run, start_run
from emcom.lab.runs.training.trainer import Trainer
from emcom.lab.storage.checkpoints import load_checkpoint
from emcom.lab.sweeps.grid import Cell
from emcom.lab.sweeps.records import finished_record
from emcom.metrics.errors import InputError

SMALL = {"env": "RefGame-v0", "learner": "gumbel", "hidden": 8, "batch_size": 16, "steps": 40}
SMALL |= {"eval_every": 16, "eval_rounds": 9, "test_rounds": 9}
SOCIETIES = {
    "population": {"speakers": 2, "listeners": 3, "speaker_speed": 0.7, "listener_speed": 0.7},
    "resets": {"listeners": 2, "audience": True, "reset_every": 14, "stagger_resets": True}
    | {"learner": "ratio-pg", "turn_length": 0, "reset_optimizers": "all"},
    "generations": {"generations": 3, "imitation_steps": 6, "imitation_messages": "sampled"}
    | {"learner": "reinforce", "imitation_rounds": 20},
}


class Killed(BaseException):
    pass


def all_weights(run):
    found = load_population(run)
    networks = [each.speaker.speaker for each in found.speakers]
    networks += [each.listener.listener for each in found.listeners]
    return torch.cat([w.detach().flatten() for each in networks for w in each.parameters()])


@pytest.fixture(scope="module")
def population(tmp_path_factory):
    run = tmp_path_factory.mktemp("population") / "run"
    return run, train(
        run,
        env="RefGame-v0",
        learner="gumbel",
        speakers=3,
        listeners=2,
        steps=1_200,
        eval_every=500,
        test_rounds=9,
    )


@pytest.fixture(scope="module")
def strangers(tmp_path_factory):
    runs = [tmp_path_factory.mktemp("strangers") / "run" for _ in range(2)]
    for seed, run in enumerate(runs, start=1):
        train(run, env="RefGame-v0", learner="gumbel", seed=seed, steps=200, test_rounds=9)
    return runs


def test_a_population_shares_a_language_that_other_runs_lack(population, strangers):
    run, summary = population
    found = summary["population"]
    assert summary["converged"] and np.shape(found["accuracy"]) == (3, 2)
    assert np.min(found["accuracy"]) >= 0.95
    assert found["synchronisation"] > found["synchronisation_chance"] + 0.3
    assert [speaker["accuracy"] for speaker in found["speakers"]] == [1, 1, 1]

    result = crossplay(run, *strangers)
    table = np.array(result["accuracy"])
    assert table.shape == (5, 4) and table[:3, :2].tolist() == found["accuracy"]
    apart = np.ones(table.shape, dtype=bool)
    apart[tuple(np.transpose(result["partners"]))] = False
    assert apart.sum() == 12 and table[apart].mean() < 0.3
    alone = evaluate(strangers[0], listener=strangers[1], scores=False, controls=False)
    assert table[3, 3] == alone["accuracy"]["seen"]


def test_the_command_gives_a_table_json_and_a_heat_map(emcom, population, strangers, tmp_path):
    run, summary = population
    assert emcom("crossplay", run, "--json").json["accuracy"] == summary["population"]["accuracy"]
    shown = emcom("crossplay", run, strangers[0], "--plot", "maps/pairs.svg")
    assert "100.0*" in shown.out and "for the others" in shown.out
    assert "<svg" in (tmp_path / "maps" / "pairs.svg").read_text()
    assert emcom("crossplay", run, run).refused("named twice")
    assert emcom("crossplay", run, "--noise", "0.1").refused("cannot change noise")
    assert emcom("crossplay", run, "--plot", "pairs.txt").refused(".png")
    assert emcom("crossplay", run, "nowhere").refused("not a run folder")


def test_a_sweep_s_table_has_the_means_over_a_population(population):
    run, summary = population
    record = finished_record(Cell({"seed": 0}), RunFolder(run).config(), summary, {}, {})["results"]
    speakers = summary["population"]["speakers"]
    assert record["population_mis"] == pytest.approx(np.mean([each["mis"] for each in speakers]))
    assert record["synchronisation"] == summary["population"]["synchronisation"]


def test_the_result_is_the_state_at_the_end_however_good_an_earlier_one_was(emcom, tmp_path):
    flags = ["--learner", "gumbel", "--steps", 202, "--reset-every", 200, "--test-rounds", 9]
    stopping = ["--patience", 1, "--target-accuracy", 0.5]
    shown = emcom("train", "--env", "RefGame-v0", *flags, *stopping, "--out", "run")
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    history = pd.read_csv(tmp_path / "run" / "history.csv")
    assert history["accuracy/seen"][1] > 0.5 > summary["accuracy"]["seen"]
    assert (summary["steps"], summary["best_step"], summary["resets"]) == (202, 202, [200])
    assert "patience has no effect" in shown.err and "2 steps after the last reset" in shown.out
    assert evaluate(tmp_path / "run", scores=False)["accuracy"] == summary["accuracy"]


@pytest.mark.parametrize("name", SOCIETIES)
def test_a_killed_run_ends_as_an_unbroken_one(name, tmp_path):
    settings = SMALL | SOCIETIES[name]
    whole = train(tmp_path / "whole", **settings)

    def kill(progress):
        if progress.step == 19:  # The last checkpoint is that of step 16, while a pupil imitates.
            raise Killed

    with pytest.raises(Killed):
        train_alone(start_run(resolve(settings), RunFolder(tmp_path / "broken")), kill)
    resumed = resume(tmp_path / "broken")
    assert resumed | {"wall_time": 0} == whole | {"wall_time": 0}
    assert torch.equal(all_weights(tmp_path / "whole"), all_weights(tmp_path / "broken"))
    if name == "generations":
        assert [generation["step"] for generation in whole["generations"]] == [13, 26, 40]
        assert whole["generations"][-1]["accuracy"] == whole["validation_accuracy"]
        with pytest.raises(InputError, match="would move them all"):
            resume(tmp_path / "whole", steps=60)


@pytest.mark.parametrize("name", SOCIETIES)
def test_the_batched_engine_follows_the_same_schedule(name, tmp_path, monkeypatch):
    """Dealt one step at a time, a seed draws what it draws alone, also across a kill."""
    monkeypatch.setattr("emcom.agents.engines.batched.dealing.steps_ahead", lambda *_: 1)
    settings = SMALL | SOCIETIES[name] | {"optimizer": "sgd", "learning_rate": 0.1}
    alone = train(tmp_path / "alone", **settings, seed=1)

    def begun(trainer):
        trainer.begin()
        trainer.stream = Stream(trainer.learner.device)
        return trainer

    folders = [RunFolder(tmp_path / str(seed)) for seed in range(2)]
    configs = [resolve(settings | {"seed": seed}) for seed in range(2)]
    trainers = [begun(start_run(*pair, "batched")) for pair in zip(configs, folders, strict=True)]

    def kill_at_16(step, *arguments):
        Trainer.catch_up(trainers[1], step, *arguments)
        if step == 16:
            trainers[1].save()  # The other seed has no checkpoint, and must catch up.
            raise Killed

    trainers[1].catch_up = kill_at_16
    with pytest.raises(Killed):
        list(train_all(trainers, Together))
    assert load_checkpoint(folders[1].checkpoint_file)["progress"]["step"] == 16
    again = [begun(reopen_run(folder, engine="batched")) for folder in folders]
    ended = list(train_all(again, Together))
    assert [trainer.error for trainer in ended] == [None, None]
    assert torch.allclose(all_weights(tmp_path / "1"), all_weights(tmp_path / "alone"), atol=1e-4)
    assert folders[1].summary().keys() == alone.keys()
    assert len(folders[1].summary().get("generations", ())) == len(alone.get("generations", ()))


def test_a_learner_whose_newcomers_would_differ_is_refused(tmp_path):
    class Narrow(Gumbel):
        def build(self):
            super().build()
            self.speaker.layers.append(torch.nn.Identity())

    with pytest.raises(InputError, match="builds another speaker"):
        train(tmp_path / "run", **SMALL | {"learner": Narrow, "reset_every": 5})
    assert not (tmp_path / "run").exists()


def test_the_curves_follow_the_mean_of_the_pairs_and_the_worst(tmp_path):
    # The validation and the test both play each of the nine objects once.
    summary = train(tmp_path, **SMALL | {"speakers": 3, "listeners": 3, "steps": 60})
    last, shares = pd.read_csv(tmp_path / "history.csv").iloc[-1], summary["population"]["accuracy"]
    assert np.ptp(shares) > 0
    assert last["population/mean_accuracy"] == pytest.approx(np.mean(shares))
    assert last["population/least_accuracy"] == pytest.approx(np.min(shares))


def test_a_learners_own_step_finds_the_agents_who_play_in_its_seats(tmp_path):
    class Clamping(Gumbel):
        def step(self, number):
            figures = super().step(number)
            for weight in self.speaker.parameters():
                weight.data.clamp_(-0.01, 0.01)
            return figures

    frozen = SMALL | {"learner": Clamping, "speakers": 3, "listeners": 2, "listener_speed": 0}
    train(tmp_path / "run", **frozen)
    train(tmp_path / "short", **frozen | {"steps": 1})
    agents, untrained = (load_population(tmp_path / name) for name in ("run", "short"))
    for each in agents.speakers:
        assert max(weight.abs().max() for weight in each.speaker.speaker.parameters()) <= 0.01
    for pair in zip(agents.listeners, untrained.listeners, strict=True):
        torch.testing.assert_close(*(each.listener.listener.state_dict() for each in pair))
