"""The field's further scores: worked values, and the plain definitions on random languages."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import mutual_info_score

from emcom import metrics
from emcom.metrics import InputError, ScoreWarning, score_episodes, topsim
from emcom.metrics.encoding.counting import count_pairs
from emcom.metrics.scores import topography

pytestmark = pytest.mark.filterwarnings("error")

SQUARE = list(itertools.product(range(2), repeat=2))
NINE = list(itertools.product(range(3), repeat=2))
LI_AND_BOWLING = (
    "bg bf bh bd ba be bc bb cg hf hh cd ca he hc cb "
    "eg af eh ed da ae dc ab gg gf gh gd gh ge gc gb"
)
HARRIS = "011 012 013 011 411 213 412 314 115"


def language(seed, rows=40):
    """Meanings that repeat, and ragged messages that follow them in part."""
    rng = np.random.default_rng(seed)
    meanings = rng.integers([2, 2, 3], size=(rows, 3))
    said = np.where(
        rng.random((rows, 6)) < 0.7, np.tile(meanings, 2), rng.integers(5, size=(rows, 6))
    )
    return meanings, [row.tolist()[: rng.integers(7)] for row in said]


def test_li_and_bowlings_language():
    objects, words = list(itertools.product(range(4), range(8))), LI_AND_BOWLING.split()
    assert topsim(objects, words, pairs="with_self") == pytest.approx(0.829616, abs=1e-6)
    assert topsim(objects, words, pairs="distinct") == pytest.approx(0.801996, abs=1e-6)


@pytest.mark.parametrize("blocks", [(128, 2_048, 10**7), (3, 7, 10**7), (7, 11, 300)])
@pytest.mark.parametrize("correlate", [spearmanr, pearsonr])
@pytest.mark.parametrize("seed", range(3))
def test_each_choice_of_pairs_matches_scipy(seed, correlate, blocks, monkeypatch):
    for name, size in zip(
        ["_BLOCK_ROWS", "_BLOCK_COLUMNS", "MAX_HISTOGRAM_CELLS"], blocks, strict=True
    ):
        monkeypatch.setattr(topography, name, size)
    meanings, messages = language(seed, rows=60)
    if seed == 0:  # No row repeats, which takes another path.
        messages = [[*message, 9 + row] for row, message in enumerate(messages)]
    rows, correlation = range(len(messages)), correlate.__name__.removesuffix("r")
    every = list(itertools.combinations(rows, 2))
    choices = {
        "all": every,
        "distinct": [(a, b) for a, b in every if (meanings[a] != meanings[b]).any()],
        "with_self": list(itertools.product(rows, rows)),
    }
    log = pd.DataFrame({"meaning": list(meanings), "message": messages})
    keys = {"all": "topsim", "distinct": "topsim_distinct", "with_self": "topsim_with_self"}
    scores = score_episodes(log, only=keys.values(), correlation=correlation)
    for name, pairs in choices.items():
        x = [(meanings[a] != meanings[b]).sum() for a, b in pairs]
        y = [Levenshtein.distance(messages[a], messages[b]) for a, b in pairs]
        expected = pytest.approx(correlate(x, y).statistic, abs=1e-10)
        assert topsim(meanings, messages, correlation=correlation, pairs=name) == expected
        assert scores[keys[name]] == expected


@pytest.mark.parametrize("longest", [3, 32, 33])
def test_rho_over_many_rows_matches_scipy(longest):
    rng = np.random.default_rng(longest)
    meanings = rng.integers(9, size=(401, 3))
    messages = [rng.integers(3, size=rng.integers(longest + 1)).tolist() for _ in meanings]
    pairs = np.array(list(itertools.combinations(range(401), 2)))
    x = (meanings[pairs[:, 0]] != meanings[pairs[:, 1]]).sum(axis=1)
    y = [Levenshtein.distance(messages[a], messages[b]) for a, b in pairs.tolist()]
    assert topsim(meanings, messages, pairs="all") == pytest.approx(
        spearmanr(x, y).statistic, abs=1e-10
    )


def test_distinct_pairs_go_by_the_meanings_and_not_their_distance():
    meanings, messages = [(1, 1), (2, 2), (1, 0), (0, 1)], ["aa", "bb", "ab", "a"]
    every = topsim(meanings, messages, "cosine", pairs="all")
    assert topsim(meanings, messages, "cosine", pairs="distinct") == every


def test_repeating_a_log_leaves_distinct_rho_unchanged():
    meanings, messages = language(0)
    once = topsim(meanings, messages)
    repeated = np.tile(meanings, (7, 1)), messages * 7
    assert topsim(*repeated) == pytest.approx(once, abs=1e-12)
    assert topsim(*repeated, pairs="all") > topsim(meanings, messages, pairs="all")


def test_distinct_rho_of_random_languages_is_near_zero():
    rng, words = np.random.default_rng(0), list(itertools.product("abcd", repeat=2))
    languages = [[words[i] for i in rng.permutation(16)[:9]] * 30 for _ in range(150)]
    distinct, every = (
        np.mean([topsim(NINE * 30, words, pairs=pairs) for words in languages])
        for pairs in ("distinct", "all")
    )
    assert abs(distinct) < 0.04 and every > 0.3


def test_an_unknown_choice_of_pairs():
    with pytest.raises(InputError, match="did you mean 'distinct'"):
        topsim(SQUARE, ["ax", "ay", "bx", "by"], pairs="distnct")


def test_lengths():
    concepts = ["a"] * 4 + ["b"] * 3 + ["c"] * 2 + ["d"]
    messages = ["x"] * 4 + ["xyy"] * 3 + ["yy"] * 2 + ["xxxx"]
    assert metrics.mean_length(messages) == (4 + 9 + 4 + 4) / 10
    assert metrics.mean_length([[1, 2, 0, 5], [0, 1, 1, 1]], eos=0) == 1
    assert metrics.mean_length_by_type(concepts, messages) == (1 + 3 + 2 + 4) / 4
    assert metrics.length_frequency(concepts, messages) == pytest.approx(-0.8)
    # The empty message, x, y and xx; and with one symbol, lengths 0 to 3.
    assert metrics.shortest_mean_length(concepts, messages) == (3 + 2 + 2) / 10
    assert metrics.shortest_mean_length(concepts, messages, symbols=1) == (3 + 4 + 3) / 10
    with pytest.warns(ScoreWarning, match="equally frequent"):
        assert math.isnan(metrics.length_frequency(["a", "b"], ["x", "xx"]))
    log = pd.DataFrame({"concept": concepts, "message": messages})
    chance = score_episodes(log, permutations=400, only=["mean_length", "length_frequency"])[
        "chance"
    ]
    assert chance["mean_length"]["mean"] == pytest.approx(2.5, abs=0.05)
    assert chance["length_frequency"]["p_value"] == pytest.approx(4 / 24, abs=0.05)


@pytest.mark.parametrize(("words", "expected"), [("ax ay bx by", 0.25), ("ab cd ef gh", 0.125)])
def test_context_independence_by_symbols_and_by_messages(words, expected):
    assert metrics.symbol_context_independence(SQUARE, words.split()) == pytest.approx(expected)
    assert metrics.context_independence(SQUARE, words.split()) == 1


@pytest.mark.parametrize(
    ("words", "expected"), [("ax ay bx by", 1), ("ax ay bx cy", 0.875), ("aa ay bx by", 0.875)]
)
def test_concept_best_match(words, expected):
    assert metrics.concept_best_match(SQUARE, words.split()) == expected


def test_the_dictionary():
    meanings = list(itertools.product(["red", "blue"], ["box", "ball"]))
    assert metrics.dictionary(meanings, ["aa", "ay", "bx", "by"]) == [
        ("a", 0, "red", 2, 1, 1),
        ("b", 0, "blue", 2, 1, 1),
        ("x", 1, "box", 1, 1, 0.5),
        ("y", 1, "ball", 2, 1, 1),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_scores_by_symbol_follow_their_definitions(seed):
    meanings, messages = language(seed)
    rounds = [(list(enumerate(m)), said) for m, said in zip(meanings, messages, strict=True)]
    values = sorted({value for meant, _ in rounds for value in meant})

    counts = Counter((v, s) for meant, said in rounds for v in meant for s in said)
    table = np.array([[counts[v, s] for s in range(5)] for v in values])
    products = table**2 / table.sum(axis=1, keepdims=True) / table.sum(axis=0)
    expected = np.mean([p[row == row.max()].max() for p, row in zip(products, table, strict=True)])
    assert metrics.symbol_context_independence(meanings, messages) == pytest.approx(expected)

    both = Counter((v, s) for meant, said in rounds for v in meant for s in set(said))
    matchings = itertools.permutations(values, 5)
    best = max(sum(both[v, s] for s, v in enumerate(matching)) for matching in matchings)
    expected = best / sum(max(len(said), 3) for said in messages)
    assert metrics.concept_best_match(meanings, messages) == pytest.approx(expected)

    x = np.array([[value in meant for value in values] for meant, _ in rounds], float)
    cells = list(itertools.product(range(6), range(5)))
    y = np.array([[cell in enumerate(said) for cell in cells] for said in messages], float)
    residue = y - x @ np.linalg.lstsq(x, y)[0]
    assert metrics.tre(meanings, messages) == pytest.approx((residue**2).sum() / len(y))


def test_tre():
    assert metrics.tre(NINE, [(a, b) for b, a in NINE]) == 0
    # Exclusive or: the best sum is one half for both symbols, which leaves 2 x 0.25 a round.
    assert metrics.tre(SQUARE, ["a", "b", "b", "a"]) == pytest.approx(0.5)
    with pytest.warns(ScoreWarning, match="any language would fit"):
        assert math.isnan(metrics.tre(SQUARE[:3], ["ab", "cd", "ef"]))


def test_harris_scheme():
    words = HARRIS.split()
    entropies = [metrics.branching_entropy(words, context) for context in ("", "1", "01")]
    assert entropies == pytest.approx([2.1486, 1.9234, 1.5], abs=5e-5)
    cut = ["-".join(map("".join, message)) for message in metrics.segment(words, threshold=0.5)]
    assert " ".join(cut) == "01-1 01-2 01-3 01-1 41-1 213 41-2 314 115"
    assert metrics.segments(words) == 15 / 9
    assert metrics.segments(words, threshold=1) == 13 / 9  # h(41) is 1, which is not more

    scores = score_episodes(pd.DataFrame({"meaning": NINE, "message": words}))
    assert (scores["segments"], scores["segment_vocabulary"]) == (15 / 9, 8)
    over_segments = topsim(NINE, [word.split("-") for word in cut], pairs="distinct")
    assert scores["topsim_segments"] == pytest.approx(over_segments)


@pytest.mark.parametrize("seed", range(4))
def test_segments_follow_the_definition(seed):
    messages = [tuple(message) for message in language(seed, rows=80)[1]]
    runs = Counter(
        m[a:b] for m in messages for a, b in itertools.combinations(range(len(m) + 1), 2)
    )

    def entropy(context):
        shares = [runs[(*context, symbol)] / runs[context] for symbol in range(5)]
        return -sum(share * math.log2(share) for share in shares if share)

    def cut(m):
        places = itertools.combinations(range(len(m)), 2)
        cuts = {b for a, b in places if b - a > 1 and entropy(m[a:b]) - entropy(m[a : b - 1]) > 0.2}
        return tuple(m[a:b] for a, b in itertools.pairwise(sorted({0, *cuts, len(m)})))

    expected = list(map(cut, messages))
    assert max(map(len, expected)) > 1
    assert metrics.segment(messages, threshold=0.2) == expected
    assert metrics.segments(messages, threshold=0.2) == np.mean(list(map(len, expected)))


def test_a_compositional_language_beats_chance_on_each_new_score():
    objects = list(itertools.product(range(4), repeat=2))
    messages = [[a, a + 4, b + 8, b + 12] for a, b in objects]
    keys = ["topsim_distinct", "symbol_context_independence", "concept_best_match", "tre"]
    log = pd.DataFrame({"meaning": objects, "message": messages})
    scores = score_episodes(log, permutations=39, only=[*keys, "topsim_segments", "segments"])
    assert scores["segments"] == 2 and scores["chance"]["segments"]["mean"] < 1.7
    for key in [*keys, "topsim_segments"]:
        assert scores["chance"][key]["p_value"] == 1 / 40


def test_ease_of_teaching():
    assert metrics.ease_of_teaching([[0, 0.5, 1], [0.5, 1, 1]]) == pytest.approx(4 / 6)
    with pytest.raises(InputError, match="from 0 to 1"):
        metrics.ease_of_teaching([[50, 100]])


def test_positive_listening():
    contexts, messages = np.divmod(np.arange(12), 4)
    assert metrics.positive_listening(messages, contexts, contexts) == 0  # deaf, but not constant
    # This listener needs the message, though the guess alone says nothing of it.
    messages, contexts = np.divmod(np.arange(16), 4)
    guesses = (messages + contexts) % 4
    assert metrics.positive_listening(messages, guesses, contexts) == pytest.approx(math.log(4))
    said, guessed = np.random.default_rng(0).integers(3, size=(2, 50))
    expected = mutual_info_score(said, guessed)
    assert metrics.positive_listening(said, guessed) == pytest.approx(expected)


def test_synchronisation():
    one, other = ["ab", "abcd", ""], ["ab", "ab", ""]
    assert metrics.synchronisation([one, one]) == 1
    assert metrics.synchronisation([one, other]) == pytest.approx(2.5 / 3)
    assert metrics.synchronisation([one, one, other]) == pytest.approx((1 + 5 / 3) / 3)
    chance = metrics.synchronisation_chance([list("abcd")] * 2, permutations=400)
    assert chance == pytest.approx(1 / 4, abs=0.04)


@pytest.mark.parametrize("size", [70_000, 70_001])
def test_pairs_of_bytes_are_counted_as_any_others(size):
    first, second = np.random.default_rng(size).integers(
        [[6], [11]], size=(2, size), dtype=np.uint8
    )
    counted = zip(*count_pairs(first, second), strict=True)
    assert {(a, b): n for a, b, n in counted} == Counter(zip(first, second, strict=True))
