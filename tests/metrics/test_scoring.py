"""Whole logs: splits, notes, chance levels, intervals and the `score` command."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from emcom import metrics
from emcom.lab.cli import main
from emcom.metrics import InputError, bootstrap_interval, score_episodes

pytestmark = pytest.mark.filterwarnings("error")

OBJECTS = [list(pair) for pair in itertools.product(range(3), repeat=2)]
PARTLY_REGULAR = "aa ab bb dc ac bc ca cb cc"


def log_of(language, repeats=1, **info):
    frame = pd.DataFrame(
        {
            "concept": [f"{a}-{b}" for a, b in OBJECTS] * repeats,
            "meaning": OBJECTS * repeats,
            "message": [[ord(letter) for letter in word] for word in language.split()] * repeats,
            "guess": OBJECTS * repeats,
            "answer": OBJECTS * repeats,
            "split": (["seen"] * 6 + ["[/held]"] * 3) * repeats,
        }
    )
    frame.attrs["emcom"] = {"env": "Toy-v0", "guess": "meaning"} | info
    return frame


def test_a_split_scores_as_its_rows_do_alone():
    log = log_of("a ab bb dc a bc cabd cb cc", repeats=2)
    scores = score_episodes(log)
    for name, rows in log.groupby("split"):
        alone, split = score_episodes(rows), scores["splits"][name]
        del alone["dictionary"]
        assert split.pop("notes") == alone.pop("notes")
        assert split == pytest.approx(alone)
    for key in ("speaker_mis", "ami", "topsim_z", "posdis", "bosdis", "context_independence"):
        assert scores[key] == pytest.approx(getattr(metrics, key)(log["meaning"], log["message"]))
    assert scores["topsim_distinct"] == pytest.approx(
        metrics.topsim(log["meaning"], log["message"])
    )


def test_undefined_scores_are_null_with_a_reason():
    log = log_of("a " * 9).assign(meaning=None)
    scores = json.loads(json.dumps(score_episodes(log, permutations=3), allow_nan=False))
    undefined = {key for key, value in scores.items() if value is None}
    assert undefined >= {"mis", "speaker_mis", "topsim", "posdis", "bosdis", "tre"}
    assert not undefined & {"accuracy", "ami", "message_entropy", "mean_length", "segments"}
    assert undefined <= scores["notes"].keys()


def test_set_games_score_each_label_and_their_concepts():
    formulas = {f"{a}-{b}": ["and", f"colour{a}", f"shape{b}"] for a, b in OBJECTS}
    extensions = {f"{a}-{b}": [[a, b]] for a, b in OBJECTS}
    log = log_of(PARTLY_REGULAR, guess="labels", formulas=formulas, extensions=extensions)
    scores = score_episodes(log.assign(guess=[[1, 0, 0, 0]] * 9, answer=[[1, 1, 0, 0]] * 9))
    assert (scores["accuracy"], scores["mis"]) == (0.75, None)
    for key in ("topsim_edit", "topsim_hausdorff"):
        assert scores[key] == pytest.approx(0.500773, abs=1e-6)


@pytest.mark.parametrize("repeats", [1, 20])
def test_chance_is_that_of_all_arbitrary_languages(repeats):
    log = log_of(PARTLY_REGULAR).iloc[[0, 2, 3, 5] * repeats]
    meanings, words = log["meaning"].tolist(), log["message"].tolist()[:4]
    scores = score_episodes(log, permutations=200, only=["mis", "topsim"])
    languages = [list(order) * repeats for order in itertools.permutations(words)]
    exhaustive = {
        "mis": [metrics.mis(meanings, language, meanings) for language in languages],
        "topsim": [metrics.topsim(meanings, language, pairs="all") for language in languages],
    }
    for key, values in exhaustive.items():
        chance = scores["chance"][key]
        assert chance["mean"] == pytest.approx(np.mean(values), abs=3 * np.std(values) / 200**0.5)
        as_good = np.mean(np.array(values) >= scores[key] - 1e-9)
        assert chance["p_value"] == pytest.approx(as_good, abs=0.1)


def test_chance_is_seeded_and_knows_which_way_is_better():
    log, keys = log_of(PARTLY_REGULAR, repeats=10), ["ami", "conditional_entropy"]
    first, again, other = (
        score_episodes(log, permutations=19, seed=seed, only=keys) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert [first["chance"][key]["p_value"] for key in keys] == [0.05, 0.05]
    assert first["chance"]["ami"]["mean"] == pytest.approx(0, abs=0.03)


def test_sampling_is_never_silent():
    scores = score_episodes(log_of(PARTLY_REGULAR, repeats=4), max_rows=20, only=["topsim"])
    assert scores.keys() == {"rounds", "topsim", "notes", "splits"}
    assert "20 of 36" in scores["notes"]["topsim"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"only": ["topsin"]}, "did you mean 'topsim'"),
        ({"message_distance": "edit_maen"}, "did you mean 'edit_mean'"),
        ({"group_by": "spilt"}, "did you mean 'split'"),
        ({"permutations": -1}, "permutations is -1"),
        ({"max_rows": 0}, "max_rows is 0"),
    ],
)
def test_bad_options(option, cause):
    with pytest.raises(InputError, match=cause):
        score_episodes(log_of(PARTLY_REGULAR), **option)


def test_bootstrap_interval_is_near_the_normal_one():
    values = np.random.default_rng(0).normal(size=200)
    reach = 1.96 * values.std() / 200**0.5
    interval = bootstrap_interval(values)
    assert interval == pytest.approx((values.mean() - reach, values.mean() + reach), abs=0.01)
    assert bootstrap_interval([None, *values[::-1]]) == interval
    assert bootstrap_interval([0.5]) == bootstrap_interval([0.5] * 3) == (0.5, 0.5)


@pytest.fixture
def runs(tmp_path):
    for name, language in {"a": PARTLY_REGULAR, "b": "aa ab ac ba bb bc ca cb cc"}.items():
        (tmp_path / name).mkdir()
        metrics.write_episodes(tmp_path / name / "episodes.parquet", log_of(language))
    return [str(tmp_path / name) for name in "ab"]


def test_command_prints_the_library_result_as_json(runs, capsys):
    assert main(["score", runs[0], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == score_episodes(metrics.read_episodes(runs[0]))


def test_command_shows_chance_splits_and_cautions(runs, capsys):
    assert main(["score", runs[0], "--only", "mis"]) == 0
    shown = capsys.readouterr().out
    for text in ("0.829", "Chance", "[/held]", "communication fails"):
        assert text in shown


def test_command_gives_an_interval_across_runs(runs, capsys):
    assert main(["score", *runs, "--only", "topsim", "--permutations", "3"]) == 0
    row = next(line for line in capsys.readouterr().out.splitlines() if "rho" in line)
    assert "0.750" in row and "-1.000 to 1.000" in row  # 12.706 times 0.2496 is past both ends.


def test_command_reports_a_mistake_in_one_line(tmp_path, capsys):
    assert main(["score", str(tmp_path), "--json"]) == 2
    shown = capsys.readouterr()
    assert shown.out == ""
    assert shown.err.count("\n") == 1 and "episodes.parquet" in shown.err
