"""A table gives the same cells however it was saved, or is refused with the cause."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from emcom.envs import make_game
from emcom.metrics import InputError, read_episodes, read_table
from emcom.metrics.io import parquet, tables

pytestmark = pytest.mark.filterwarnings("ignore:not taken as features")


def table_of(seed, kinds):
    rng = np.random.default_rng(seed)
    make = {
        "n": lambda: rng.normal(20, 9, 30).round(2),
        "i": lambda: rng.integers(50, size=30),
        "c": lambda: rng.choice(["ash", "elm", "fir", "yew"], 30),
        "p": lambda: rng.choice(["dark red", "pale blue", "teal"], 30),
    }
    names = ["girth", "height", "kind", "soil"]
    return pd.DataFrame({name: make[kind]() for name, kind in zip(names, kinds, strict=False)})


def aligned(table, header):
    return table.replace(" ", "_", regex=True).to_string(index=False, header=header)


FORMS = {
    **{
        name: lambda table, header, mark=mark: table.to_csv(sep=mark, index=False, header=header)
        for name, mark in {"commas": ",", "semicolons": ";", "tabs": "\t", "bars": "|"}.items()
    },
    "spaces": lambda table, header: table.to_csv(sep=" ", index=False, header=header),
    "quoted": lambda table, header: table.to_csv(index=False, header=header, quoting=1),
}
CHANGES = {
    "as it is": lambda text: text,
    "title": lambda text: f"Trees\n\n{text}",
    "comments": lambda text: f"# Exported: today\n# By: the forest office of the north\n{text}",
    "blank rows": lambda text: text.replace("\n", "\n\n  \n", 3) + "\n\n",
    "CR": lambda text: text.replace("\n", "\r"),
    "mixed ends": lambda text: text.replace("\n", "\r\n", 4),
    "fence": lambda text: f"```csv\n{text}```\n",
}


@pytest.fixture
def save(tmp_path):
    def write(text, name="table.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("form", FORMS)
def test_no_form_loses_or_gains_a_row(save, form, change):
    for seed, kinds in enumerate(["nnc", "ccc", "icp", "cc", "nn", "pcni"]):
        table = table_of(seed, kinds)
        cells = table.astype(str).to_numpy().tolist()
        named = read_table(save(CHANGES[change](FORMS[form](table, True))))
        assert (list(named), named.to_numpy().tolist()) == (list(table), cells)
        bare = save(CHANGES[change](FORMS[form](table, False)))
        with pytest.raises(InputError, match="--no-header"):
            read_table(bare)
        found = read_table(bare, header=False)
        assert (list(found), found.to_numpy().tolist()) == (list("1234"[: len(kinds)]), cells)


@pytest.mark.parametrize(
    ("above", "below", "cause"),
    [
        ("Survey,,\n,,\n", ",,\n", None),
        ("Details,,Values\n", "", None),
        ("sep=,\n", "", None),
        ("Trees,north,spring\n", "", "line 2 is unlike the rows below"),
        ("", "Total,,\n", "line 32 sums up"),
        ("", "ash,elm\n", "line 32 has 2 cells"),
        ("", "ash,elm,fir,yew\n", "line 32 has 4 cells"),
        ("", 'ash,"elm,fir\nash,"elm,fir\n', "line 33 is broken"),
    ],
)
def test_what_stands_around_a_table(save, above, below, cause):
    table = table_of(0, "ccc")
    file = save(above + table.to_csv(index=False) + below)
    if cause:
        with pytest.raises(InputError, match=cause):
            read_table(file)
    else:
        assert read_table(file).to_numpy().tolist() == table.to_numpy().tolist()


def test_lines_are_counted_past_a_cell_with_a_line_break(save):
    assert read_table(save('a,b\n"x\ny",1\n\nz,2\n'), ["a"]).index.tolist() == [2, 5]


def test_two_marks_that_could_part_the_cells(save):
    file = save("p;q,a\np;r,b\ns;q,c\n")
    with pytest.raises(InputError, match="--delimiter"):
        read_table(file, header=False)
    assert read_table(file, header=False, delimiter=",")["1"].tolist() == ["p;q", "p;r", "s;q"]
    assert read_table(save("0,5;1,5\n2,5;3,5\n"), header=False)["2"].tolist() == ["1,5", "3,5"]


def features(file, **settings):
    table = make_game("TableRef-v0", data=file, distractors=2, **settings).world.table
    values = [
        c.texts().tolist() if c.categories else c.values[:, 0].tolist() for c in table.features
    ]
    return values, table.row_names and table.row_names.texts().tolist()


def test_aligned_columns_and_places(save):
    table = table_of(0, "nnc")
    expected = list(table.to_dict("list").values())
    for header, settings in ((True, {}), (False, {"header": False})):
        file = save(aligned(table, header), "table.data")
        assert features(file, **settings)[0] == expected
        assert features(file, ignore=2, **settings)[0] == expected[::2]


@pytest.mark.parametrize(("mark", "quote"), [(" ", '"'), ("\t", ""), (",", '"')])
def test_the_header_of_r_is_a_cell_short(save, mark, quote):
    table = table_of(0, "nnc").set_axis([f"tree{number}" for number in range(30)])
    text = table.to_csv(sep=mark, index_label=False, quoting=2 if quote else 0)
    assert features(save(text)) == (list(table.to_dict("list").values()), list(table.index))


@pytest.mark.parametrize("counts", ["", "30 4\n"])
def test_word_vectors(save, counts):
    words = ['"', ",", "nan", "#", "1990", "The", "the", "total", *(f"w{n}" for n in range(22))]
    vectors = np.random.default_rng(0).normal(size=(30, 4)).round(4)
    lines = (
        " ".join(map(str, [word, *row])) + " \n" for word, row in zip(words, vectors, strict=True)
    )
    file = save(counts + "".join(lines))
    assert features(file, header=None if counts else False) == (vectors.T.tolist(), words)


def test_arff(save):
    table = table_of(0, "nnc")
    head = "% trees\n@relation t\n@attribute girth numeric\n@attribute height real\n"
    head += "@attribute kind {ash,elm,fir,yew}\n@data\n"
    text = head + table.to_csv(index=False, header=False)
    assert features(save(text))[0] == list(table.to_dict("list").values())
    with pytest.raises(InputError, match="ARFF"):
        features(save(text.replace("real", "string")))


def test_a_workbooks_first_sheet(tmp_path):
    table = table_of(0, "nic").assign(word=["007", "kiro", "tabu"] * 10, won=[True, False] * 15)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        table.to_excel(book, sheet_name="trees", index=False, startrow=3)
        book.sheets["trees"]["A1"] = "A survey"
        table[:2].to_excel(book, sheet_name="other")
    with pytest.warns(UserWarning, match="'trees'"):
        assert features(tmp_path / "book.xlsx", columns="girth,height,kind") == features(
            table.iloc[:, :3]
        )
    table.to_csv(tmp_path / "same.csv", index=False)
    flags = {"meaning": "height,kind", "message": "word", "correct": "won"}
    from_book, from_text = (read_episodes(tmp_path / n, **flags) for n in ("book.xlsx", "same.csv"))
    assert from_book.drop(columns="girth").equals(from_text.drop(columns="girth"))


def test_columns_of_a_log_by_place(save):
    text = "1\t4\t1\tKA\n1\t5\t2\tNA\n1\t6\t2\tMU\n"
    log = read_episodes(save(text), header=False, concept=3, message="4", chars=False)
    assert log[["concept", "message"]].to_numpy().tolist() == [
        ["1", ["KA"]],
        ["2", ["NA"]],
        ["2", ["MU"]],
    ]
    for bare in (text, "cat,kiro\nhen,tabu\n", "0,1,ka\n1,1,mu\n0,0,li\n"):
        with pytest.raises(InputError, match="--no-header"):
            read_episodes(save(bare), concept=1, message=2)
    assert len(read_episodes(save("n,said\n1,a\n2,b\n"), concept=1, message=2)) == 2
    corpus = read_episodes(save("5 1\n2 7\n"), header=False, message=1)
    assert corpus["message"].tolist() == [[5, 1], [2, 7]]


def test_a_file_past_a_limit_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(tables.MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="up to 1,000,000,000 bytes"):
        read_episodes(tmp_path / "huge.csv")
    table_of(0, "nn").to_parquet(tmp_path / "long.parquet")
    monkeypatch.setattr(parquet, "MAX_ROWS", 29)
    with pytest.raises(InputError, match="30 rows"):
        read_episodes(tmp_path / "long.parquet")
    table_of(0, "nn").to_excel(content := io.BytesIO(), index=False)
    with zipfile.ZipFile(content) as small, zipfile.ZipFile(tmp_path / "far.xlsx", "w") as far:
        for name in small.namelist():
            far.writestr(name, small.read(name).replace(b"A1:B31", b"A1:XFD1048576"))
    with pytest.raises(InputError, match="50,000,000 cells"):
        read_table(tmp_path / "far.xlsx")


def test_the_header_of_numpy_is_a_comment(tmp_path):
    np.savetxt(tmp_path / "t.txt", table_of(0, "nn"), header="two trees\ngirth height")
    table = read_table(tmp_path / "t.txt")
    assert table.astype(float).reset_index(drop=True).equals(table_of(0, "nn"))


def test_a_header_may_leave_a_column_unnamed(save):
    text = table_of(0, "nnc").to_csv(index=False).replace("kind", "")
    for header in (None, True):
        assert read_table(save(text), header=header).shape == (30, 3)
    with pytest.raises(InputError, match="a column has no name"):
        features(save(text))
    assert len(features(save(text), ignore=3)[0]) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Low,Sand\n" + "low,sand\nmid,peat\n" * 9, "--no-header"),
        ("a,b\n" + "1.5,2\n" * 6 + "9,12\n", "line 8 sums up"),
        ("a,b\n" + "1.5,x\n" * 6 + "9,All\n", "line 8 sums up"),
        ("a,b\n1,x\nb,a\ny,2\n", "line 3 is the header again"),
        ('a\tb\n1\t"big one\n2\tx\n3\tthe red one"\n4\ty\n', "quote on line 2"),
        ("girth height\n" + "".join(f"{n}.5 cm 0.4\n" for n in range(9)), "has 3 cells"),
    ],
)
def test_other_rows_that_are_no_data(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(text))


def test_cells_that_start_with_a_hash_and_aligned_columns_with_a_tab(save):
    assert len(read_table(save("#ff0100 KA\n#00ff00 MU\nblue KA\n"), header=False)) == 3
    cars = "".join(f'{n}.0   8   30{n}.0\t"car {n}"\n' for n in range(9))
    assert read_table(save(cars), header=False).iloc[1].tolist() == ["1.0", "8", "301.0", "car 1"]


def test_the_names_of_vectors_never_become_features(save):
    vectors = np.random.default_rng(0).normal(size=(30, 4)).round(4)

    def text(words):
        return "".join(
            " ".join(map(str, [w, *row])) + "\n" for w, row in zip(words, vectors, strict=True)
        )

    assert len(features(save("30 4\n" + text(range(100, 160, 2))))[0]) == 4
    words = ["nan", "?", *(f"w{n}" for n in range(28))]
    assert features(save(text(words)), header=False, drop_incomplete=True)[1] == words
    with pytest.raises(InputError, match="'w0' more than once"):
        features(save(text(["w0", "x", *words[2:]])), header=False)


def test_an_empty_first_sheet(tmp_path):
    pd.DataFrame().to_excel(tmp_path / "empty.xlsx")
    with pytest.raises(InputError, match="first sheet, is empty"):
        read_table(tmp_path / "empty.xlsx")
