"""Our own logs, outside files as people save them, and EGG interactions."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from emcom.metrics import (
    InputError,
    from_interaction,
    read_episodes,
    score_episodes,
    write_episodes,
)

CLEAN = "colour,size,message\nred,1,1 2\nred,2,007\ngrün,1,NA\ngrün,2,\n"
MEANINGS = [["red", 1], ["red", 2], ["grün", 1], ["grün", 2]]
MESSAGES = [[1, 2], ["007"], ["NA"], []]
RECORDS = [
    {"colour": colour, "size": size, "message": message}
    for (colour, size), message in zip(MEANINGS, MESSAGES, strict=True)
]
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-32": CLEAN.encode("utf-32"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "split accent": CLEAN.replace("ü", "u\u0308", 1).encode(),
    "headers": CLEAN.replace("colour,size,message", " Colour , SIZE,Message ").encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n").encode(),
    "title": f"Pilot, day 2; one message a row\n\n{CLEAN}".encode(),
    "index": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.splitlines())).encode(),
    "floats": CLEAN.replace("red,1,1 2", "red,1.0,1.0 2.0").encode(),
    "list": CLEAN.replace("1 2", '"[1, 2]"').encode(),
    "commas": CLEAN.replace("1 2", '"1,2"').encode(),
    "array": CLEAN.replace("1 2", "[1. 2.]").encode(),
    "tensor": CLEAN.replace("1 2", "\"tensor([1, 2], device='cuda:0')\"").encode(),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "log.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_episodes(path, **options)

    return read


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    log = read(SAVED[form], meaning="colour,size", literal=True)
    assert log["meaning"].tolist() == MEANINGS
    assert log["message"].tolist() == MESSAGES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("red,2", "red,"), "line 3: column 'size' has a missing value"),
        (CLEAN.replace("red,2", "red,NA"), "line 3: column 'size' has 'NA' among numbers"),
        (CLEAN + "blue,1", "line 6 has 2 cells"),
        (CLEAN + 'blue,1,"[1, 2', "line 6 is broken"),
        (CLEAN + "blue,1,[1 2", "line 6: column 'message' has no closing bracket"),
        (CLEAN + "blue,1,[1 ... 2]", "line 6: column 'message' is shortened"),
        (CLEAN.replace("1 2", "1,2"), "line 2 has 4 cells"),
        (CLEAN.replace("message", "mesage"), "column 'message'; did you mean 'mesage'"),
        ("colour,size,size,message\na,1,2,x", "2 columns are named 'size'"),
        ("colour,size,message\n", "no rounds"),
        ("", "empty"),
        (b"\x80\x04\x00\x00\x81\x8d\x00", "not UTF-8 text"),
        (CLEAN.replace("red", "r\0d"), "NUL"),
        (b"PAR1 and no more", "damaged Parquet"),
        (json.dumps(RECORDS[0]) + '\n{"colour": "r', "line 2 is not a whole JSON"),
        (
            json.dumps(RECORDS[0]) + '\n{"colour": 1, "size": 1}',
            "line 2: column 'message' is absent",
        ),
    ],
)
def test_broken_files_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(content, meaning="colour,size", chars=False)
    assert "\n" not in str(error.value)


def test_invented_words_in_utf_8_are_not_taken_for_another_encoding(read):
    rng = np.random.default_rng(0)
    for _ in range(20):
        words = [rng.choice(list("△○□★é"), rng.integers(1, 7)).tolist() for _ in range(15)]
        content = "concept,message\n" + "".join(f"1,{''.join(word)}\n" for word in words)
        assert read(content, chars=True)["message"].tolist() == words


def test_characters_and_end_symbols(read):
    content = "concept,message\na,1307\nb,0a\nc,é\n"
    assert read(content, chars=True, eos=0)["message"].tolist() == [["1", "3"], [], ["é"]]
    assert read("concept,message\na,1 3 0 7\n", eos="0")["message"].tolist() == [[1, 3]]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("meaning,message,guess\n0 1,a,0 1\n1 0,b,1 1\n", "meaning"),
        ("concept,message,guess\nred box,a,red box\nblue,b,red box\n", "index"),
        ("concept,meaning,message,guess\nx,0 1,a,x\ny,1 0,b,x\n", "index"),
        ("concept,message,guess,answer\nx,a,2,2.0\ny,b,0,1\n", "index"),
    ],
)
def test_guesses_are_judged_against_what_they_name(read, content, kind):
    log = read(content)
    assert log.attrs["emcom"]["guess"] == kind
    assert score_episodes(log)["accuracy"] == 0.5


def test_a_column_with_a_standard_name_can_be_passed_over(read):
    log = read("meaning,message,guess\nred box,a,\nblue,b,blue\n", concept="meaning", guess="")
    assert log.to_dict("list") == {"message": [["a"], ["b"]], "concept": ["red box", "blue"]}


def test_outside_parquet(tmp_path):
    table = pd.DataFrame({"Concept": [1.0, 2.0], "said": [[1, 0, 2], [3]]}, index=[7, 9])
    table.to_parquet(tmp_path / "log.parquet")
    log = read_episodes(tmp_path / "log.parquet", message="said", eos=0)
    assert (log["concept"].tolist(), log["message"].tolist()) == (["1", "2"], [[1], [3]])


def test_our_log_round_trips_and_opens_in_pandas(tmp_path):
    messages = [np.array([1, 2]), []]
    frame = pd.DataFrame({"concept": ["a", "b"], "meaning": None, "message": messages, "extra": 7})
    frame.attrs["emcom"] = {"env": "Toy-v0", "guess": "labels", "formulas": {"a": ["red"]}}
    write_episodes(tmp_path / "episodes.parquet", frame)
    log = read_episodes(tmp_path)
    assert log.attrs == frame.attrs
    assert [message.tolist() for message in log["message"]] == [[1, 2], []]
    assert list(pd.read_parquet(tmp_path / "episodes.parquet")) == list(frame)
    ended = read_episodes(tmp_path, eos=2)
    assert (ended["message"].tolist(), ended.attrs) == ([[1], []], frame.attrs)


def test_a_newer_format_is_refused(tmp_path):
    path = tmp_path / "episodes.parquet"
    write_episodes(path, pd.DataFrame({"message": [[1]]}))
    pq.write_table(pq.read_table(path).replace_schema_metadata({"emcom": '{"format": 2}'}), path)
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        read_episodes(tmp_path)


def test_an_egg_interaction_with_relaxed_messages():
    torch = pytest.importorskip("torch")
    objects = torch.cartesian_prod(torch.arange(3), torch.arange(3))
    symbols = torch.cat([objects + 1, torch.zeros(9, 1, dtype=int), objects.flip(0)], dim=1)
    one_hot = torch.eye(3)[objects].flatten(1)
    interaction = SimpleNamespace(
        sender_input=one_hot,
        message=(4 * torch.eye(4, requires_grad=True)[symbols]).softmax(-1),
        receiver_output=one_hot - 3,
    )
    scores = score_episodes(from_interaction(interaction, n_attributes=2))
    assert [scores[key] for key in ("accuracy", "mis", "posdis")] == pytest.approx([1, 1, 1])
    direct = score_episodes(interaction)
    assert direct["topsim"] == pytest.approx(1)
    assert direct["posdis"] == pytest.approx(1)
