"""Runs with real-valued messages or answers, a second table, and `policy`."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.metrics import r2_score

from emcom.envs import Channel, ContinuousChannel
from emcom.lab import crossplay, evaluate, load, resume, sweep, train, write_report
from emcom.metrics import score_episodes
from emcom.metrics.errors import InputError

ROWS = np.random.default_rng(0).normal(size=(100, 3))
SMALL = {"steps": 30, "batch_size": 32, "hidden": 16, "eval_rounds": 60, "test_rounds": 60}
LEWIS = SMALL | {"env": "TableRef-v1", "data": ROWS, "vocab_size": 3, "message_length": 2}


def test_real_valued_messages_are_logged_scored_said_heard_and_mapped(tmp_path):
    settings = SMALL | {"env": "RefGame-v0", "medium": "continuous", "message_length": 3}
    summary = train(tmp_path / "run", **settings | {"steps": 300, "noise": 0.1, "test_rounds": 9})
    run = load(tmp_path / "run")
    assert summary["learner"] == "gumbel" and run.hear(run.say((1, 2))) == (1, 2)
    said, meanings = np.stack(run.log["message"]), np.stack(run.log["meaning"])
    assert run.say(meanings[0]) == pytest.approx(said[0], abs=1e-5)
    assert (said**2).mean(axis=1).max() <= 1 + 1e-6
    assert 0.05 < (np.stack(run.log["received"]) - said).std() < 0.2
    rho = stats.spearmanr(pdist(meanings, "hamming"), pdist(said)).statistic
    assert summary["metrics"]["topsim_distinct"] == pytest.approx(rho, abs=1e-3)
    assert summary["metrics"]["posdis"] is None
    assert 'id="message-map"' in write_report(run).read_text("utf-8")
    with pytest.raises(InputError, match="3 real numbers"):
        run.hear([0.5])
    with pytest.raises(InputError, match="same medium"):
        evaluate(run, medium="symbols")


def test_real_numbers_are_validated_with_their_noise():
    summary = train(env="RefGame-v0", medium="continuous", noise=1.0, steps=400)
    assert not summary["converged"] and summary["validation_accuracy"]["seen"] < 0.5


def test_reconstruction_reports_the_variance_that_is_explained(tmp_path):
    summary = train(
        tmp_path / "run",
        **LEWIS | {"env": "TableReconstruct-v0", "holdout": 0, "test_rounds": 4_000},
    )
    run = load(tmp_path / "run")
    answers, guesses = np.stack(run.log["answer"]), np.stack(run.log["guess"])
    explained = r2_score(answers, guesses, multioutput="variance_weighted")
    assert summary["accuracy"]["seen"] == pytest.approx(explained, abs=0.04)
    assert summary["squared_error"]["seen"] == pytest.approx(
        ((answers - guesses) ** 2).mean(), rel=1e-4
    )
    scored = score_episodes(run.log, only=["accuracy"], permutations=19)
    assert scored["accuracy"] == pytest.approx(summary["accuracy"]["seen"], abs=1e-5)
    assert scored["chance"]["accuracy"]["mean"] < 0 < scored["accuracy"]
    assert run.hear(run.log["message"][0]) == pytest.approx(guesses[0], abs=1e-5)
    assert "Sample rounds" in write_report(run).read_text("utf-8")


def test_a_run_keeps_both_tables_and_its_weights_and_resumes_exactly(tmp_path):
    other, weights = 5 + np.tanh(ROWS[:, :2]), np.arange(1.0, 101)
    settings = LEWIS | {"listener_data": other, "frequencies": weights, "medium": "quantized"}
    settings |= {"decay_share": 0, "select_on": "last"}
    whole = train(tmp_path / "whole", **settings | {"steps": 60})
    train(tmp_path / "half", **settings)
    moved = shutil.move(tmp_path / "half", tmp_path / "moved")
    assert resume(moved, steps=60)["accuracy"] == whole["accuracy"]
    run = load(moved)
    assert evaluate(run, scores=False)["accuracy"] == whole["accuracy"]
    assert evaluate(run, frequencies="uniform", scores=False)["coverage"]["unseen"]["played"] == 20
    message, names = run.say(ROWS[3]), [f"row {n}" for n in range(30)]
    assert message == run.say("row 3") == run.say(ROWS[3], ROWS[5:9])
    assert run.hear(message, other[:30]) == run.hear(message, names)


def test_a_run_opens_again_if_it_ignored_a_column_of_both_tables(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["a", "b", "secret"])
    frame.to_csv(tmp_path / "other.csv", index=False)
    train(
        tmp_path / "run",
        **LEWIS | {"data": frame},
        listener_data=tmp_path / "other.csv",
        ignore="secret",
    )
    assert load(tmp_path / "run").game.view_spaces("listener")["objects"].shape == (10, 2)


def test_values_are_judged_on_the_scale_that_the_listener_learned(tmp_path):
    settings = LEWIS | {"env": "TableReconstruct-v0", "data": 10 * ROWS + 50}
    summary = train(tmp_path / "run", **settings)
    assert evaluate(tmp_path / "run", scale=False, scores=False)["accuracy"] == summary["accuracy"]
    train(tmp_path / "other", **settings, data_seed=1)
    with pytest.raises(InputError, match="another scale"):
        crossplay(tmp_path / "run", tmp_path / "other")


def test_hear_passes_a_message_through_the_medium(tmp_path):
    class Reversed(Channel):
        def transmit(self, messages, noise, xp):
            return messages[:, ::-1]

    train(tmp_path / "run", env="RefGame-v0", medium=Reversed, steps=200, test_rounds=9)
    log = (run := load(tmp_path / "run")).log
    assert [run.hear(message) for message in log["message"]] == list(map(tuple, log["guess"]))


def test_a_scripted_speakers_policy_is_what_it_says(tmp_path):
    settings = {"env": "ShapeWorldRef-v1", "speaker_sees": "target", "speaker": "scripted"}
    train(tmp_path / "run", **SMALL | settings | {"steps": 1, "observation": "attributes"})
    run, names = load(tmp_path / "run"), ["red circle", "blue square"]
    messages, chances = run.policy(names)
    assert [messages[best] for best in chances.argmax(axis=1)] == list(map(run.say, names))


def test_a_changed_listeners_table_is_noticed(tmp_path):
    np.save(tmp_path / "other.npy", -ROWS)
    np.save(tmp_path / "rows.npy", ROWS)
    files = {"data": tmp_path / "rows.npy", "listener_data": tmp_path / "other.npy"}
    train(tmp_path / "run", **LEWIS | files)
    np.save(tmp_path / "other.npy", ROWS)
    with pytest.raises(InputError, match="listener_data changed"):
        evaluate(tmp_path / "run")


def test_a_medium_from_a_notebook_is_passed_again(tmp_path, monkeypatch):
    class Quiet(ContinuousChannel):
        def transmit(self, messages, noise, xp):
            return messages / 4

    summary = train(tmp_path / "run", **LEWIS, medium=Quiet)
    log = load(tmp_path / "run").log
    assert np.allclose(np.stack(log["received"]), np.stack(log["message"]) / 4, atol=1e-6)
    monkeypatch.setattr("emcom.envs.parts._passed", {})
    with pytest.raises(InputError, match="as medium=Quiet"):
        evaluate(tmp_path / "run")
    assert evaluate(tmp_path / "run", medium=Quiet)["accuracy"] == summary["accuracy"]


@pytest.mark.usefixtures("cells_in_process")
@pytest.mark.parametrize("env", ["TableRef-v1", "TableReconstruct-v0"])
def test_a_sweep_over_media_is_batched_and_has_one_recipe(env, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    settings = LEWIS | {"env": env, "data": str(tmp_path / "rows.npy"), "noise": 0.1, "steps": 6}
    grid = {"medium": ["symbols", "continuous", "quantized"]}
    table = sweep(settings | {"grid": grid, "seeds": 2, "speakers": 2}, tmp_path / "out", workers=1)
    assert table["error"].isna().all() and set(table["engine"]) == {"batched"}
    assert list(table.columns[:2]) == ["medium", "seed"]


@pytest.mark.parametrize(
    "settings",
    [
        {"network": "gru", "variable_length": True, "message_length": 3},
        {"network": "transformer", "medium": "quantized"},
    ],
)
def test_a_policy_has_the_chances_with_which_the_speaker_samples(settings, tmp_path):
    train(tmp_path / "run", **LEWIS | settings | {"steps": 8})
    run = load(tmp_path / "run")
    messages, chances = run.policy(ROWS[:2])
    assert len(set(map(tuple, messages))) == len(messages) == run.game.channel.capacity
    assert chances.sum(axis=1) == pytest.approx(1) and run.policy()[1][:2] == pytest.approx(
        chances, abs=1e-5
    )
    rounds = run.game.deal(np.random.default_rng(0), 1)[np.zeros(20_000, int)]
    rounds.speaker["objects"][:] = 1
    said = run.pair.speak(rounds, sample=True)
    counts = pd.Series([tuple(m[run.game.channel.content(m)]) for m in said]).value_counts()
    shares = [counts.get(tuple(message), 0) / len(said) for message in messages]
    assert shares == pytest.approx(chances[1], abs=0.015)


def test_a_policy_on_attributes_a_large_channel_and_a_speaker_that_sees_distractors(tmp_path):
    train(tmp_path / "small", env="RefGame-v0", learner="gumbel", steps=300)
    messages, chances = (run := load(tmp_path / "small")).policy([(0, 1), (2, 2)])
    assert [messages[best] for best in chances.argmax(axis=1)] == [run.say((0, 1)), run.say((2, 2))]
    assert run.policy()[1][[1, 8]] == pytest.approx(chances, abs=1e-5)
    train(tmp_path / "large", **LEWIS | {"message_length": 12})
    with pytest.warns(UserWarning, match="shares of 100 draws"):
        assert load(tmp_path / "large").policy(ROWS[:3])[1].sum(axis=1) == pytest.approx(1)
    train(tmp_path / "all", **LEWIS, speaker_sees="all")
    with pytest.raises(InputError, match="sees distractors too"):
        load(tmp_path / "all").policy(ROWS[:3])
