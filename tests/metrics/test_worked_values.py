"""Languages small enough to score by hand, and the inputs on which other tools go wrong."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest

from emcom import metrics
from emcom.metrics import InputError, ScoreWarning, bosdis, mis, posdis, speaker_mis, topsim
from emcom.metrics.encoding.messages import encode_messages
from emcom.metrics.scores.distances import between_messages

OBJECTS = list(itertools.product(range(3), repeat=2))
FIRST_ONLY = [(first, 0) for first, _ in OBJECTS]
SQUARE = [(0, 0), (0, 1), (1, 0), (1, 1)]


@pytest.mark.parametrize(
    ("language", "guesses", "expected"),
    [
        ("aa ab ac ba bb bc ca cb cc", OBJECTS, (1, 1, 1, 1)),
        ("aa ab bb dc ac bc ca cb cc", OBJECTS, (0.829323, 0.566163, 0.500773, 0.108335)),
        ("bb cc ca dd aa cd da dc ba", OBJECTS, (0.414214, 0.414214, 0.056344, 0)),
        ("aa ab ac ba bb bc ca cb cc", FIRST_ONLY, (0, 1, 1, 1)),
        ("aa bc cb bb ca ac cc ab ba", OBJECTS, (-1, -1, -1, 0)),
        ("aa aa aa bb bb bb cc cc cc", FIRST_ONLY, (1, 1, 0.577350, 1)),
    ],
)
def test_teaching_languages(language, guesses, expected):
    messages = language.split()
    others = [score(OBJECTS, messages) for score in (speaker_mis, topsim, posdis)]
    assert [mis(OBJECTS, messages, guesses), *others] == pytest.approx(expected, abs=1e-6)


def test_policy_tables_equal_a_log_with_the_same_frequencies():
    rng = np.random.default_rng(0)
    messages = ["aa", "ab", "ba", "bb", "ca"]
    speaker = rng.multinomial(6, [0.2] * 5, size=4)
    listener = rng.multinomial(5, [0.25] * 4, size=5)
    cells = itertools.product(range(4), range(5), range(4))
    rounds = [(o, m, g) for o, m, g in cells for _ in range(speaker[o, m] * listener[m, g])]
    log = zip(*[(SQUARE[o], messages[m], SQUARE[g]) for o, m, g in rounds], strict=True)
    exact = metrics.policy_mis(SQUARE, messages, speaker / 6, listener / 5)
    assert exact == pytest.approx(mis(*log))


def test_uniform_weighting_lowers_the_matrix_but_not_the_score():
    messages = ["".join(pair) for pair in itertools.product("abc", repeat=2)]
    speaker = np.eye(9)[[messages.index(said) for said in ("ac", "aa", "bc", "ba")]]
    listener = np.where(speaker.any(axis=0)[:, None], speaker.T, 0.25)
    tables = SQUARE, messages, speaker, listener
    assert metrics.policy_mis_matrix(*tables) == pytest.approx(np.eye(2))
    assert (metrics.policy_mis_matrix(*tables, weighting="uniform").diagonal() < 0.9).all()
    assert metrics.policy_mis(*tables, weighting="uniform") == pytest.approx(1)
    with pytest.raises(InputError, match="sum to 1"):
        metrics.policy_mis(SQUARE, messages, 2 * speaker, listener)


def test_entropies_and_context_independence():
    concepts, messages = list("xxxxyy"), list("aaabbb")
    within_x = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    assert metrics.conditional_entropy(concepts, messages) == pytest.approx(within_x / 2)
    weighted = metrics.conditional_entropy(concepts, messages, weighted=True)
    assert weighted == pytest.approx(within_x * 4 / 6)
    assert metrics.context_independence(concepts, messages) == pytest.approx((3 / 4 + 2 / 3) / 2)


def test_symbols_after_the_end_do_not_count():
    noise = np.random.default_rng(0).integers(5, size=(9, 4))
    padded = np.hstack([np.array(OBJECTS) + 1, np.zeros((9, 1), int), noise])
    cases = [(OBJECTS, padded), (["00", "01", "10", "11"], ["1307", "1408", "2308", "2407"])]
    for case, score in itertools.product(cases, (topsim, posdis)):
        assert score(*case, eos=0) == pytest.approx(1)


def test_scalar_meanings():
    assert topsim([0, 1, 3], ["111", "112", "222"], "euclidean") == pytest.approx(1)
    with pytest.warns(ScoreWarning, match="meanings are the same distance"):
        assert math.isnan(topsim([0, 1, 3], ["111", "112", "222"]))


def test_meanings_with_more_axes_are_flattened():
    rng = np.random.default_rng(0)
    meanings, messages = rng.integers(3, size=(20, 3, 3)), rng.integers(4, size=(20, 5))
    flat = topsim(meanings.reshape(20, 9), messages)
    assert topsim(meanings, messages) == flat
    assert topsim(meanings.tolist(), messages) == pytest.approx(flat)


def test_edit_mean_of_disjoint_and_of_empty_messages():
    distance = between_messages(encode_messages([[1, 2], [3, 4], []]), "edit_mean")
    table = distance.decode(distance.block(np.arange(3), np.arange(3)))
    assert (table[0, 1], table[2, 2]) == (1, 0)


@pytest.mark.parametrize("message", ["ab", ""])
@pytest.mark.parametrize("score", [topsim, posdis, bosdis])
def test_one_message_for_everything(score, message):
    with pytest.warns(ScoreWarning, match="message"):
        assert math.isnan(score(OBJECTS, [message] * 9))


@pytest.mark.parametrize("meanings", [[0, 1, 2], [[0, 7], [1, 7], [2, 7]]])
@pytest.mark.parametrize("score", [posdis, bosdis, speaker_mis, lambda c, m: mis(c, m, c)])
def test_a_single_attribute(score, meanings):
    with pytest.warns(ScoreWarning, match="single attribute"):
        assert math.isnan(score(meanings, ["aa", "ab", "bb"]))


@pytest.mark.parametrize(
    "score", [topsim, posdis, bosdis, speaker_mis, metrics.ami, lambda c, m: mis(c, m, c)]
)
def test_unequal_lengths(score):
    with pytest.raises(ValueError, match=r"16 \w+, 12 messages"):
        score(SQUARE * 4, ["ab"] * 12)


def test_long_messages_that_differ_in_the_middle():
    messages = np.zeros((16, 1200), int)
    messages[:, 600] = np.arange(16)
    assert metrics.message_entropy(messages) == pytest.approx(math.log(16))


@pytest.mark.parametrize("meanings", [[[0, 1], None, [1, 1]], [[0, 1], [np.nan, 0], [1, 1]]])
def test_a_missing_meaning_names_its_row(meanings):
    with pytest.raises(InputError, match="row 1 "):
        posdis(meanings, ["a", "b", "c"])


def test_import_is_light():
    program = (
        "import sys, emcom.metrics.errors; assert 'pandas' not in sys.modules;"
        "from emcom.metrics import *;"
        "print({'torch', 'gymnasium', 'pettingzoo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
