"""What a result says so that its numbers cannot mislead, and users' own scores."""

import itertools
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy import stats
from scipy.spatial.distance import pdist

from emcom import metrics
from emcom.metrics import InputError, ScoreWarning, score_episodes, score_table, table_keys
from emcom.metrics.encoding import features
from emcom.metrics.scoring.registry import SCORES

pytestmark = pytest.mark.filterwarnings("error")

OBJECTS = [list(pair) for pair in itertools.product(range(3), repeat=2)]
WORDS = [[a, 3 + b] for a, b in OBJECTS]


def log_of(info=None, **columns):
    frame = pd.DataFrame({"meaning": OBJECTS, "message": WORDS} | columns)
    frame.attrs["emcom"] = info or {}
    return frame


def shown(scores, **options):
    console = Console(width=200)
    with console.capture() as capture:
        console.print(score_table(scores, **options))
    return capture.get()


def row_of(text, title):
    return next(line for line in text.splitlines() if line.strip().startswith(title))


def test_the_table_is_short_and_leads_with_distinct_rho():
    scores = score_episodes(pd.concat([log_of(guess=OBJECTS)] * 2))
    text = shown(scores)
    assert next(line for line in text.splitlines() if "1.000" in line).split()[:3] == [
        *("Topographic", "rho", "(distinct)")
    ]
    assert "all pairs" not in text and "TRE" not in text
    everything = shown(scores, everything=True)
    for title in ("Topographic rho (all pairs)", "TRE", "Whole-message context", "Dictionary"):
        assert title in everything


def test_mis_never_stands_alone():
    scores = score_episodes(log_of(guess=OBJECTS), only=table_keys(["mis"]))
    rng = np.random.default_rng(0)
    dealt = [metrics.mis(OBJECTS, rng.permutation(WORDS), OBJECTS) for _ in range(200)]
    assert scores["mis_chance"] == pytest.approx(np.mean(dealt), abs=3 * np.std(dealt) / 32**0.5)
    text = shown(scores)
    assert row_of(text, "MIS").split() == ["MIS", "1.000", f"{scores['mis_chance']:.3f}"]
    assert "1.000" in row_of(text, "Accuracy")
    permuted = score_episodes(log_of(guess=OBJECTS), permutations=5)
    assert permuted["mis_chance"] == permuted["chance"]["mis"]["mean"]


@pytest.mark.parametrize("permutations", [3, 19])
def test_a_p_value_is_shown_only_if_it_could_be_small(permutations):
    text = shown(score_episodes(log_of(), only=["topsim"], permutations=permutations))
    assert ("p" in row_of(text, "Score").split()) == (permutations == 19)


def test_rho_with_huge_messages():
    messages = [[1, 2] * 3_000, [1, 2] * 2_900, [1], [2, 2]]
    distances = [200, 5_999, 5_998, 5_799, 5_798, 2]
    expected = stats.pearsonr(pdist(OBJECTS[:4], "hamming"), distances).statistic
    assert metrics.topsim(OBJECTS[:4], messages, correlation="pearson") == pytest.approx(expected)


def test_ami_of_unique_rounds_is_undefined():
    scores = score_episodes(log_of())
    assert scores["ami"] is None and "unique" in scores["notes"]["ami"]
    assert "a single round" in scores["notes"]["conditional_entropy"]
    with pytest.warns(ScoreWarning, match="unique"):
        assert metrics.ami(OBJECTS, WORDS) == 1


def test_a_score_that_was_asked_for_says_why_it_has_no_value():
    scores = score_episodes(log_of(), only=["topsim_edit"])
    assert scores["topsim_edit"] is None and "formulas" in scores["notes"]["topsim_edit"]
    assert "topsim_edit" not in score_episodes(log_of(), only=table_keys())
    with pytest.raises(InputError, match="emcom evaluate"):
        score_episodes(log_of(), only=["ease_of_teaching"])


def test_a_corpus_with_no_meanings():
    scores = score_episodes(
        pd.DataFrame({"message": [[4], [4], [7, 7], [1, 1, 3]]}), permutations="auto"
    )
    assert scores["message_entropy"] == pytest.approx(1.5 * np.log(2))
    assert scores["mean_length"] == 1.75 and scores["length_frequency"] < 0
    assert scores["ami"] is None and "no meaning column" in scores["notes"]["ami"]


def test_meanings_of_unequal_length():
    formulas = [["red"], ["not", "red"], ["and", "red", "box"], ["box"]]
    log = pd.DataFrame({"meaning": formulas, "message": formulas, "guess": formulas})
    scores = score_episodes(log, permutations="auto")
    assert scores["accuracy"] == 1 and scores["topsim"] is None
    assert "--meaning-distance edit" in scores["notes"]["topsim"]
    assert score_episodes(log, meaning_distance="edit")["topsim_distinct"] == pytest.approx(1)


def test_notes_on_the_log_come_through_and_empty_messages_are_counted():
    scores = score_episodes(log_of({"notes": ["read so"]}, message=[[]] * 3 + WORDS[3:]))
    assert scores["log_notes"][0] == "read so"
    assert "3 of 9" in scores["log_notes"][1] and "read so" in shown(scores)
    assert "log_notes" not in score_episodes(log_of())


def test_a_single_attribute_is_noted_even_where_rho_is_undefined():
    scores = score_episodes(pd.concat([log_of(meaning=[[n] for n in range(9)])] * 2))
    assert scores["topsim_distinct"] is None and scores["topsim"] is not None
    for key in ("topsim", "topsim_distinct"):
        assert "--meaning-separator" in scores["notes"][key]


@pytest.mark.parametrize("written", [np.array([0, 1]), np.array(["False", "True"], object)])
def test_one_hot_meanings_score_as_the_attributes_that_they_spell(written):
    hot = list(written[np.eye(3, dtype=int)[OBJECTS].reshape(9, 6)])
    words = [[a, (a + b) % 3 if a else 3 + b] for a, b in OBJECTS]
    plain = score_episodes(log_of(message=words, guess=OBJECTS[:1] + OBJECTS[:8]))
    scores = score_episodes(log_of(meaning=hot, message=words, guess=hot[:1] + hot[:8]))
    assert metrics.score_values(scores) == pytest.approx(metrics.score_values(plain))
    assert metrics.posdis(hot, words) == pytest.approx(plain["posdis"])
    assert metrics.mis(hot, words, hot[:1] + hot[:8]) == pytest.approx(plain["mis"])
    mixed_up = score_episodes(log_of(meaning=[row[[0, 3, 1, 4, 2, 5]] for row in hot]))
    assert mixed_up["posdis"] is None and "one-hot" in mixed_up["notes"]["posdis"]


@pytest.mark.parametrize("info", [{}, {"meaning_distance": "euclidean"}])
def test_real_valued_meanings_are_not_taken_for_categories(info):
    vectors = np.array(OBJECTS) + np.random.default_rng(0).normal(0, 0.1, (9, 2))
    expected = pytest.approx(stats.spearmanr(pdist(vectors), pdist(WORDS, "hamming")).statistic)
    scores = score_episodes(log_of(info, meaning=list(vectors)))
    assert scores["topsim_distinct"] == expected == metrics.topsim(vectors, WORDS)
    assert [scores[key] for key in ("posdis", "speaker_mis", "tre")] == [None] * 3
    with pytest.warns(ScoreWarning, match="real-valued"):
        assert np.isnan(metrics.posdis(vectors, WORDS))


def test_real_numbers_beside_categories():
    sizes = np.array([0.5, 1.0, 3.0])[[b for _, b in OBJECTS]]
    meanings = [["abc"[a], size] for (a, _), size in zip(OBJECTS, sizes, strict=True)]
    apart = pdist(np.array(OBJECTS)[:, :1], "hamming") + pdist(sizes[:, None]) / 2.5
    expected = stats.pearsonr(apart, pdist(WORDS, "hamming")).statistic
    scores = score_episodes(log_of(meaning=meanings), correlation="pearson")
    assert (scores["topsim"], scores["posdis"]) == pytest.approx((expected, 1))


def test_real_valued_messages():
    vectors = np.array(OBJECTS) + np.random.default_rng(0).normal(0, 0.3, (9, 2))
    log = log_of({"continuous_messages": True}, message=list(vectors), guess=OBJECTS)
    scores = score_episodes(log, permutations="auto")
    expected = stats.spearmanr(pdist(OBJECTS, "hamming"), pdist(vectors)).statistic
    defined = {key for key, value in metrics.score_values(scores).items() if value is not None}
    assert defined == {"accuracy", "topsim", "topsim_distinct", "topsim_with_self", "topsim_z"}
    assert scores["topsim"] == pytest.approx(expected)
    unlabelled = score_episodes(log_of(message=list(vectors)))
    assert unlabelled["topsim"] == pytest.approx(expected) == metrics.topsim(OBJECTS, vectors)
    assert unlabelled["posdis"] is None


@pytest.mark.parametrize(
    ("guesses", "accuracy", "words"),
    [
        ([[n] for n in range(9)], None, "another form"),
        ([["abc"[a], "abc"[b]] for a, b in OBJECTS], None, "another form"),
        ([[a + 1, b + 1] for a, b in OBJECTS], None, "another form"),
        (OBJECTS[1:] + OBJECTS[:1], 0, ""),
    ],
)
def test_guesses_in_another_form(guesses, accuracy, words):
    scores = score_episodes(log_of(guess=guesses))
    assert scores["accuracy"] == accuracy and words in scores["notes"].get("accuracy", "")


def test_guesses_that_look_like_places_among_candidates():
    log = log_of(meaning=[[n] for n in range(9)], guess=[[n % 3] for n in range(9)])
    scores = score_episodes(log)
    assert scores["accuracy"] is None and "answer column" in scores["notes"]["accuracy"]
    log.attrs["emcom"] = {"literal": True}
    assert score_episodes(log)["accuracy"] == pytest.approx(1 / 3)


def test_a_note_quotes_a_concept_as_the_file_has_it():
    table = pd.DataFrame({"concept": ["p1", "fork"], "message": ["a", "b"], "guess": [7, 8]})
    assert "'7' for 'p1'" in score_episodes(metrics.read_episodes(table))["notes"]["accuracy"]


def test_groups_by_several_columns():
    parts = [
        log_of(chain=c, gen=g, message=WORDS[c + g :] + WORDS[: c + g])
        for c in (0, 1)
        for g in (0, 1)
    ]
    splits = score_episodes(pd.concat(parts), group_by="chain, gen")["splits"]
    assert list(splits) == [f"chain={c}, gen={g}" for c in (0, 1) for g in (0, 1)]
    assert [s["topsim"] for s in splits.values()] == [score_episodes(p)["topsim"] for p in parts]


def test_a_groups_name_cannot_steer_the_terminal():
    text = shown(score_episodes(log_of(split=["\x1b[2Ja"] * 8 + ["b"])))
    assert "\x1b[2J" not in text and "\\x1b[2Ja" in text


@pytest.mark.parametrize("seed", range(3))
def test_rare_positions_and_symbols_score_as_dense_ones_do(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    meanings = rng.integers(3, size=(90, 3))
    messages = [[*row[:2], *rng.zipf(1.5, rng.geometric(0.15)) % 40] for row in meanings]
    guesses = np.where(rng.random(meanings.shape) < 0.2, 0, meanings)
    log = pd.DataFrame({"meaning": list(meanings), "message": messages, "guess": list(guesses)})
    log, keys = (
        log.sample(150, replace=True, random_state=0),
        ["mis", "speaker_mis", "posdis", "bosdis"],
    )
    sparse = score_episodes(log, only=keys)
    monkeypatch.setattr(features, "_RARE_SHARE", 0)
    monkeypatch.setattr(features, "_RARE_COUNT", 0)
    dense = score_episodes(log, only=keys)
    assert [sparse[key] for key in keys] == pytest.approx([dense[key] for key in keys], abs=1e-7)


def test_one_long_message_is_not_padded_onto_the_others():
    rng = np.random.default_rng(0)
    meanings = list(rng.integers(5, size=(6_000, 2)))
    messages = [[1, 2] * 1_500, *rng.integers(20, size=(5_999, 4)).tolist()]
    log = pd.DataFrame({"meaning": meanings, "message": messages, "guess": meanings})
    tracemalloc.start()
    scores = score_episodes(log, message_distance="hamming", max_rows=300)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6_000 * 3_000  # a byte for each cell of the padded table
    assert "2,996 of 3,000 positions" in scores["notes"]["posdis"]


@pytest.mark.parametrize("runs", [3, 5, 30])
def test_the_interval_covers_the_mean_in_95_of_100_trials(runs):
    samples = np.random.default_rng(runs).normal(0.7, 0.1, (1_500, runs))
    low, high = np.array([metrics.mean_interval(sample) for sample in samples]).T
    assert np.mean((low < 0.7) & (high > 0.7)) == pytest.approx(0.95, abs=0.017)


def test_every_interval_of_a_mean_is_the_same():
    from emcom.lab.analysis.uncertainty import mean_of

    values = [0.2, 0.5, 0.6]
    expected = pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    runs = [{"rounds": 1, "notes": {}, "mine": value} for value in values]
    pooled = metrics.summarize_runs(runs)["intervals"]["mine"]
    assert (pooled["low"], pooled["high"]) == expected
    assert (mean_of(values).low, mean_of(values).high) == expected
    assert metrics.bootstrap_interval(values) == expected


def test_pooling_runs_of_different_settings_warns(tmp_path):
    for name, (seed, hidden) in {"a": (0, 8), "b": (1, 8), "c": (2, 64)}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.toml").write_text(f"seed = {seed}\nhidden = {hidden}")

    def pooled(names):
        results = [score_episodes(log_of(), only=["topsim"])] * 2
        return metrics.summarize_runs(results, sources=[tmp_path / name for name in names])

    assert "log_notes" not in pooled("ab")
    with pytest.warns(ScoreWarning, match=r"different settings: hidden \(8, 64\)"):
        assert "different settings" in shown(pooled("ac"))
    with pytest.raises(InputError, match="given twice"):
        pooled("aa")


def says_first_attribute(meanings, messages):
    return np.mean(meanings[:, 0] == [message[0] for message in messages])


def test_a_users_function_is_scored_with_its_chance_level():
    log = log_of(split=list("aaaaaabbb"))
    scores = score_episodes(log, scores=[says_first_attribute], only=["ami"], permutations=99)
    assert scores["says_first_attribute"] == scores["splits"]["a"]["says_first_attribute"] == 1
    assert scores["chance"]["says_first_attribute"]["mean"] == pytest.approx(1 / 3, abs=0.05)
    assert "1.000" in row_of(shown(scores), "says_first_attribute")
    assert "says_first_attribute" not in score_episodes(log)


def test_a_registered_score_is_in_every_result():
    try:
        metrics.register_score("lead", title="Lead symbol")(says_first_attribute)
        assert metrics.register_score(says_first_attribute) is says_first_attribute
        scores = score_episodes(log_of(), only=table_keys())
        assert scores["lead"] == scores["says_first_attribute"] == 1
        assert "Lead symbol" in shown(score_episodes(log_of()))
    finally:
        del SCORES["lead"], SCORES["says_first_attribute"]
    with pytest.raises(InputError, match="'topsim' is taken"):
        metrics.register_score("topsim", says_first_attribute)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda meanings, messages: 1 / 0, "ZeroDivisionError"),
        (lambda meanings, messages: float("nan"), "returned nan"),
        (lambda meanings, messages: [1, 2], "one finite number"),
    ],
)
def test_a_faulty_function_costs_only_its_own_score(function, reason):
    scores = json.loads(json.dumps(score_episodes(log_of(), scores={"mine": function})))
    assert scores["mine"] is None and reason in scores["notes"]["mine"] and scores["topsim"] == 1
