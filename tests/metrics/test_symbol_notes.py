"""Symbols and guesses that would change a score unnoticed get a note, and plain ones get none."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from emcom.metrics import read_episodes

OBJECTS = list(product(range(3), range(3)))


def notes(say, chars=False, **columns):
    frame = pd.DataFrame({"meaning": OBJECTS, "message": [say(*o) for o in OBJECTS]} | columns)
    return " ".join(read_episodes(frame, chars=chars).attrs["emcom"].get("notes", []))


@pytest.mark.parametrize(
    ("say", "chars", "expected"),
    [
        (lambda a, b: [a + 1, b + 4, 0, (a * b) % 5 + 1, (a + b) % 4 + 7], False, "'0' was read"),
        (lambda a, b: f"x{a} y{b} </s> x{(a + b) % 3}", False, "'</s>' was read"),
        (lambda a, b: f"<sos> {a} {b + 3}", False, "starts with '<sos>'"),
        (lambda a, b: "abc"[a] + "xyz"[b] if a else "-", True, "'-' counts as something said"),
        (lambda a, b: "abc"[a] + "xyz"[b] if a else "???", True, "'???' counts as something"),
        (lambda a, b: ["\U0001f44d\U0001f3fd", "o", "i"][a] + "xyz"[b], True, "U+1F3FD"),
        (lambda a, b: "\u0915\u0916\u0917"[a] + "\u093e\u093f\u0941"[b], True, "U+093E"),
    ],
)
def test_a_doubtful_symbol_is_noted(say, chars, expected):
    assert expected in notes(say, chars)


def test_plain_languages_get_no_note():
    assert not notes(lambda a, b: [a, b])
    assert not notes(lambda a, b: ["-", ".", "-."][a] + ["", "..", "--"][b], chars=True)
    rng = np.random.default_rng(0)
    for symbols, length in product((2, 3, 10), (8, 20)):
        messages = iter(rng.integers(symbols, size=(9, length)).tolist())
        assert "may end" not in notes(lambda a, b, messages=messages: next(messages))


def test_a_guess_that_is_wrong_only_in_its_case_is_noted():
    words = [f"{['ash', 'elm', 'oak'][a]} {['big', 'low', 'wet'][b]}" for a, b in OBJECTS]
    slip = notes(lambda a, b: [a, b], meaning=words, guess=["Ash big", *words[1:]])
    assert "'Ash' counts as wrong for 'ash'" in slip
    assert not notes(lambda a, b: [a, b], meaning=words, guess=["Ash low", *words[1:]])
