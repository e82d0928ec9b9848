"""Kinds of log that are easy to misread. Each gives the right value, or is refused."""

import csv
import gzip
import json
import sys
import zipfile
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import pdist
from scipy.stats import entropy, spearmanr

from emcom.metrics import posdis, read_episodes, topsim, write_episodes
from emcom.metrics.io.tables import read_table

GRID = list(product(range(3), repeat=2))
WORDS = [("ba", "do", "fu")[a] + ("gi", "he", "jy")[b] for a, b in GRID]
NAMED = [(("fox", "hen", "elk")[a], ("red", "blue", "teal")[b]) for a, b in GRID]


def save(header, rows, name="log.csv", delimiter=",", encoding="utf-8"):
    with open(name, "w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([header.split(), *rows])
    return name


def pairs(meanings, messages, **how):
    return save("meaning message", zip(meanings, messages, strict=True), **how)


@pytest.fixture
def score(emcom):
    return lambda *words: emcom("score", *words, "--json").json


def noted(scores, *words):
    notes = [*scores.get("log_notes", []), *scores["notes"].values()]
    return any(all(word in note for word in words) for note in notes)


def edit_distances(sequences):
    return [Levenshtein.distance(a, b) for a, b in combinations(sequences, 2)]


MEANINGS = {
    "digits": [f"{a + 1}{b + 1}" for a, b in GRID],
    "digits from 0": [f"{a}{b}" for a, b in GRID],
    "long digits": [f"{'1' * 20}{a}{b}" for a, b in GRID],
    **{mark: [mark.join(pair) for pair in NAMED] for mark in [*";|_-/+:&. ,", "::", "; ", " - "]},
    "numbers with a mark": [f"{a - 1}_{b - 1}" for a, b in GRID],
    "names with numbers": [f"shape_{a}-hue_{b}" for a, b in GRID],
    "spaces in a value": [f"{'big ' * (a == 'elk')}{a};{b}" for a, b in NAMED],
    "phrases": [f"{'big ' * (a == 'elk')}{a}, {'pale ' * (b == 'red')}{b}" for a, b in NAMED],
    "a vector": [f"[{a};{b}]" for a, b in GRID],
    "tuples": list(map(str, NAMED)),
    "some as floats": [f"{a} {float(b) if a else b}" for a, b in GRID],
}


@pytest.mark.parametrize("form", MEANINGS)
def test_the_command_and_the_functions_read_meanings_alike(score, form):
    scores = score(pairs(MEANINGS[form], WORDS), "--chars")
    assert scores["topsim"] == pytest.approx(1) == topsim(MEANINGS[form], WORDS)
    assert scores["posdis"] == pytest.approx(1) == posdis(MEANINGS[form], WORDS)


@pytest.mark.parametrize("form", ["{} {}", "{},{}", "[{}, {}]", "{}-{}", "{}; {}", "{}|{}"])
def test_the_command_and_the_functions_read_messages_alike(score, form):
    said = [form.format((7, 10, 11)[a], (1, 12, 110)[b]) for a, b in GRID]
    scores = score(pairs(MEANINGS[" "], said))
    assert scores["topsim"] == pytest.approx(1) == topsim(GRID, said)


@pytest.mark.parametrize("seed", range(5))
def test_random_logs_score_the_same_from_cells_as_from_values(score, seed):
    rng = np.random.default_rng(seed)
    meanings = rng.integers(0, 4, (30, 3))
    said = [rng.integers(0, 12, rng.integers(1, 5)).tolist() for _ in meanings]
    expected = spearmanr(pdist(meanings, "hamming"), edit_distances(said)).statistic
    for between, within in zip(["", " ", ";", "-"], [" ", "|", ",", "_"], strict=True):
        cells = [between.join(map(str, row)) for row in meanings]
        texts = [within.join(map(str, row)) for row in said]
        assert score(pairs(cells, texts), "--only", "topsim")["topsim"] == pytest.approx(expected)
        assert topsim(cells, texts, pairs="all") == pytest.approx(expected)


def test_a_division_that_no_flag_asked_for_is_noted_and_can_be_undone(score):
    for form in ("digits", ";"):
        file = pairs(MEANINGS[form], WORDS)
        assert noted(score(file, "--chars"), "divided", "--meaning-separator")
        whole = score(file, "--chars", "--meaning-separator", "none")
        assert whole["posdis"] is None
        assert "single attribute" in whole["notes"]["topsim"]


@pytest.mark.parametrize("mark", ["x", "", " by "])
def test_any_mark_can_be_named(score, mark):
    file = pairs([f"{'pqr'[a]}{mark}{'stu'[b]}" for a, b in GRID], WORDS)
    assert score(file, "--chars", "--meaning-separator", mark)["topsim"] == pytest.approx(1)


def test_sizes_of_two_digits_are_numbers_to_euclidean_distance(score):
    sizes, said = [19, 21, 35, 48, 52, 90], ["a" * n for n in range(1, 7)]
    expected = spearmanr(pdist(np.c_[sizes]), edit_distances(said)).statistic
    scores = score(pairs(sizes, said), "--chars", "--meaning-distance", "euclidean")
    assert scores["topsim"] == pytest.approx(expected)
    assert topsim(list(map(str, sizes)), said, "euclidean") == pytest.approx(expected)


def test_rows_in_which_nobody_spoke(score, emcom):
    rows = [("watch", *pair, "") for pair in GRID]
    rows += [("say", *pair, word) for pair, word in zip(GRID, WORDS, strict=True)]
    flags = save("phase size hue message", rows), "--meaning", "size,hue", "--chars"
    assert emcom("score", *flags).refused("line 2", "empty", "--where")
    assert noted(score(*flags, "--literal"), "9 of 18 messages")
    for condition in ("phase=say", "Phase != watch", "message!="):
        scores = score(*flags, "--where", condition)
        assert (scores["rounds"], scores["topsim"]) == (9, pytest.approx(1))
        assert noted(scores, "9 of 18 rows")
    assert emcom("score", *flags, "--where", "phase=sya").refused("'sya'", "'watch', 'say'")
    assert emcom("score", *flags, "--where", "fase=say").refused("'phase'", "--where")
    assert emcom("score", *flags, "--where", "phase!=wacth").refused("no row has 'wacth'")
    assert emcom("score", *flags, "--where", "say").refused("COLUMN=VALUE")


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("gen=1", "bc"),
        ({"gen": 1}, "bc"),
        ("gen=0,2", "ad"),
        (["gen=0", "GEN=2.0"], "ad"),
        ({"gen": [0, 1], "ok": True}, "ab"),
        (["gen!=0", "ok=true"], "b"),
        ("remark=x,y", "a"),
    ],
)
def test_where_picks_rows_before_they_are_read(emcom, where, kept):
    rows = [(0, "TRUE", "x,y", 1, "a"), (1, "TRUE", "x", 2, "b"), (1.0, "FALSE", "y", 3, "c")]
    rows += [(2, "FALSE", "", 4, "d"), (3, "FALSE", "no meaning", "", "e")]
    log = read_episodes(save("gen ok remark meaning message", rows), where=where)
    assert "".join(said for (said,) in log["message"]) == kept


def test_where_picks_rounds_of_emcoms_own_log(tmp_path):
    frame = pd.DataFrame({"message": [[1], [2], [3]], "step": [0, 10, 10]})
    write_episodes(tmp_path / "episodes.parquet", frame, {"env": "Toy-v0", "guess": "labels"})
    log = read_episodes(tmp_path, where="step=10")
    assert (np.concatenate(log["message"]).tolist(), log.attrs["emcom"]["guess"]) == (
        [2, 3],
        "labels",
    )


@pytest.mark.parametrize("spell", [str, " ".join, lambda f: f"{f[0]}({','.join(f[1:])})"])
def test_meanings_of_unequal_length(score, spell):
    formulas = [["red"], ["not", "red"], ["and", "red", "box"], ["or", "blue", "box"], ["box"]]
    said = [[1], [2, 1], [3, 1, 4], [5, 6, 4], [4, 4]]
    cells = list(map(spell, formulas))
    expected = spearmanr(edit_distances(formulas), edit_distances(said)).statistic
    scores = score(pairs(cells, said), "--meaning-distance", "edit")
    assert scores["topsim"] == pytest.approx(expected) == topsim(cells, said, "edit")
    unaided = score(pairs(cells, said))
    assert unaided["topsim"] is None
    assert noted(unaided, "line 3", "--meaning-distance edit")


CORPUS = [[5, 1], [5, 1], [8], [2, 2, 6]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, CORPUS))),
        ("a.txt", "\n".join(map(json.dumps, CORPUS))),
        ("a.json", json.dumps(CORPUS, indent=1)),
        ("a.jsonl", "\n".join(json.dumps({"message": said}) for said in CORPUS)),
        ("a.csv", "message\n5 1\n5 1\n8\n2 2 6\n"),
    ],
)
def test_a_corpus_with_no_meanings(score, name, content):
    Path(name).write_text(content)
    scores = score(name)
    assert scores["message_entropy"] == pytest.approx(entropy([2, 1, 1]))
    assert (scores["mean_length"], scores["topsim"]) == (2, None)


def test_meanings_that_were_not_named_are_asked_for(score):
    file = save("size hue message", [(*pair, "a") for pair in GRID])
    assert noted(score(file), "--meaning", "size, hue")


def test_groups_by_several_columns(score, emcom):
    arbitrary = [WORDS[i] for i in (0, 4, 8, 5, 6, 1, 7, 2, 3)]
    languages = {(0, 0): WORDS, (0, 1): arbitrary, (1, 0): arbitrary, (1, 1): WORDS}
    rows = [(*key, *GRID[i], words[i]) for key, words in languages.items() for i in range(9)]
    flags = save("chain gen a b message", rows), "--meaning", "a,b", "--chars"
    groups = score(*flags, "--group-by", "chain,gen")["splits"]
    assert [group["topsim"] for group in groups.values()] == pytest.approx([1, -1, -1, 1])
    assert emcom("report", *flags, "--group-by", "chain,gen", "--where", "chain=1").code == 0
    page = Path("log.report.html").read_text("utf-8")
    assert [name in page for name in groups] == [False, False, True, True]
    assert "18 of 36 rows" in page


@pytest.mark.parametrize(
    ("meanings", "guesses", "accuracy"),
    [
        (MEANINGS["tuples"], range(9), None),
        (MEANINGS["digits"], range(9), None),
        (MEANINGS[" "], range(10, 19), None),
        (MEANINGS[" "], MEANINGS["digits"], None),
        ([a + b for a, b in NAMED], range(9), None),
        (MEANINGS[" "], MEANINGS["_"], 1),
        (MEANINGS[";"], MEANINGS["tuples"], 1),
        (MEANINGS["digits"], MEANINGS["digits"][:1] * 9, 1 / 9),
    ],
)
def test_guesses_in_another_form_are_not_called_wrong(score, meanings, guesses, accuracy):
    scores = score(save("meaning message guess", zip(meanings, WORDS, guesses, strict=True)))
    assert scores["accuracy"] == accuracy
    assert accuracy or "guess" in scores["notes"]["accuracy"]


@pytest.mark.parametrize("sizes", [[0.8, 1.2, 1.8, 2.2, 2.8], [-0.5, 1, 1.25, 2, 10.5]])
def test_a_comma_that_may_be_a_decimal_mark(score, sizes):
    said = ["a" * n for n in range(1, 6)]
    file = pairs([str(size).replace(".", ",") for size in sizes], said, delimiter=";")
    flags = file, "--chars", "--meaning-distance", "euclidean"
    expected = spearmanr(pdist(np.c_[sizes]).round(9), edit_distances(said)).statistic
    for more in ([], ["--decimal", ","]):
        assert score(*flags, *more)["topsim"] == pytest.approx(expected)
    assert score(file, "--chars")["topsim"] == pytest.approx(expected)


def test_decimal_commas_in_vectors_and_columns(emcom):
    rows = [("0,5 1", "1,5", "2", "0,25 1,5"), ("2 1,5", "3", "0,5", "1 0,5")]
    file = save("meaning x y message", rows, delimiter=";")
    log = read_episodes(file, decimal=",")
    assert log["meaning"].tolist() == [[0.5, 1], [2, 1.5]]
    assert log["message"].tolist() == [[0.25, 1.5], [1, 0.5]]
    assert read_episodes(file, meaning="x,y", decimal=",")["meaning"][0] == [1.5, 2]
    file = pairs(["1.234", "0,5"], "ab", delimiter=";")
    assert emcom("score", file, "--decimal", ",").refused("line 2", "1.234", "point")


def test_text_that_is_not_unicode_needs_its_encoding(emcom):
    words = ["жлм"[a] + "пся"[b] for a, b in GRID]
    file = pairs(MEANINGS[" "], words, encoding="cp1251")
    assert emcom("score", file).refused("line 2", "not UTF-8", "--encoding")
    assert emcom("score", file, "--encoding", "ascii").refused("line 2", "--encoding")
    assert emcom("score", file, "--encoding", "klingon").refused("unknown encoding")
    assert read_episodes(file, encoding="cp1251")["message"].tolist() == list(map(list, words))
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        log = read_episodes(pairs(MEANINGS[" "], words, encoding=encoding))
        assert log["message"].tolist() == list(map(list, words))


def test_a_file_cut_within_a_character(emcom):
    file = Path(pairs(MEANINGS[" "], ["äöü"[a] + "éèê"[b] for a, b in GRID]))
    file.write_bytes(file.read_bytes().rstrip()[:-1])
    assert emcom("score", file, "--chars").refused("line 10", "not UTF-8")


@pytest.mark.parametrize("tail", ["", "x"])
def test_a_cell_may_be_longer_than_the_csv_modules_limit(emcom, tail):
    limit = csv.field_size_limit()
    log = read_episodes(pairs(["1" * 200_000 + tail, "2"], ["7 " * 100_000, "8"]))
    assert list(map(len, log["message"])) == [100_000, 1]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("field", ["meaning", "message", "concept", "split", "remark", "k\ud83d"])
def test_half_of_a_character_in_json(emcom, field):
    records = [{"meaning": "p", "message": "q", "concept": "r", "split": "s"} for _ in range(2)]
    records[1][field] = "a\ud83d"
    Path("log.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert "line 2 has half of a character" in emcom("score", "log.jsonl").out
    if field == "concept":
        assert emcom("report", "log.jsonl").code == 0


FRAME = pd.DataFrame({"meaning": list(map(list, NAMED)), "message": list(map(list, WORDS))})
NESTED = [
    {"message": list(word), "meaning": dict(sorted({"a": a, "b": b}.items(), reverse=i % 2))}
    for i, ((a, b), word) in enumerate(zip(NAMED, WORDS, strict=True))
]


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_json(),
        FRAME.to_json(orient="records", indent=2),
        FRAME.to_json(orient="records", lines=True),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"seed": 1, "rounds": FRAME.to_dict("records")}),
        json.dumps(NESTED),
    ],
    ids=["pandas", "records", "lines", "lists", "wrapped", "nested"],
)
def test_the_usual_shapes_of_json(emcom, content):
    Path("log.json").write_text(content)
    assert read_episodes("log.json")[["meaning", "message"]].equals(FRAME)


def test_messages_as_arrays_print_them(score):
    hot = [np.eye(3)[list(pair)] for pair in GRID]
    for cells in (hot, [vectors.tolist() for vectors in hot]):
        log = read_episodes(pairs(MEANINGS[" "], cells))
        assert log["message"].tolist() == list(map(list, GRID))
    padded = read_episodes(pairs("ab", [np.array([1, np.nan]), np.array([1.0, 2])]))
    assert padded["message"].tolist() == [[1], [1, 2]]
    assert read_episodes(pairs("a", [["k", "o"]]), chars=True)["message"][0] == ["k", "o"]
    vectors = np.random.default_rng(0).normal(size=(9, 3))
    scores = score(pairs(MEANINGS[" "], vectors.tolist()))
    expected = spearmanr(pdist(GRID, "hamming"), pdist(vectors)).statistic
    assert (scores["topsim"], scores["posdis"]) == (pytest.approx(expected), None)


def test_a_number_has_one_value_however_it_is_written(emcom):
    cells = ["-20", "-20.0", "-2e1", "\N{MINUS SIGN}20", " -20\u200b", "+3", "3."]
    assert read_episodes(pairs(cells, "abcdefg"))["concept"].tolist() == ["-20"] * 5 + ["3"] * 2


def test_a_gap_within_a_message_is_refused(emcom):
    Path("log.jsonl").write_text("[1, 2, null]\n[null, 2]")
    assert emcom("score", "log.jsonl").refused("line 2", "missing value")


def test_files_that_are_no_tables_are_named(emcom):
    Path("log.csv.gz").write_bytes(gzip.compress(b"message\n1"))
    with zipfile.ZipFile("log.xlsx", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "")
    np.savez("log.npz", GRID)
    Path("deep.jsonl").write_text('{"message": ' + "[" * 500 + "]" * 500 + "}")
    causes = {"log.csv.gz": "unpack", "log.xlsx": "CSV", "log.npz": "NumPy", "deep.jsonl": "nested"}
    for name, cause in causes.items():
        assert emcom("score", name).refused(name, cause)


def test_any_table_can_be_read_untouched(emcom):
    file = save("label x", [("é", "007")], delimiter=";")
    table = read_table(file, ["label"])
    assert table.to_dict("index") == {2: {"label": "é", "x": "007"}}
    pd.DataFrame({"x": [0.5]}).to_parquet("table.parquet")
    assert read_table("table.parquet").to_dict("index") == {1: {"x": 0.5}}


def test_a_users_own_score_is_found_in_the_current_folder(score, emcom, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("own_log_scores.py").write_text("def longest(_, said):\n    return max(map(len, said))\n")
    flags = pairs(MEANINGS[" "], WORDS), "--chars", "--score"
    assert score(*flags, "own_log_scores:longest")["longest"] == 4
    for name in ("own_log_scores:shortest", "no_such_module:longest", "own_log_scores.py:longest"):
        assert emcom("score", *flags, name).refused(name, "module:function")
