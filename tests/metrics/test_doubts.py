"""A cell that could make a number wrong is read rightly or refused, and plain ones are not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from emcom.metrics import InputError, read_episodes, score_episodes, score_values, topsim

OBJECTS = list(product(range(3), range(3)))
PLAIN = [[a + 1, b + 4] for a, b in OBJECTS]
WORDS = [("ki", "ta", "mu")[a] + ("ro", "bu", "ge")[b] for a, b in OBJECTS]
NAMED = [f"{('ash', 'elm', 'oak')[a]} {('big', 'low', 'wet')[b]}" for a, b in OBJECTS]


def read(flags=None, **columns):
    frame = pd.DataFrame({"meaning": OBJECTS, "message": PLAIN} | columns)
    return read_episodes(frame, **flags or {})


def said(messages, **flags):
    return read(flags, message=messages)["message"].tolist()


def first_is(cell, cells):
    return [cell, *cells[1:]]


@pytest.mark.parametrize(
    "form",
    [
        "{} {} <eos> 9 {c}",
        "<s> {} {} </s> <pad>",
        "<PAD> <pad> {} {}",
        "[CLS] {} {} [SEP]",
        "{};{};<eos>;{c}",
        "['<sos>', {}, {}, 'EOS', {c}]",
    ],
)
def test_markers_that_name_themselves_are_left_out(form):
    messages = [form.format(*pair, c=pair[0] * pair[1]) for pair in PLAIN]
    assert said(messages) == PLAIN
    assert all(len(message) > 2 for message in said(messages, eos="none", literal=True))


@pytest.mark.parametrize(
    ("say", "flags"),
    [
        (lambda a, b: [a, b, 0], {"eos": 0}),
        (lambda a, b: [a, b, 9], {"eos": 9}),
        (lambda a, b: [a, b, 0, a * b % 5 + 1, (a + b) % 4 + 7], {"eos": 0}),
        (lambda a, b: [8, a, b], {"sos": 8}),
    ],
)
def test_a_symbol_that_may_be_a_marker_is_refused_until_a_flag_settles_it(say, flags):
    messages, ((flag, symbol),) = [say(*pair) for pair in PLAIN], flags.items()
    with pytest.raises(InputError, match=f"--{flag}={symbol} drops it, and --{flag} none keeps"):
        said(messages)
    with pytest.raises(InputError, match=f"--{flag}=" if flag == "eos" else "starts with"):
        said(messages, eos=77)
    assert said(messages, **flags) == PLAIN
    assert said(messages, **{flag: "none"}) == messages


def test_padding_is_refused():
    with pytest.raises(InputError, match="--eos=-1"):
        said([[a, b, 7] if a == 1 else [a, b, -1] for a, b in PLAIN])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"message": first_is("NA", WORDS)}, "--where 'message!=NA'"),
        ({"message": first_is("-", WORDS)}, "'-' in column 'message' may mark a missing value"),
        ({"message": first_is("???", WORDS)}, "may mark a missing value"),
        ({"message": first_is("", WORDS)}, "row 0: column 'message' is empty"),
        ({"message": first_is("2024-01-02 00:00:00", ["1 2"] * 9)}, "holds dates"),
        ({"message": [""] * 9}, "is empty"),
        ({"message": first_is("<b>kiro</b>", WORDS)}, "markup"),
        ({"message": first_is("n/a 1", [f"{a} {b}" for a, b in PLAIN])}, "among symbols that are"),
        ({"meaning": first_is("#N/A big", NAMED)}, "--where 'meaning!=#N/A'"),
        ({"meaning": first_is(["many", 0], OBJECTS)}, "'many' among numbers"),
        ({"meaning": [[f"{a}.5 cm", b] for a, b in OBJECTS]}, "numbers with a unit"),
        ({"concept": first_is("null", list("abcdefghi"))}, "'null' in column 'concept'"),
    ],
)
def test_what_may_be_a_gap_is_refused_unless_it_is_meant(columns, cause):
    with pytest.raises(InputError, match=f"{cause}.*--literal"):
        read(**columns)
    assert len(read({"literal": True}, **columns)) == 9


@pytest.mark.parametrize("typed", [str.upper, str.capitalize, "{}.".format])
@pytest.mark.parametrize("column", ["meaning", "message", "guess", "concept", "phase"])
def test_a_value_that_is_typed_otherwise_is_refused_or_folded(column, typed):
    clean = {"meaning": NAMED, "message": WORDS, "guess": NAMED, "phase": ["say"] * 9}
    clean |= {"concept": [name[:3] for name in NAMED]}
    slipped = clean | {column: first_is(typed(clean[column][0]), clean[column])}
    with pytest.raises(InputError, match="--fold-case"):
        read({"where": "phase=say"}, **slipped)
    folded = score_episodes(read({"where": "phase=say", "fold_case": True}, **slipped))
    assert score_values(folded) == score_values(score_episodes(read(**clean)))


def test_groups_that_are_typed_in_two_ways():
    group = {"group": ["Ann", *["ann"] * 4, *["bo"] * 4]}
    with pytest.raises(InputError, match="'Ann' and 'ann'"):
        score_episodes(read(**group), group_by="group")
    for flag, names in (("fold_case", ["ann", "bo"]), ("literal", ["Ann", "ann", "bo"])):
        assert (
            list(score_episodes(read({flag: True}, **group), group_by="group")["splits"]) == names
        )


@pytest.mark.parametrize(
    ("messages", "first"),
    [
        (WORDS, list("kiro")),
        ([f"{a}{b}" for a, b in OBJECTS], ["0", "0"]),
        ([f"{word}<eos>" for word in WORDS], list("kiro")),
        ([f"w{3 * a + b + 8}" for a, b in OBJECTS], ["w8"]),
        ([str(11 - n) for n in range(9)], [11]),
        (["NA", "KA", "MU"] * 3, ["N", "A"]),
        (
            ["knead oven", "knead", "oven", "row", "row oven", "beat"] + ["wave"] * 3,
            ["knead", "oven"],
        ),
        ([f"1.{a}.{b}" for a, b in OBJECTS], None),
        ([["-", ".", "-."][a] + ["", "..", "--"][b] for a, b in OBJECTS], ["-"]),
        (["\U0001f44d\U0001f3fd" + word for word in WORDS], None),
    ],
)
def test_the_column_shows_what_a_symbol_is(messages, first):
    found = said(messages, sos="none")
    if first is None:
        assert len(found[0]) == (3 if messages[0][0] == "1" else 5)
    else:
        assert found[0] == first


@pytest.mark.parametrize("messages", [[f"{a}{b}" for a, b in PLAIN], first_is("ki ro", WORDS)])
def test_where_it_does_not_the_flag_and_its_opposite_are_named(messages):
    with pytest.raises(InputError, match=r"--chars .* --no-chars"):
        said(messages)
    assert said(messages, chars=True)[1] == list(messages[1])
    assert list(map(str, said(messages, chars=False)[1])) == [messages[1]]


def test_words_are_folded():
    texts = ['A tall lamp, "bent"!', "it\u2019s left-facing... 1.5", "नीला गोला।"] * 3
    expected = [["a", "tall", "lamp", "bent"], ["it's", "left-facing", "1.5"], ["नीला", "गोला"]]
    assert said(texts, words=True)[:3] == expected
    with pytest.raises(InputError, match="--words"):
        said(["a tall lamp.", "a fat pot", "a pot"] * 3)
    with pytest.raises(InputError, match="--chars"):
        said(["一个很高的弯曲的台灯"] * 9, words=True)


def test_random_languages_are_not_refused():
    rng = np.random.default_rng(0)
    for symbols, length, _ in product((2, 3, 10), (3, 8, 20), range(5)):
        messages = rng.integers(symbols, size=(30, length)).tolist()
        log = read_episodes(pd.DataFrame({"message": messages}))
        assert log["message"].tolist() == messages


@pytest.mark.parametrize(
    ("cells", "delimiter", "first"),
    [
        ([f"{a},{b}" for a, b in OBJECTS], ";", [0, 0]),
        ([f"{a},{b}" for a, b in OBJECTS], ",", [0, 0]),
        (["0,9", "1,1", "2,9"], ";", [0.9]),
        (["0,5 1", "2 1,5", "1 1"], ";", [0.5, 1]),
        (["0,9", "1,1", "2,9"], ",", None),
        (["1,2", "2,3", "3,1", "4,4", "5,5", "6,2"], ";", [1.2]),
        (["1,1", "1,2", "2,1", "2,2", "3,1", "3,2", "1,3"], ";", None),
        (["1,200", "2,500", "3"], ";", None),
        (["1.200,5", "2,5", "3"], ";", None),
        ([f"{a},{b}" for a in range(3) for b in range(10)], ";", None),
    ],
)
def test_a_comma_between_digits(tmp_path, cells, delimiter, first):
    pd.DataFrame({"meaning": cells, "message": "a"}).to_csv(tmp_path / "t.csv", sep=delimiter)
    if first is None:
        with pytest.raises(InputError, match="--decimal"):
            read_episodes(tmp_path / "t.csv")
    else:
        assert read_episodes(tmp_path / "t.csv")["meaning"][0] == first


@pytest.mark.parametrize("numbers", [range(10, 30), [19, 21, 35, 48, 52, 90]])
def test_numbers_of_two_digits_are_not_taken_for_two_attributes(numbers):
    log = read_episodes(pd.DataFrame({"meaning": map(str, numbers), "message": "a"}))
    assert log["meaning"].tolist() == [[number] for number in numbers]


@pytest.mark.parametrize("role", ["meaning", "concept"])
@pytest.mark.parametrize("mark", [" ", " | "])
def test_meanings_whose_joined_labels_are_equal_stay_apart(role, mark):
    left, right = ["big", f"big{mark}dark", "x", "x y"], [f"dark{mark}red", "red", "y z", "z"]
    table = pd.DataFrame({"l": left, "r": right, "message": list("abcd")})
    log = read_episodes(table.assign(g=left[::-1], h=right[::-1]), **{role: "l,r"}, guess="g,h")
    scores = score_episodes(log)
    assert (log["concept"].nunique(), scores["conditional_entropy"], scores["accuracy"]) == (
        4,
        0,
        0,
    )


@pytest.mark.parametrize(
    "content",
    [
        '[[[1, 4], ["elk", "old"]], [[1, 5], ["elk", "wet"]]]',
        '[["elk", [1, 4]], ["hen", [1, 5]]]',
        '[["elk old", "1 4"], ["elk wet", "1 5"]]',
        '[["elk", "kiro"], ["hen", "tabu"], ["ram", "muge"]]',
    ],
)
def test_a_layout_that_is_not_known_is_refused(tmp_path, content):
    (tmp_path / "pairs.json").write_text(content)
    with pytest.raises(InputError, match=r'layout.*\{"meaning"'):
        read_episodes(tmp_path / "pairs.json")


def test_rho_of_random_languages_is_about_zero_however_often_they_repeat():
    rng = np.random.default_rng(0)
    rounds = rng.integers(9, size=1_000)
    languages = rng.integers(4, size=(30, 9, 2))
    assert (
        abs(np.mean([topsim(np.array(OBJECTS)[rounds], each[rounds]) for each in languages])) < 0.08
    )


@pytest.mark.parametrize("end", ["<stop>", "<|im_end|>", "<end_of_turn>", "END", "#", "9"])
def test_any_end_with_symbols_after_it_is_cut_or_refused(end):
    rng = np.random.default_rng(0)
    rounds = pd.DataFrame({"meaning": OBJECTS * 3})
    rounds["message"] = [f"{a} {b} {end} {rng.integers(1, 7)}" for a, b in PLAIN * 3]
    if end[0] != "<":
        with pytest.raises(InputError, match=f"--eos={end}"):
            read_episodes(rounds)
    flags = {} if end[0] == "<" else {"eos": end}
    assert read_episodes(rounds, **flags)["message"].tolist() == PLAIN * 3
    assert read_episodes(rounds, **flags, words=True)["message"][0] == ["1", "4"]


def test_an_end_that_some_messages_never_reach():
    rng = np.random.default_rng(0)
    messages = rng.integers(1, 6, size=(40, 5))
    messages[np.arange(30), rng.integers(1, 5, size=30)] = 0
    with pytest.raises(InputError, match="--eos=0"):
        read_episodes(pd.DataFrame({"message": list(messages)}))


def test_whole_numbers_that_may_be_magnitudes_give_no_rho_unasked():
    pixels = np.random.default_rng(0).integers(1_000, size=(9, 2))
    log = read(meaning=pixels.tolist())
    assert "--meaning-distance" in score_episodes(log)["notes"]["topsim_distinct"]
    assert score_episodes(log, meaning_distance="euclidean")["topsim_distinct"] is not None
