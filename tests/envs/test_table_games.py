"""How the table games split, scale and deal their rows, and runs on them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler

from emcom.envs import ScriptedPair, make_game
from emcom.envs.log import Played, episode_log
from emcom.lab import evaluate, train, write_report
from emcom.metrics import read_episodes, score_episodes
from emcom.metrics.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:not taken as features")
CLASSES = np.arange(600) % 10
ROWS = np.random.default_rng(0).normal(size=(600, 3)) * [1e-2, 1, 1e2] + 50
SMALL = {"hidden": 32, "batch_size": 64, "eval_rounds": 200, "test_rounds": 400, "device": "cpu"}


def shown(rounds):
    return np.hstack([rounds.speaker["objects"], rounds.listener["objects"]])


def test_scaling_is_scikit_learns_on_the_training_rows_alone():
    rows = np.column_stack([ROWS, np.full(600, 0.1)])
    world = make_game("TableRef-v0", data=rows).world
    expected = StandardScaler().fit(rows[world.trained_objects]).transform(rows)
    np.testing.assert_allclose(world.features, expected, atol=1e-5)
    assert world.trained_objects.sum() == 480


@pytest.mark.parametrize(
    "game_id, settings, group",
    [
        ("TableRef-v0", {}, "unseen"),
        ("TableRef-v0", {"label": CLASSES}, "held_out"),
        ("TableSetRef-v0", {"label": CLASSES}, "held_out"),
        ("TableConcept-v0", {"label": CLASSES}, "held_out"),
        ("TableConcept-v0", {"label": CLASSES, "holdout_by": "classes"}, "unseen"),
    ],
)
def test_only_the_test_deals_what_is_held_out(game_id, settings, group):
    game, rng = make_game(game_id, data=ROWS, **settings), np.random.default_rng(0)
    trained = game.world.trained_objects
    for split in ("train", "val"):
        assert set(shown(game.deal(rng, 3_000, split)).flat) == set(np.flatnonzero(trained))
    test = game.deal(rng, 1_000, "test")
    assert set(test.group_names) == {"seen", group}
    assert (trained[shown(test)] == (test.group_names == "seen")[:, None]).all()
    assert (game.trained_concepts()[test.concept] == (test.group_names != "unseen")).all()
    classes = settings.get("label", np.arange(600))
    members = classes[test.listener["objects"]] == test.concept[:, None]
    np.testing.assert_array_equal(members, game.as_labels(test.answer))
    assert (np.diff(np.sort(test.listener["objects"])) > 0).all()


def test_a_ref_game_has_one_target_among_ten_and_tests_each_held_out_row():
    game = make_game("TableRef-v0", data=ROWS)
    rounds, total = game.held_out_exam(np.random.default_rng(0), 1_000)
    targets = rounds.listener["objects"][np.arange(total), rounds.answer]
    assert game.guess_space().n == 10
    assert sorted(targets) == np.flatnonzero(~game.world.trained_objects).tolist()
    assert not game.world.trained_objects[shown(rounds)].any()


@pytest.mark.parametrize("label", [None, np.arange(600) % 2])
def test_a_copy_of_a_training_row_is_neither_held_out_nor_its_distractor(label):
    game = make_game("TableRef-v0", data=np.tile(ROWS[:100], (6, 1)), label=label)
    trained = game.world.trained_objects.reshape(6, 100)
    assert (trained == trained[0]).all() and trained[0].sum() == 80
    rounds = game.deal(np.random.default_rng(0), 500, "test")
    rows = rounds.listener["objects"] % 100
    assert ((rows == rows[np.arange(500), rounds.answer, None]).sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    "game_id, settings, words",
    [
        ("TableRef-v0", {"data": ROWS[:8]}, "8 different ones, of which 6 are training rows"),
        ("TableRef-v0", {"data": ROWS[:30]}, "6 are held-out rows, and a round needs 10"),
        ("TableRef-v0", {"holdout_by": "classes"}, "needs classes"),
        ("TableSetRef-v0", {"data": {"x": ROWS, "target": CLASSES}}, "--label target"),
        ("TableSetRef-v0", {"label": [1] * 600}, "holds one class"),
        ("TableConcept-v0", {"label": [0] * 580 + [1] * 20}, "class '1' .* has 4 held-out rows"),
        ("TableSetRef-v0", {"label": [0, 1] * 299 + [2, 2]}, "class '2' .* has 2 training rows"),
        ("TableSetRef-v0", {"label": CLASSES % 3, "holdout_by": "classes"}, "has 3 classes"),
    ],
)
def test_too_little_data_is_explained(game_id, settings, words):
    with pytest.raises(InputError, match=words):
        make_game(game_id, **{"data": ROWS} | settings).check_split("test")


@pytest.mark.parametrize("label", [None, CLASSES])
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_rho_is_over_the_rows_own_distances(label, distance):
    game = make_game("TableRef-v0", data=ROWS, label=label, meaning_distance=distance)
    rounds, _ = game.held_out_exam(np.random.default_rng(0), 100)
    rows = game.world.features[rounds.listener["objects"][np.arange(100), rounds.answer]]
    messages = np.pad(1 + (rows > 0), [(0, 0), (0, 1)])
    log = episode_log(game, "TableRef-v0", [Played(rounds, messages, messages, rounds.answer)], 0)
    expected = spearmanr(pdist(rows, distance), pdist(messages, "hamming")).statistic
    assert score_episodes(log, message_distance="hamming")["topsim"] == pytest.approx(expected)


def test_a_table_of_categories_is_scored_as_attributes_are():
    grid = pd.DataFrame(np.ndindex(8, 8), columns=["shape", "colour"]).astype("category")
    game = make_game("TableRef-v0", data=grid, holdout=0, vocab_size=8, message_length=2)
    rounds = game.deal(np.random.default_rng(0), 3_000)
    messages = ScriptedPair(game).speak(rounds)
    log = episode_log(game, "TableRef-v0", [Played(rounds, messages, messages, rounds.answer)], 0)
    scores = score_episodes(log, message_distance="hamming")
    assert (scores["topsim"], scores["posdis"]) == pytest.approx((1, 1), abs=0.02)


@pytest.mark.parametrize(
    "settings", [{}, {"categorical": "target", "ignore": "b"}, {"columns": "a"}]
)
def test_a_saved_table_gives_the_same_game(settings, tmp_path):
    frame = pd.DataFrame(ROWS, [f"bird {n}" for n in range(600)], [*"abc"])
    frame = frame.assign(target=CLASSES % 3, code=pd.Categorical(CLASSES), v=list(ROWS), up=True)
    game = make_game("TableRef-v0", data=frame, label=CLASSES, **settings)
    again = make_game("TableRef-v0", **game.self_contained(tmp_path).model_dump(mode="json"))
    np.testing.assert_array_equal(again.world.features, game.world.features)
    assert again.fingerprint() == game.fingerprint()
    assert again.world.describe(13) == game.world.describe(13)


def test_columns_of_very_different_scales_are_learned_and_the_run_reopens(tmp_path):
    # The widest column has two values, so a pair that saw no other would get 20% right.
    rows = np.column_stack([ROWS[:, :2], 1e3 * (CLASSES % 2)])
    summary = train(run := tmp_path / "run", env="TableRef-v0", data=rows, steps=250, **SMALL)
    assert summary["accuracy"]["unseen"] > 0.5
    moved = run.rename(tmp_path / "moved")
    assert evaluate(moved, scores=False)["accuracy"] == summary["accuracy"]
    assert read_episodes(moved).attrs["emcom"]["meaning_distance"] == "euclidean"
    assert "data:image/png" in write_report(moved).read_text("utf-8")


def test_held_out_rows_have_no_say_in_training(tmp_path):
    trained = make_game("TableRef-v0", data=ROWS).world.trained_objects
    settings = SMALL | {"env": "TableRef-v0", "steps": 40, "eval_every": 8}
    first, second = (
        train(tmp_path / name, data=rows, **settings)
        for name, rows in {"a": ROWS, "b": np.where(trained[:, None], ROWS, 9 * ROWS)}.items()
    )
    assert first["accuracy"]["unseen"] != second["accuracy"]["unseen"]
    assert first["accuracy"]["seen"] == second["accuracy"]["seen"]
    assert (first["steps"], first["best_step"]) == (second["steps"], second["best_step"])


@pytest.mark.parametrize("seed", range(4))
def test_copies_do_not_shrink_the_held_out_share_of_a_class(seed):
    iris = load_iris()  # Two of its rows are alike.
    game = make_game("TableConcept-v0", data=iris.data, label=iris.target, data_seed=seed)
    assert set(np.bincount(iris.target[~game.world.trained_objects])) <= {10, 11}


def test_only_the_scripted_pair_needs_a_message_for_each_row():
    game = make_game("TableRef-v0", data=ROWS, message_length=2)
    with warnings.catch_warnings(action="error"):
        game.warn_if_channel_is_narrow()
    with pytest.warns(UserWarning, match="111 messages for 600"):
        ScriptedPair(game)


def test_a_run_on_classes_in_memory_reopens_and_plays_the_ref_game(tmp_path):
    frame = pd.DataFrame(ROWS, columns=[*"abc"])
    settings = SMALL | {"data": frame, "label": CLASSES, "ignore": "b", "steps": 2}
    summary = train(tmp_path, env="TableConcept-v0", **settings)
    assert evaluate(tmp_path, scores=False)["accuracy"] == summary["accuracy"]
    assert set(evaluate(tmp_path, "TableRef-v0", scores=False)["accuracy"]) == {"seen", "held_out"}


def test_agents_see_another_split_as_they_learned_it_and_no_other_table():
    trained, other = (make_game("TableRef-v0", data=ROWS, data_seed=seed) for seed in (0, 1))
    seen = other.as_seen_by(trained).world
    np.testing.assert_array_equal(seen.features, trained.world.features)
    np.testing.assert_array_equal(seen.trained_objects, other.world.trained_objects)
    assert not np.allclose(other.world.features, trained.world.features)
    with pytest.raises(InputError, match="another table"):
        make_game("TableRef-v0", data=ROWS[::-1]).as_seen_by(trained)
