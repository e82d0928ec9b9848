"""The scores of games of several turns, and logs with a sender and an action."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from emcom.metrics import (
    InputError,
    causal_influence,
    instantaneous_coordination,
    read_episodes,
    score_episodes,
    speaker_consistency,
)

COLUMNS = {"episode": "game", "sender": "who", "action": "move"}
KEYS = ["speaker_consistency", "instantaneous_coordination"]


def dialogue(episodes=400, seed=0):
    """Ann says a word and moves at random. Bob is silent, and moves as she said."""
    rng = np.random.default_rng(seed)
    words, moves = np.arange(episodes) % 4, rng.integers(3, size=episodes)
    ann = pd.DataFrame({"game": range(episodes), "who": "ann", "message": words, "move": moves})
    bob = pd.DataFrame({"game": range(episodes), "who": "bob", "message": None, "move": 3 - words})
    return pd.concat([ann, bob]).sort_values("game", kind="stable", ignore_index=True)


def test_the_worked_values():
    assert instantaneous_coordination([[0], [1], [2], [3]] * 5, list("abcd") * 5) == pytest.approx(
        np.log(4)
    )
    assert speaker_consistency([[0], [0], [1], [1]], [0, 1, 0, 1]) == 0
    deaf = np.tile([0.2, 0.8], (3, 4, 1))
    assert causal_influence([0.25] * 4, deaf) == pytest.approx(0, abs=1e-12)
    assert causal_influence([0.25] * 4, [np.eye(4)]) == pytest.approx(np.log(4))
    assert causal_influence([[1, 0], [0.5, 0.5]], [np.eye(2)] * 2) == pytest.approx(np.log(2) / 2)
    with pytest.raises(InputError, match="sum to 1"):
        causal_influence([1, 1], [np.eye(2)])


@pytest.mark.parametrize("seed", range(5))
def test_a_logs_scores_are_those_of_a_plain_loop(seed):
    rng, rows = np.random.default_rng(seed), []
    for game, turn, who in np.ndindex(30, 4, 3):
        if rng.random() < 0.8:
            said, move = (str(rng.integers(3)) if rng.random() < 0.7 else None for _ in range(2))
            rows.append(
                {"game": game, "turn": turn, "who": f"p{who}", "message": said, "move": move}
            )

    def information(sender, actor):
        pairs = []
        for row in (row for row in rows if row["who"] == sender and row["message"]):
            first = row["turn"] + (actor != sender)
            own = (r for r in rows if (r["game"], r["who"]) == (row["game"], actor))
            later = [r["move"] for r in own if r["turn"] >= first and r["move"]]
            pairs += [(row["message"], later[0])] if later else []
        return mutual_info_score(*zip(*pairs, strict=True))

    table = pd.DataFrame(rows).sample(frac=1, random_state=seed)
    scores, who = (
        score_episodes(read_episodes(table, turn="turn", **COLUMNS), only=KEYS),
        ["p0", "p1", "p2"],
    )
    assert scores[KEYS[0]] == pytest.approx(np.mean([information(a, a) for a in who]))
    others = [information(a, b) for a in who for b in who if a != b]
    assert scores[KEYS[1]] == pytest.approx(np.mean(others))
    assert scores["splits"]["p1"][KEYS[0]] == pytest.approx(information("p1", "p1"))


def test_a_file_is_scored_beside_chance(emcom, tmp_path):
    dialogue().to_csv(tmp_path / "talk.csv", index=False)
    flags = ["talk.csv", "--episode", "game", "--sender", "who", "--action", "move"]
    scores = emcom("score", *flags, "--json", "--permutations", 99).json
    assert scores["rounds"] == 400 and scores[KEYS[1]] == pytest.approx(np.log(4))
    # For independent columns, 2 N I is about chi-square, whose mean is its degrees of freedom.
    assert scores["chance"][KEYS[1]]["mean"] == pytest.approx(9 / 800, rel=0.2)
    assert scores["chance"][KEYS[1]]["p_value"] == 0.01 < scores["chance"][KEYS[0]]["p_value"]
    shown = emcom("score", *flags).out
    assert (
        "Instantaneous coordination" in shown and "nobody listens" in shown and "MIS" not in shown
    )
    assert emcom("report", *flags).code == 0
    assert "bob: 3" in (tmp_path / "talk.report.html").read_text("utf-8")


def test_rows_that_where_leaves_out_still_reply():
    log = read_episodes(dialogue(), where="who=ann", **COLUMNS)
    assert score_episodes(log, only=KEYS)[KEYS[1]] == pytest.approx(np.log(4))


def test_senders_are_not_pooled_into_one_language():
    table = dialogue().fillna({"message": 9})
    scores = score_episodes(read_episodes(table, **COLUMNS), only=["message_entropy"])
    entropies = [each["message_entropy"] for each in (scores, *scores["splits"].values())]
    assert entropies == [None, pytest.approx(np.log(4)), 0]
    log = read_episodes(table.assign(half=table["game"] % 2), **COLUMNS)
    halves = score_episodes(log, only=["message_entropy"], group_by="half")["splits"]
    assert [half["message_entropy"] for half in halves.values()] == [None, None]


def test_an_action_is_the_same_as_a_whole_number_and_as_a_float():
    table = dialogue().astype({"move": str})
    table.loc[:399, "move"] += ".0"
    assert score_episodes(read_episodes(table, **COLUMNS), only=KEYS)[KEYS[0]] == pytest.approx(
        score_episodes(read_episodes(dialogue(), **COLUMNS), only=KEYS)[KEYS[0]]
    )


@pytest.mark.parametrize(
    "change, columns, words",
    [
        ({}, {"episode": None}, "needs --episode"),
        ({}, {"sender": None}, "needs --sender"),
        ({"turn": 0, "who": "ann"}, {}, "a second row in one turn"),
        ({"turn": "first"}, {}, "is no number"),
        ({"who": None}, {}, "missing value"),
        ({"move": np.linspace(0, 1, 800)}, {}, "real numbers"),
        ({"move": ["Left", "left"] * 400}, {}, "Left"),
    ],
)
def test_a_log_that_could_mislead_is_refused(change, columns, words):
    with pytest.raises(InputError, match=words):
        read_episodes(dialogue().assign(**change), **COLUMNS | columns)


@pytest.mark.parametrize("column", ["turn", "step"])
def test_a_message_and_its_answer_under_one_number_are_not_taken_as_simultaneous_unasked(column):
    table = dialogue().assign(**{column: 0})
    table.loc[table["who"] == "ann", "move"] = None
    with pytest.raises(InputError, match=f"--turn {column} if"):
        read_episodes(table, **COLUMNS)
    found = [
        score_episodes(read_episodes(table, turn=t, **COLUMNS), only=KEYS) for t in ("none", column)
    ]
    assert [scores[KEYS[1]] for scores in found] == [pytest.approx(np.log(4)), None]
