"""What the table games make of arrays, data frames and files."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from emcom.envs import make_game
from emcom.envs.worlds.table import source
from emcom.metrics.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:not taken as features")
NUMBERS = np.random.default_rng(0).normal(size=(60, 3)).round(3)


def world(data, **settings):
    return make_game("TableRef-v0", data=data, **{"scale": False} | settings).world


def taken(data, **settings):
    return [column.name for column in world(data, **settings).table.features]


@pytest.fixture
def frame():
    return pd.DataFrame(NUMBERS, columns=["a", "b", "c"]).assign(site=["wood", "lake"] * 30)


@pytest.fixture
def csv(tmp_path):
    def write(frame, **options):
        frame.to_csv(tmp_path / "table.csv", **{"index": False} | options)
        return tmp_path / "table.csv"

    return write


def test_every_format_gives_the_same_features_and_fingerprint(frame, csv, tmp_path):
    arrays = {name: np.array(cells.tolist()) for name, cells in frame.items()}
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    np.savez(tmp_path / "t.npz", **arrays)
    np.save(tmp_path / "t.npy", np.rec.fromarrays(arrays.values(), names=list(arrays)))
    files = [tmp_path / f"t.{suffix}" for suffix in ("parquet", "jsonl", "npz", "npy")]
    expected = pd.get_dummies(frame).to_numpy(np.float32)
    for data in [frame, arrays, csv(frame), *files]:
        np.testing.assert_array_equal(world(data).features, expected)
        assert world(data).fingerprint() == world(frame).fingerprint()
    european = csv(frame, sep=";", decimal=",", encoding="utf-8-sig")
    for settings in ({}, {"decimal": ","}):
        np.testing.assert_array_equal(world(european, **settings).features, expected)


def test_vectors_come_in_any_container(csv, tmp_path):
    import torch
    from scipy import sparse

    np.save(tmp_path / "t.npy", NUMBERS)
    np.savez(tmp_path / "t.npz", X=NUMBERS, y=np.arange(60) % 2)
    embedded = pd.DataFrame({"word": [f"w{n}" for n in range(60)], "vector": list(NUMBERS)})
    embedded.to_parquet(tmp_path / "t.parquet")
    held = [NUMBERS.tolist(), NUMBERS[:, None], torch.tensor(NUMBERS), sparse.csr_array(NUMBERS)]
    for data in [*held, embedded, *tmp_path.iterdir(), csv(embedded)]:
        np.testing.assert_array_equal(world(data).features, NUMBERS.astype(np.float32))
    assert world(embedded).concept_names[7] == "w7"


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("named", [True, False])
def test_digits_give_their_64_pixels_however_pandas_saved_them(index, named, csv):
    digits = load_digits(as_frame=named)
    file = csv(pd.DataFrame(digits.data).assign(target=digits.target), index=index)
    with pytest.warns(UserWarning, match="'target' .it seems to hold classes.*64 columns") as said:
        np.testing.assert_array_equal(world(file).features, digits.data)
    assert ("it is an index" in str(said[0].message)) == index


@pytest.mark.parametrize("name", ["Unnamed: 0", "index", "ID", "sample_id"])
def test_an_index_is_a_feature_only_on_request(name, frame, tmp_path):
    indexed = frame.assign(**{name: np.random.default_rng(0).permutation(60)})
    assert taken(indexed) == list(frame)
    assert taken(indexed, columns=f"a,{name}") == ["a", name]
    frame.sample(frac=1, random_state=0).to_parquet(tmp_path / "t.parquet")
    assert taken(tmp_path / "t.parquet") == list(frame)


def test_a_measure_that_is_named_like_an_index_is_kept_in_silence(frame):
    data = frame.assign(**{"body mass index": NUMBERS[:, 0] + 25, "y": 1, "store_id": [1, 2] * 30})
    with warnings.catch_warnings(action="error"):
        assert taken(data) == list(data)


@pytest.mark.parametrize(
    "cells, words",
    [
        (["oak", "NA", "elm"] * 20, "'NA', which may mark a missing value.*drop_incomplete"),
        (["oak", "?"] * 30, "missing value"),
        (["Crow", "crow"] * 30, "'Crow' and 'crow' may be one value"),
        (["1.5 cm", "3.0 cm", "12 cm"] * 20, "numbers with a unit"),
        (["2 kg", "250 g", "3 kg"] * 20, "numbers with a unit"),
        ([f"{n}.5mm" for n in range(60)], "numbers with a unit"),
        (["2024-03-01", "2024-04-17"] * 30, "dates"),
        (["1/31/2024", "2/1/2024 10:30"] * 30, "dates"),
        (["31 Jan 2024", "Feb 1, 2024"] * 30, "dates"),
    ],
)
def test_a_doubtful_column_is_refused_until_it_is_named(cells, words, frame, csv):
    for data in (frame.assign(odd=cells), csv(frame.assign(odd=cells))):
        with pytest.raises(InputError, match=f"column 'odd'.*{words}.*categorical"):
            world(data)
        assert world(data, categorical="odd").features.shape[1] == 5 + len(set(cells))


@pytest.mark.parametrize(
    "cells",
    [["EU", "NA", "SA"], ["none", "mild"], ["+", "-"], ["1st", "2nd", "3rd"], ["may", "june"]],
)
def test_plain_categories_are_taken(cells, frame):
    assert world(frame.assign(odd=np.resize(cells, 60))).features.shape[1] == 5 + len(cells)


def test_letter_case_can_be_folded(frame):
    typed = frame.assign(site=["Wood", "lake.", *frame["site"][2:]])
    np.testing.assert_array_equal(world(typed, fold_case=True).features, world(frame).features)


def test_a_column_that_counts_the_rows_is_an_index(frame):
    assert taken(frame.assign(n=range(1, 61), year=range(1960, 2020))) == [*frame, "year"]
    assert taken(frame.assign(n=range(60)), columns="a,n") == ["a", "n"]


def test_incomplete_rows_can_be_left_out(frame, csv):
    holed = frame.astype(object).assign(remark=["", "x"] * 30)
    holed.loc[3, "a"], holed.loc[10, "b"], holed.loc[11, "site"] = "NA", None, "?"
    labels = np.resize(["p", "q", "r"], 60).astype(object)
    labels[20] = None
    rest = frame.drop([3, 10, 11, 20])
    for data in (holed, csv(holed)):
        with pytest.warns(UserWarning, match="4 of 60 rows have a missing value"):
            found = world(data, label=labels, ignore="remark", drop_incomplete=True)
        assert found.fingerprint() == world(rest, label=labels[rest.index]).fingerprint()


def test_settings_and_types_choose_the_columns(frame):
    data = frame.assign(code=[1, 5, 9] * 20)
    assert taken(data, ignore=["B", "site"]) == ["a", "c", "code"]
    assert taken(data, label="site") == ["a", "b", "c", "code"]
    assert world(data).features.shape[1] == 6
    assert world(data, categorical="code").features.shape[1] == 8
    assert world(data.astype({"code": "category"})).features.shape[1] == 8


@pytest.mark.parametrize(
    "column, cell, words",
    [
        ("b", None, "has no value"),
        ("b", "NA", "has no value"),
        ("site", None, "has no value"),
        ("b", -np.inf, "is infinite"),
        ("b", 1e300, "is infinite or too large"),
        ("b", "1,5", "has '1,5'.*set decimal to ','"),
        ("b", "about 3", "has 'about 3'.*categorical"),
    ],
)
def test_a_bad_cell_is_named(column, cell, words, frame, csv):
    frame = frame.astype(object)
    frame.loc[7, column] = cell
    with pytest.raises(InputError, match=f"^row 7, column '{column}' {words}"):
        world(frame.infer_objects())
    with pytest.raises(InputError, match=f"table.csv: line 9, column '{column}' {words}"):
        world(csv(frame))


@pytest.mark.parametrize(
    "data, settings, words",
    [
        (None, {}, "needs a table"),
        ("nowhere.csv", {}, "there is no file"),
        (np.empty((0, 3)), {}, "no rows"),
        ([[1, 2], [3]], {}, "same length"),
        ({"a": [1, 2], "b": [3]}, {}, "a has 2, b has 1"),
        (pd.DataFrame({"v": [[1, 2], [3]]}), {}, "row 1, column 'v' has 1 values"),
        (pd.DataFrame({"t": pd.date_range("2020", periods=60)}), {}, "column 't' holds datetime"),
        (pd.DataFrame(NUMBERS, columns=[*"aab"]), {}, "two columns are named 'a'"),
        ({"name": ["x", "y"]}, {}, "no column is left.*names the rows"),
        ({"mass": [1, 2]}, {"label": "mas"}, "did you mean 'mass'"),
        (NUMBERS, {"label": [0, 1]}, "one class for each row"),
        (NUMBERS, {"label": [0, None] * 30}, "row 1, column 'label' has no value"),
        ({"w": [f"w{n // 2}" for n in range(2_002)]}, {}, "1,001 categories"),
        (np.broadcast_to(0.0, (1_000_001, 1)), {}, "limits are 1,000,000 rows"),
        (np.broadcast_to(0.0, (20, 10_001)), {}, "10,000 numbers a row"),
    ],
)
def test_a_mistake_is_explained(data, settings, words):
    with pytest.raises(InputError, match=words):
        world(data, **settings)


def test_a_file_with_no_header_does_not_lose_its_first_row(frame, csv):
    with pytest.raises(InputError, match="header may be missing"):
        world(csv(frame, header=False))
    assert taken(csv(frame, header=[400, 410, 420, "site"]), header=True)[0] == "400"


def test_pickles_and_damaged_arrays_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", NUMBERS.astype(object))
    np.savez(tmp_path / "objects.npz", NUMBERS.astype(object))
    for save, name in [(np.save, "cut.npy"), (np.savez, "cut.npz")]:
        save(tmp_path / name, NUMBERS)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:500])
    (tmp_path / "empty.npy").touch()
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match="damaged, or holds pickled objects"):
            world(file)


def test_a_large_parquet_file_is_refused_by_its_footer(frame, tmp_path, monkeypatch):
    frame.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(source, "MAX_VALUES", 100)
    monkeypatch.delattr("pyarrow.parquet.ParquetFile.read")
    with pytest.raises(InputError, match="60 rows of 4 numbers"):
        world(tmp_path / "t.parquet")


def test_a_game_keeps_its_copy_and_a_changed_file_is_read_again(frame, csv):
    array = NUMBERS.copy()
    game = make_game("TableRef-v0", data=array, scale=False)
    array[:] = 0
    assert game.world.features.any()
    before, after = (world(csv(data)).fingerprint() for data in (frame, frame.assign(b=-frame.b)))
    assert [name for name in frame if before["columns"][name] != after["columns"][name]] == ["b"]


def test_names_of_any_type_name_the_rows():
    names = np.array([f"w{n}" for n in range(60)], "S")
    assert taken({"word": names, "vector": NUMBERS}) == ["vector"]
