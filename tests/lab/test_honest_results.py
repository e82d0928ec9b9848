"""What a run or a sweep reports is what it says: seen and unseen, one set of data, and noise."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from emcom.envs import GAMES, Game, ReconstructionGame, Rounds, check_game, register_game
from emcom.lab import compare, evaluate, sweep, train
from emcom.metrics import InputError, read_episodes

pytestmark = [pytest.mark.usefixtures("cells_in_process"), pytest.mark.filterwarnings("ignore")]
SHORT = {"steps": 2, "eval_every": 1, "eval_rounds": 20, "test_rounds": 50, "hidden": 8}
OBJECTS = SHORT | {"env": "RefGame-v0", "attributes": [5, 5], "vocab_size": 5}


@pytest.mark.parametrize(("before", "still_unseen"), [(0.0, 0), (0.08, 3), (0.2, 5)])
def test_objects_that_the_first_weights_trained_on_are_seen(tmp_path, before, still_unseen):
    train(tmp_path / "first", **OBJECTS, holdout=before)
    later = OBJECTS | {"holdout": 0.2, "init": str(tmp_path / "first")}
    summary = train(tmp_path / "later", **later)
    first, log = (read_episodes(tmp_path / name) for name in ("first", "later"))
    never_seen = set(first["concept"][first["split"] == "unseen"])
    unseen = set(log["concept"][log["split"] == "unseen"])
    assert unseen <= never_seen and bool(unseen) == bool(still_unseen)
    table = sweep(later | {"seeds": 1}, tmp_path / "sweep")
    history = pd.read_csv(tmp_path / "later/history.csv")
    places = [summary["accuracy"], evaluate(tmp_path / "later", scores=False)["accuracy"]]
    found = [*("unseen" in p for p in places), "accuracy_unseen" in table]
    assert [*found, "accuracy/unseen" in history] == [bool(still_unseen)] * 4


def table_of(rows, path, digits=12):
    frame = pd.DataFrame(np.c_[np.sin(rows), np.cos(rows)], columns=["a", "b"]).round(digits)
    frame.assign(c=np.where(rows % 2, "odd", "even")).to_csv(path, index=False)
    return SHORT | {"env": "TableRef-v0", "data": str(path), "distractors": 2, "holdout": 0.3}


@pytest.mark.parametrize(
    "rows", [np.arange(60), np.arange(60)[::-1], np.arange(90), np.arange(60) + 30]
)
def test_rows_of_another_table_are_told_by_their_values(tmp_path, rows):
    def unseen(log, values):
        names = set(log["concept"][log["split"] == "unseen"])
        return {values[int(str(name).removeprefix("row "))] for name in names}

    first = np.arange(60)
    train(tmp_path / "first", **table_of(first, tmp_path / "first.csv"))
    trained = set(first) - unseen(read_episodes(tmp_path / "first"), first)
    later = table_of(rows, tmp_path / "later.csv", digits=4) | {"data_seed": 5}
    train(tmp_path / "fresh", **later)
    expected = unseen(read_episodes(tmp_path / "fresh"), rows) - trained
    summary = train(tmp_path / "later", **later, init=tmp_path / "first")
    assert unseen(read_episodes(tmp_path / "later"), rows) == expected != set()

    (tmp_path / "first.csv").unlink()
    assert evaluate(tmp_path / "later", scores=False)["coverage"] == summary["coverage"]
    train(tmp_path / "third", **later, init=tmp_path / "later")
    assert unseen(read_episodes(tmp_path / "third"), rows) == expected


def test_init_is_refused_where_its_table_was_written_over(tmp_path):
    train(tmp_path / "first", **table_of(np.arange(60), tmp_path / "t.csv"))
    later = table_of(np.arange(90), tmp_path / "t.csv") | {"init": tmp_path / "first"}
    with pytest.raises(InputError, match="could pass for unseen"):
        train(tmp_path / "later", **later)
    assert list(train(tmp_path / "later", **later | {"holdout": 0})["accuracy"]) == ["seen"]
    with pytest.raises(InputError, match="could pass for unseen"):
        train(tmp_path / "third", **later | {"init": tmp_path / "later"})


def test_a_sweep_that_miscounted_its_init_takes_no_new_cells(tmp_path):
    train(tmp_path / "first", **OBJECTS)
    settings, out = OBJECTS | {"holdout": 0.2, "init": str(tmp_path / "first")}, tmp_path / "sweep"
    sweep(settings | {"seeds": 1}, out)
    record = json.loads((out / "cells.jsonl").read_text())
    del record["inputs"]  # As in every record of 0.1.0.
    (out / "cells.jsonl").write_text(json.dumps(record))
    with pytest.raises(InputError, match="call objects unseen"):
        sweep(settings | {"seeds": 2}, out)


class Items(Game):
    marked: bool = False
    rare: bool = False
    even_test: bool = False

    @property
    def concept_names(self):
        return [f"item {number}" for number in range(400)]

    def view_spaces(self, role):
        return {"item": spaces.Discrete(400)} if role == "speaker" else {}

    def guess_space(self):
        return spaces.Discrete(400)

    def deal(self, rng, count, split="train"):
        items = rng.integers(400 if split == "test" else 360, size=count)
        if self.rare and not (self.even_test and split == "test"):
            items = rng.zipf(1.3, count) % 400
        group = (items >= 360).astype(int) if self.marked else None
        return Rounds(items, items, {"item": items}, group=group)


class Pointing(Items):
    def guess_space(self):
        return spaces.Box(0, 1, (2,))


@pytest.fixture
def own_games():
    games = {"OtherItems-v0": Items, "Pointing-v0": Pointing}
    for game_id, rules in games.items():
        register_game(game_id, rules)
    yield
    for game_id in games:
        del GAMES[game_id]


def test_a_game_must_mark_the_concepts_that_only_its_test_deals(tmp_path, own_games):
    for attempt in (check_game, lambda env: train(tmp_path / "run", env=env, **SHORT)):
        with pytest.raises(InputError, match=r"Rounds\.group"):
            attempt("OtherItems-v0")
    check_game("OtherItems-v0", rare=True)
    check_game("OtherItems-v0", rare=True, even_test=True)
    assert (
        "unseen" in train(tmp_path / "run", env="OtherItems-v0", marked=True, **SHORT)["accuracy"]
    )


def test_a_subclass_that_trains_on_fewer_objects_must_mark_the_rest():
    class Half(ReconstructionGame):
        def deal(self, rng, count, split="train"):
            rounds = self.rounds_about(rng.integers(9 if split == "test" else 5, size=count))
            return replace(rounds, group=None)

    with pytest.raises(InputError, match=r"Rounds\.group"):
        check_game(Half())


def test_a_guess_that_is_a_point_is_refused(tmp_path, own_games):
    with pytest.raises(InputError, match="Discrete or MultiBinary"):
        train(tmp_path / "run", env="Pointing-v0", **SHORT)


def changing_table(folder, *_):
    def write(seed):
        values = np.random.default_rng(seed).normal(size=(60, 2))
        pd.DataFrame(values, columns=["a", "b"]).to_csv(folder / "t.csv", index=False)

    return SHORT | {"env": "TableRef-v0", "data": str(folder / "t.csv"), "distractors": 2}, write


def changing_run(name):
    def prepare(folder, *_):
        def write(seed):
            shutil.rmtree(folder / "other", ignore_errors=True)
            train(folder / "other", **OBJECTS, seed=seed)

        return OBJECTS | {name: str(folder / "other")}, write

    return prepare


def changing_photographs(folder, photos, tiny):
    def write(seed):
        shutil.copytree(photos, folder / "album", dirs_exist_ok=True)
        if seed:
            shutil.copy(folder / "album/wren/0.png", folder / "album/crow/1.png")

    return tiny("BirdsRef-v1", data_dir=str(folder / "album")), write


@pytest.mark.parametrize("keeps_runs", [True, False])
@pytest.mark.parametrize(
    "prepare", [changing_table, changing_run("speaker"), changing_run("init"), changing_photographs]
)
def test_a_sweep_does_not_mix_cells_from_before_and_after_a_change(
    prepare, keeps_runs, tmp_path, photos, tiny
):
    (settings, write), out = prepare(tmp_path, photos, tiny), tmp_path / "sweep"
    write(0)
    sweep(settings | {"seeds": 1}, out)
    if not keeps_runs:
        shutil.rmtree(out / "runs")
    write(1)
    for more in ({"seeds": 2}, {"seeds": 1, "grid": {"noise": [0.0, 0.1]}}):
        with pytest.raises(InputError, match="changed after cells"):
            sweep(settings | more, out)
    assert len(sweep(settings | {"seeds": 1}, out)) == 1
    write(0)
    assert sweep(settings | {"seeds": 2}, out)["error"].isna().sum() == 2


def test_cells_that_meet_a_change_while_the_sweep_runs_fail(tmp_path):
    settings, write = changing_table(tmp_path)
    write(0)
    grid = {"seeds": 1, "grid": {"noise": [0.0, 0.1]}, "hooks": [lambda run: write(1)]}
    table = sweep(settings | grid, tmp_path / "sweep")
    assert table["error"].fillna("").str.contains("changed while").tolist() == [False, True]


def test_a_population_has_its_accuracy_without_noise(tmp_path):
    grid = {"env": "RefGame-v0", "seeds": 1, "grid": {"noise": [0.0, 0.4]}, "speaker": "scripted"}
    table = sweep(grid | {"learner": "gumbel", "steps": 800, "listeners": 2}, tmp_path)
    assert table["population_noiseless_accuracy_seen"].tolist() == [1, 1]
    assert table["population_accuracy_seen"].tolist() == pytest.approx([1, 0.55], abs=0.12)


def test_noise_is_told_from_a_failure_to_learn(tmp_path, emcom):
    grid = {"env": "RefGame-v0", "seeds": 3, "grid": {"noise": [0.0, 0.4]}, "speaker": "scripted"}
    table = sweep(grid | {"learner": "gumbel", "steps": 400}, tmp_path / "sweep")
    means = table.groupby("noise")[["accuracy_seen", "noiseless_accuracy_seen"]].mean()
    assert means["noiseless_accuracy_seen"].tolist() == [1, 1]
    assert means["accuracy_seen"].tolist() == pytest.approx([1, 0.55], abs=0.12)
    rows = compare(tmp_path / "sweep", by="noise").table.set_index("score")["difference"]
    assert rows["noiseless_accuracy_seen"] == 0 and rows["accuracy_seen"] < -0.3
    noisy = tmp_path / "sweep" / table["run"].iloc[-1]
    assert "Without the channel's noise: seen 100" in emcom("evaluate", noisy).out
