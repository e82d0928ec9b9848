"""TableRef-v1, TableReconstruct-v0, and the ways in which rows are dealt."""

import gymnasium
import numpy as np
import pandas as pd
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from scipy import stats
from scipy.spatial.distance import cdist

from emcom.envs import FlatSpaces, check_game, make_game
from emcom.envs.rendering import render_image, render_text
from emcom.metrics.errors import InputError

ROWS = np.random.default_rng(0).normal(size=(200, 3))
OTHER_VIEW = np.random.default_rng(1).normal(size=(200, 5))


def lewis(data=ROWS, **settings):
    return make_game("TableRef-v1", data=data, **settings)


def dealt(game, count=500, split="train", seed=0):
    rounds = game.deal(np.random.default_rng(seed), count, split)
    return rounds, rounds.speaker["objects"][:, 0], rounds.listener["objects"]


WAYS = [
    {},
    {"shared_candidates": False},
    {"min_distance": 1.5},
    {"min_distance": 1.5, "shared_candidates": False},
    {"frequencies": "zipf"},
    {"label": np.arange(200) % 4},
    {"listener_data": OTHER_VIEW},
]


@pytest.mark.parametrize("settings", WAYS)
@pytest.mark.parametrize("count", [1, 7, 100])
def test_a_round_has_its_target_once_among_different_rows_of_its_own_group(settings, count):
    game = lewis(**settings)
    rounds, targets, candidates = dealt(game, count, "test")
    assert rounds.speaker["objects"].shape == (count, 1) and candidates.shape == (count, 10)
    assert (candidates[np.arange(count), rounds.answer] == targets).all()
    assert all(len(set(row)) == 10 for row in candidates.tolist())
    assert (game.world.is_member(rounds.concept, candidates).sum(axis=1) == 1).all()
    is_trained = game.world.trained_objects[candidates]
    assert (is_trained == (rounds.group_names == "seen")[:, None]).all()
    check_game(game)


def test_a_batch_shares_one_set_in_which_no_row_is_the_target_twice():
    _, targets, candidates = dealt(lewis(distractors=99), 100)
    assert (candidates == candidates[0]).all() and sorted(targets) == sorted(candidates[0])
    assert len(np.unique(dealt(lewis(distractors=99), 250)[2], axis=0)) == 3
    assert len(np.unique(dealt(lewis(distractors=99, shared_candidates=False))[2], axis=0)) == 500
    # With a least distance, each round passes over a few of the shared rows.
    assert len(np.unique(dealt(lewis(distractors=39, min_distance=0.5), 40)[2])) < 100


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("settings", [{}, {"min_distance": 1.0}, {"frequencies": "zipf"}])
def test_sharing_leaves_the_chances_of_a_round_as_they_are(shared, settings):
    rows = ROWS[:12]
    game = lewis(rows, holdout=0, scale=False, distractors=2, shared_candidates=shared, **settings)
    rounds, targets, candidates = dealt(game, 90_000)
    # The first round of each set, so that they are independent.
    targets, candidates, answers = targets[::3], candidates[::3], rounds.answer[::3]
    first_distractor = candidates[np.arange(len(answers)), (answers == 0).astype(int)]
    weights = 1 / np.arange(1, 13) if "frequencies" in settings else np.ones(12)
    allowed = cdist(rows, rows) >= settings.get("min_distance", 1e-9)
    expected = (weights / weights.sum() / allowed.sum(axis=1))[:, None] * allowed
    counts = np.bincount(12 * targets + first_distractor, minlength=144).reshape(12, 12)
    assert not counts[~allowed].any()
    assert stats.chisquare(counts[allowed], expected[allowed] * counts.sum()).pvalue > 1e-4
    assert stats.chisquare(np.bincount(answers)).pvalue > 1e-4


@pytest.mark.parametrize("distance, least", [("euclidean", 1.5), ("cosine", 0.9), ("hamming", 3)])
def test_no_distractor_is_nearer_than_the_least_distance(distance, least):
    rows = (2 * ROWS).round() if distance == "hamming" else ROWS
    game = lewis(rows, meaning_distance=distance, min_distance=least, distractors=3, scale=False)
    rounds, targets, candidates = dealt(game, 2_000, "test")
    table = cdist(rows, rows, distance) * (3 if distance == "hamming" else 1)
    apart = np.sort(table[targets[:, None], candidates], axis=1)[:, 1]
    assert least - 1e-6 <= apart.min() < 1.02 * least
    rounds, _ = game.held_out_exam(np.random.default_rng(0), 1_000)
    apart = table[rounds.speaker["objects"], rounds.listener["objects"]]
    assert np.sort(apart, axis=1)[:, 1].min() >= least - 1e-6


def test_a_least_distance_is_refused_exactly_when_a_row_is_left_short():
    rows, options = np.arange(10.0)[:, None] ** 1.01, {"holdout": 0, "scale": False}
    reach = np.sort(cdist(rows, rows), axis=1)[:, -2].min()
    lewis(rows, min_distance=reach - 0.01, distractors=2, **options).check_split("test")
    with pytest.raises(InputError, match=r"min_distance .* leaves row \d with 1 distractors"):
        lewis(rows, min_distance=reach + 0.01, distractors=2, **options).check_split("test")


@pytest.mark.parametrize("distractors", [9, 14, 39])
def test_the_held_out_exam_has_each_row_once(distractors):
    game = lewis(distractors=distractors)
    rounds, total = game.held_out_exam(np.random.default_rng(0), 1_000)
    held, candidates = np.flatnonzero(~game.world.trained_objects), rounds.listener["objects"]
    assert sorted(rounds.speaker["objects"][:, 0]) == held.tolist() and total == 40
    assert np.isin(candidates, held).all() and (np.diff(np.sort(candidates)) > 0).all()


def test_frequencies_come_as_a_column_a_list_or_a_file_and_follow_dropped_rows(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5, np.nan, 2.5, 3.5, 0.5], "count": [1, 2, 50, 3, 6, 3]})
    np.save(tmp_path / "w.npy", frame["count"])
    options = {"holdout": 0, "distractors": 1, "drop_incomplete": True}
    others = [list(frame["count"]), frame["count"], tmp_path / "w.npy", "1,2,50,3,6,3"]
    for data, given in [(frame, "count"), *((frame[["x"]], each) for each in others)]:
        with pytest.warns(UserWarning, match="left out"):
            game = lewis(data, frequencies=given, **options)
            shares = np.bincount(dealt(game, 20_000)[1]) / 20_000
        assert game.world.features.shape[1] == 1
        assert shares == pytest.approx(np.array([1 + 3, 2, 3, 6]) / 15, abs=0.015)


def test_classes_are_dealt_by_the_weight_of_their_rows():
    labels, weights = np.arange(200) % 2, 1 + 2 * (np.arange(200) % 2)
    game = make_game("TableConcept-v0", data=ROWS, label=labels, frequencies=weights)
    assert dealt(game, 5_000)[0].concept.mean() == pytest.approx(0.75, abs=0.02)


def test_the_listener_sees_the_same_rows_of_its_own_table():
    game = lewis(listener_data=OTHER_VIEW, scale=False)
    rounds, targets, candidates = dealt(game)
    assert np.allclose(game.observe(rounds.speaker)["objects"][:, 0], ROWS[targets])
    assert np.allclose(game.observe(rounds.listener)["objects"], OTHER_VIEW[candidates])
    assert game.fingerprint() != lewis(listener_data=OTHER_VIEW + 1, scale=False).fingerprint()


@pytest.mark.filterwarnings("ignore:not taken as features")
def test_the_listeners_table_shows_it_neither_the_label_nor_what_is_ignored():
    frame = pd.DataFrame(ROWS).assign(kind=np.arange(200) % 4)
    other = frame.assign(name=np.resize([*"abcd"], 200), secret=ROWS[:, 0] ** 2)
    game = lewis(frame, listener_data=other, label="kind", ignore="secret")
    assert game.view_spaces("listener")["objects"].shape == (10, 3)


@pytest.mark.parametrize("repeated", ["data", "listener_data"])
def test_rows_that_either_agent_sees_as_alike_are_one_concept(repeated):
    game = lewis(
        **{"data": ROWS, "listener_data": ROWS, repeated: ROWS[:50].repeat(4, axis=0)},
        distractors=5,
    )
    rounds, targets, candidates = dealt(game, 8_000, "test")
    assert len(set(targets)) == 200
    assert ((candidates // 4 == targets[:, None] // 4).sum(axis=1) == 1).all()
    seen = rounds.group_names == "seen"
    assert not set(targets[seen] // 4) & set(targets[~seen] // 4)


def test_sharing_favours_no_class_among_the_distractors():
    labels = np.repeat([0, 1, 2], [120, 60, 20])
    rounds, _, candidates = dealt(lewis(label=labels, holdout=0), 60_000)
    share = (labels[candidates[rounds.concept == 1]] == 2).mean() * 10 / 9
    assert share == pytest.approx(20 / 140, abs=0.01)


def test_a_blind_listener_picks_the_likeliest_candidate():
    game = lewis(frequencies="zipf")
    rounds, _, candidates = dealt(game)
    assert (game.blind_guesses(rounds) == candidates.argmin(axis=1)).all()
    game = lewis(min_distance=2.5, distractors=1, holdout=0, scale=False)
    rounds, _, candidates = dealt(game, 20_000)
    allowed = cdist(ROWS, ROWS) >= 2.5
    chances = allowed / allowed.sum(axis=1, keepdims=True) / 200
    best = np.maximum(chances, chances.T).sum() / 2
    assert game.accuracy(rounds, game.blind_guesses(rounds)).mean() == pytest.approx(
        best, abs=0.015
    )
    assert best > 0.6 and lewis().blind_guesses(rounds) is None


NAMED = pd.DataFrame(ROWS, index=[f"word{n}" for n in range(200)])


@pytest.mark.filterwarnings("ignore:not taken as features")
@pytest.mark.parametrize(
    "settings, words",
    [
        ({"listener_data": OTHER_VIEW[1:]}, "199 rows, and data has 200"),
        (
            {"data": NAMED, "listener_data": NAMED[::-1]},
            "'word0' where listener_data has 'word199'",
        ),
        (
            {"data": pd.DataFrame(ROWS), "listener_data": pd.DataFrame(ROWS)[::-1]},
            "rows do not match",
        ),
        ({"data": NAMED, "listener_data": NAMED[::-1], "columns": "0"}, "rows do not match"),
        ({"listener_data": OTHER_VIEW, "ignore": "colour"}, "neither table has"),
        ({"frequencies": [np.nan] * 200}, "frequencies"),
        ({"listener_data": OTHER_VIEW, "drop_incomplete": True}, "no longer match"),
        ({"listener_data": "nowhere.csv"}, "--listener-data"),
        ({"frequencies": [1, 2, 3]}, "frequencies has 3 rows"),
        ({"frequencies": np.arange(200)}, "a weight above 0"),
        ({"frequencies": "often"}, "often"),
        ({"distractors": 10_001}, "10000"),
        ({"distractors": 50}, "too few rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(settings, words):
    with pytest.raises(InputError, match=words):
        lewis(**settings).check_split("test")


@pytest.mark.parametrize(
    "setting", [{"speaker_sees": "target"}, {"distractors": 201}, {"min_distance": 1}]
)
def test_a_game_with_several_targets_refuses_what_needs_one(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        make_game("TableConcept-v0", data=ROWS, **setting)


@pytest.mark.parametrize(
    "game_id, settings", [("ShapeWorldRef-v1", {}), ("SetRefGame-v1", {"single_target": True})]
)
def test_any_game_with_one_target_can_hide_its_distractors(game_id, settings):
    assert make_game(game_id, **settings).speaker_sees == "all"
    game = make_game(game_id, speaker_sees="target", **settings)
    rounds = dealt(game, 20)[0]
    assert game.world.is_member(rounds.concept, rounds.speaker["objects"]).all()
    assert game.view_spaces("speaker")["objects"].shape[0] == 1
    check_game(game)


def test_ten_thousand_candidates_are_dealt_and_a_few_of_them_drawn():
    game = lewis(np.random.default_rng(0).normal(size=(10_001, 2)), distractors=10_000, holdout=0)
    rounds, targets, candidates = dealt(game, 1)
    assert len(np.unique(candidates)) == 10_001
    text = render_text(game, rounds, np.zeros((1, 10), int), rounds.answer)
    assert text.count(f"*row {targets[0]}") == 2 and "9,981 more" in text
    assert render_image(game, rounds, None, None).shape[0] < 400


def test_reconstruction_pays_minus_the_squared_error():
    game = make_game("TableReconstruct-v0", data=ROWS, listener_data=OTHER_VIEW, scale=False)
    rounds = game.deal(np.random.default_rng(0), 50)
    truth, guesses = OTHER_VIEW[rounds.speaker["objects"][:, 0]], OTHER_VIEW[:50]
    errors = ((guesses - truth) ** 2).mean(axis=1)
    assert game.reward(rounds, guesses) == pytest.approx(-errors, abs=1e-5)
    variance = OTHER_VIEW[game.world.trained_objects].var(axis=0).mean()
    assert game.accuracy(rounds, guesses) == pytest.approx(1 - errors / variance, abs=1e-5)
    assert not rounds.listener
    with pytest.raises(InputError, match="distractors"):
        make_game("TableReconstruct-v0", data=ROWS, distractors=3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "game_id, settings",
    [
        ("TableRef-v1", {"data": ROWS, "listener_data": OTHER_VIEW}),
        ("TableRef-v1", {"data": ROWS, "medium": "continuous", "noise": 2}),
        ("TableReconstruct-v0", {"data": ROWS, "message_length": 2}),
        ("ColorNaming-v0", {"medium": "quantized"}),
    ],
)
def test_every_face_takes_them(game_id, settings):
    def parallel():
        return pettingzoo.make("parallel", game_id, render_mode="rgb_array", **settings)

    parallel_api_test(parallel(), 10)
    parallel_seed_test(parallel, 10)
    parallel_api_test(FlatSpaces(parallel(), "continuous"), 10)
    api_test(pettingzoo.make("aec", game_id, **settings), 10)
    check_game(game_id, **settings)
    for role in ("speaker", "listener"):
        check_env(gymnasium.make(game_id, role=role, render_mode="ansi", **settings).unwrapped)
        copies = gymnasium.make_vec(game_id, 3, role=role, render_mode="rgb_array", **settings)
        assert copies.observation_space.contains(copies.reset(seed=0)[0])
        assert np.isfinite(copies.step(copies.action_space.sample())[1]).all()
        assert len(copies.render()) == 3
