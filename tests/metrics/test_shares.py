import pandas as pd
import pytest

from emcom.metrics import score_episodes
from emcom.metrics.shares import percent_text
from emcom.metrics.terminal.result_tables import dictionary_table, tables_and_notes


@pytest.mark.parametrize(
    "share, digits, text",
    [
        (299 / 300, 0, "99.7%"),
        (1 / 300, 0, "0.3%"),
        (0.995, 0, "99.5%"),
        (0.005, 0, "0.5%"),
        (0.9996, 1, "99.96%"),
        (1 / 100_000, 1, "0.001%"),
        (2 / 3, 0, "67%"),
        (0, 1, "0.0%"),
        (1, 0, "100%"),
        (1 - 2**-53, 0, "100%"),
        (float("nan"), 0, "nan%"),
    ],
)
def test_only_all_is_100_percent_and_only_none_is_0(share, digits, text):
    assert percent_text(share, digits) == text


def test_one_mistake_shows_in_the_table_of_scores():
    meanings = [[0, 0], [1, 1]] * 1500
    log = pd.DataFrame({"meaning": meanings, "guess": [[1, 1], *meanings[1:]]})
    log["message"] = [[1]] + [[]] * 2999
    (table,), notes = tables_and_notes(score_episodes(log, only=["accuracy"]))
    assert table.rows[0] == ["Accuracy", "0.9997"] and "(99.97%) are empty" in notes[0]
    word = {"symbol": 1, "attribute": 0, "value": 0, "rounds": 1}
    (row,) = dictionary_table([word | {"precision": 299 / 300, "recall": 1 / 300}]).rows
    assert row[-2:] == ["99.7%", "0.3%"]
