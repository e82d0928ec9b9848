"""EGG's interactions, with the fields that each of its kinds of game fills in."""

import pickle
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from emcom.metrics import InputError, from_interaction, read_episodes, score_episodes

OBJECTS = np.array(list(product(range(3), repeat=2)))
ONE_HOT = np.eye(3)[OBJECTS].reshape(9, 6)
STRUCTURE = ("topsim", "posdis", "speaker_mis")


def interaction(**fields):
    empty = dict.fromkeys(("receiver_input", "labels", "receiver_output", "message_length"))
    return SimpleNamespace(**({"sender_input": OBJECTS} | empty | fields))


def ended(symbols, end=0):
    return np.column_stack([symbols, np.full(len(symbols), end)])


def messages(**fields):
    return from_interaction(interaction(**fields))["message"].tolist()


@pytest.mark.parametrize("said", [OBJECTS, OBJECTS.astype(float), np.eye(3)[OBJECTS]])
def test_zero_is_a_symbol_in_a_game_of_one_step(said):
    scores = score_episodes(interaction(message=said, message_length=np.ones(9)))
    assert [scores[key] for key in STRUCTURE] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("lengths", [np.full(9, 3), np.ones(9), None])
@pytest.mark.parametrize("added", [1, 7])
def test_a_symbol_added_to_every_message_is_dropped(lengths, added):
    game = interaction(
        message=ended(OBJECTS + 1, added), message_length=lengths, receiver_output=OBJECTS
    )
    scores = score_episodes(game)
    assert scores["mis"] == pytest.approx(1)
    assert f"ends in {added}" in scores["log_notes"][0]
    assert from_interaction(game, eos="none")["message"].tolist() == game.message.tolist()


def test_the_lengths_show_where_a_message_ends():
    said = np.array([[2, 0, 1, 0], [0, 2, 2, 0], [1, 1, 2, 0]])
    three = {"sender_input": OBJECTS[:3], "message": said}
    assert messages(**three, message_length=np.array([2, 1, 4])) == [[2], [], [1, 1, 2]]
    assert messages(**three, message_length=np.array([2.1, 1.4, 3.3])) == [[2], [], [1, 1, 2]]
    assert messages(**three, message_length=np.full(3, 4)) == said[:, :3].tolist()
    assert messages(**three, message_length=np.array([1, 2, 2])) == [[2], [0, 2], [1, 1]]
    silent = {"sender_input": OBJECTS[:2], "message": np.array([[0, 1, 0], [0, 2, 0]])}
    assert messages(**silent, message_length=np.ones(2)) == [[], []]


@pytest.mark.parametrize("n_attributes", [None, 2])
def test_the_output_at_the_end_symbol_is_the_guess(n_attributes):
    said = np.column_stack([OBJECTS + 1, np.zeros(9, int), np.full(9, 2), np.zeros(9, int)])
    said[0, 1] = 0
    ends = np.array([1, *[2] * 8])
    outputs = np.repeat(np.roll(ONE_HOT, 1, axis=0)[:, None], 5, axis=1)
    outputs[np.arange(9), ends] = ONE_HOT
    game = interaction(
        sender_input=ONE_HOT,
        message=np.eye(4)[said],
        message_length=ends + 1.0,
        receiver_output=5 * outputs - 2,
    )
    scores = score_episodes(from_interaction(game, n_attributes=n_attributes))
    assert scores["accuracy"] == 1
    assert scores["mis"] is not None


@pytest.mark.parametrize("shape", [(9, 4), (9, 2, 2), (9,)])
def test_real_valued_messages_are_compared_as_vectors(shape):
    said = np.random.default_rng(0).normal(size=shape)
    scores = score_episodes(interaction(message=said, message_length=np.ones(9)))
    expected = spearmanr(pdist(OBJECTS, "hamming"), pdist(said.reshape(9, -1))).statistic
    assert scores["topsim"] == pytest.approx(expected)
    assert [scores[key] for key in ("posdis", "bosdis", "ami", "message_entropy")] == [None] * 4


def test_log_probabilities_are_symbols():
    said = np.log(0.7 * np.eye(3)[OBJECTS] + 0.1)
    assert messages(message=said, message_length=np.ones(9)) == OBJECTS.tolist()


def test_joined_one_hot_input_needs_no_count_of_attributes():
    game = interaction(sender_input=ONE_HOT, message=ended(OBJECTS + 1), receiver_output=ONE_HOT)
    scores = score_episodes(game)
    assert scores == score_episodes(from_interaction(game, n_attributes=2))
    assert [scores[key] for key in ("posdis", "mis")] == pytest.approx([1, 1])


def test_a_last_symbol_that_is_also_said_elsewhere_is_kept():
    said = ended(OBJECTS + 1, 3)
    assert messages(message=said, message_length=np.full(9, 3)) == said.tolist()


def test_one_hot_attributes_may_differ_in_size():
    objects = np.array(list(product(range(2), range(4))))
    inputs = np.hstack([np.eye(2)[objects[:, 0]], np.eye(4)[objects[:, 1]]])
    game = interaction(sender_input=inputs, message=objects + 1, receiver_output=inputs - 0.5)
    log = from_interaction(game, n_attributes=2)
    assert np.array_equal(np.stack(log["meaning"]), objects)
    assert np.array_equal(np.stack(log["guess"]), objects)
    with pytest.raises(InputError, match="3 one-hot attributes, but into 2"):
        from_interaction(game, n_attributes=3)


RIGHT_SIX_TIMES = np.vstack([OBJECTS[:6], OBJECTS[:3]])
TARGETS = np.arange(9) % 2
CHOICES = np.where(np.arange(9) < 6, TARGETS, 1 - TARGETS)


@pytest.mark.parametrize(
    "fields",
    [
        {"receiver_output": RIGHT_SIX_TIMES},
        {"receiver_output": np.eye(3)[RIGHT_SIX_TIMES].reshape(9, 6), "labels": np.zeros(9)},
        {"receiver_output": np.eye(3)[RIGHT_SIX_TIMES]},
        {"receiver_output": CHOICES, "labels": TARGETS},
        # As many candidates as attributes, so that the output has the meanings' shape.
        {
            "receiver_output": np.eye(2)[CHOICES],
            "labels": TARGETS,
            "receiver_input": np.zeros((9, 2, 2)),
        },
    ],
    ids=["values", "scores", "rows of scores", "index", "candidates"],
)
def test_each_kind_of_output_gives_the_accuracy(fields):
    game = interaction(message=np.eye(3)[OBJECTS], message_length=np.ones(9), **fields)
    assert score_episodes(game)["accuracy"] == pytest.approx(6 / 9)


def test_an_output_that_fits_nothing_is_not_judged():
    outputs = np.random.default_rng(0).normal(size=(9, 5))
    game = interaction(message=OBJECTS + 1, receiver_output=outputs, labels=np.zeros(9))
    scores = score_episodes(game)
    assert scores["accuracy"] is None
    assert "receiver_output" in scores["log_notes"][0]


@pytest.mark.parametrize("form", ["zip", "legacy", "pickle"])
def test_a_saved_interaction_is_not_opened_and_the_way_to_load_it_is_given(form, tmp_path):
    torch = pytest.importorskip("torch")
    path = tmp_path / "validation/epoch_1/interaction_gpu0"
    path.parent.mkdir(parents=True)
    if form == "pickle":
        path.write_bytes(pickle.dumps(interaction(message=OBJECTS)))
    else:
        torch.save(interaction(message=OBJECTS), path, _use_new_zipfile_serialization=form == "zip")
    for source in (path, tmp_path):
        with pytest.raises(InputError, match=r"torch\.load.*from_interaction"):
            read_episodes(source)
