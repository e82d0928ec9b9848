"""Experiments with people: chains, dialogues, circular attributes, and rounds with no listener."""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr, spearmanr

from emcom import metrics
from emcom.metrics import InputError, ScoreWarning, read_episodes, score_episodes

GRID = list(product(range(3), repeat=2))
GENERATIONS = [
    "wuta lop kesimi nar bogu fe ziltra holu pax",
    "wuta wup kesimi nar nagu fe zilta zimo pax",
    "wuta wugu wumi nata nagu nami zita zigu zimi",
]


def scaled_edits(words):
    return np.array([Levenshtein.normalized_distance(*pair) for pair in combinations(words, 2)])


def over_every_order(apart, words):
    """The correlation for each permutation of the words, the given one first."""
    edits = np.array([scaled_edits(order) for order in permutations(words)])
    return np.array([np.corrcoef(apart, row)[0, 1] for row in edits])


def chain_table(chains="A"):
    rows = [
        (chain, number, "pqr"[a], "xyz"[b], word[::-1] if (chain, number) == ("B", 2) else word)
        for chain in chains
        for number, words in enumerate(GENERATIONS)
        for (a, b), word in zip(GRID, words.split(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["line", "gen", "shape", "hue", "word"])


def read_chain(table, **flags):
    flags = {"chain": "line", "generation": "gen"} | flags
    return read_episodes(table, meaning="shape,hue", message="word", **flags)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.filterwarnings("ignore::emcom.metrics.ScoreWarning", "ignore::RuntimeWarning")
def test_z_is_that_of_every_permutation(seed):
    rng = np.random.default_rng(seed)
    every = list(product(range(2), range(3), range(2)))
    meanings = rng.permutation(every)[: 3 + seed % 4]
    words = ["".join(rng.choice(list("abc"), rng.integers(1, 6))) for _ in meanings]
    found = over_every_order(pdist(meanings, "hamming"), words)
    test = metrics.mantel_test(meanings, words, permutations=4_000)
    if not found.std() > 1e-9:
        assert np.isnan(test).all()
        return
    assert test.r == pytest.approx(found[0], abs=1e-12)
    assert test.z == pytest.approx((found[0] - found.mean()) / found.std(), abs=1e-9)
    assert test.p == pytest.approx(np.mean(found >= found[0] - 1e-9), abs=0.03)
    log = pd.DataFrame({"meaning": list(meanings), "message": words})
    scores = score_episodes(pd.concat([log, log[:2]]), only=["topsim_z"], permutations=4_000)
    assert scores["topsim_z"] == pytest.approx(test.z) == metrics.topsim_z(meanings, words)
    assert scores["chance"]["topsim_z"]["p_value"] == test.p


def test_z_takes_the_mean_over_a_meanings_words():
    words = [["ka", "ka", "ko"], ["kali"], ["mu", "li"], ["mo"]]
    edits = [
        np.mean([Levenshtein.normalized_distance(*pair) for pair in product(first, second)])
        for first, second in combinations(words, 2)
    ]
    square = [(0, 0), (0, 1), (1, 0), (1, 1)]
    meanings = [meaning for meaning, own in zip(square, words, strict=True) for _ in own]
    found = metrics.mantel_test(meanings, sum(words, []))  # noqa: RUF017
    assert found.r == pytest.approx(pearsonr(pdist(square, "hamming"), edits).statistic)


def test_z_of_too_many_meanings_is_undefined():
    with pytest.warns(ScoreWarning, match="2,000 distinct"):
        metrics.topsim_z(np.arange(2_001), np.arange(2_001))


def test_each_generation_of_each_chain_is_scored_alone(emcom):
    table = chain_table("AB").sample(frac=1, random_state=0)
    table.assign(gen="Generation 00" + table["gen"].astype(str)).to_csv("chain.csv", index=False)
    flags = [
        "--meaning",
        "shape,hue",
        "--message",
        "word",
        "--chain",
        "line",
        "--generation",
        "gen",
    ]
    scores = emcom("score", "chain.csv", *flags, "--json").json
    assert scores["splits"].keys() == score_episodes(read_chain(table))["splits"].keys()
    errors = []
    for (chain, number), rows in chain_table("AB").groupby(["line", "gen"]):
        group = scores["splits"][f"chain={chain}, generation={number}"]
        assert group["topsim_z"] == pytest.approx(metrics.topsim_z(GRID, rows["word"]))
        if not number:
            assert group["transmission_error"] is None
            continue
        before = GENERATIONS[number - 1].split()
        errors.append(np.mean(list(map(Levenshtein.normalized_distance, before, rows["word"]))))
        assert group["transmission_error"] == pytest.approx(errors[-1])
        assert metrics.transmission_error(before, rows["word"]) == pytest.approx(errors[-1])
    assert scores["transmission_error"] == pytest.approx(np.mean(errors))
    lines = emcom(
        "score", "chain.csv", *flags, "--only", "topsim_z", "--permutations", scores["permutations"]
    ).out.splitlines()
    for name, group in scores["splits"].items():
        row = next(line for line in lines if line.strip().startswith(name))
        assert row.split()[-1] == f"{group['chance']['topsim_z']['p_value']:.2g}"


def test_an_error_needs_the_very_generation_before():
    splits = score_episodes(read_chain(chain_table(), where="gen!=1"))["splits"]
    assert [group["transmission_error"] for group in splits.values()] == [None, None]


def test_an_error_counts_each_meaning_once_and_only_those_that_both_have():
    rows = [(0, "a", "ka"), (0, "a", "ka"), (0, "a", "ko"), (0, "b", "li"), (0, "c", "mu")]
    rows += [(1, "a", "ka"), (1, "b", "lo"), (1, "b", "lo"), (1, "b", "li"), (1, "d", "zz")]
    table = pd.DataFrame(rows, columns=["generation", "concept", "message"])
    scores = score_episodes(read_episodes(table, generation="generation"))
    assert scores["transmission_error"] == pytest.approx((0.5 / 3 + 1 / 3) / 2)


def test_mistakes_about_chains_are_named():
    with pytest.raises(InputError, match="--generation"):
        read_chain(chain_table(), generation=None)
    with pytest.raises(InputError, match="row 0: column 'gen' has 'seed'"):
        read_chain(chain_table().replace({"gen": {0: "seed"}}))


@pytest.mark.parametrize("distance", ["hamming", "euclidean"])
def test_a_circular_attribute_wraps_around(distance):
    rng = np.random.default_rng(0)
    meanings = np.c_[rng.integers(3, size=12), rng.permutation(np.arange(-90, 270, 30))]
    words = ["".join(rng.choice(list("abc"), 4)) for _ in meanings]
    shapes, turns = pdist(meanings[:, :1]), pdist(meanings[:, 1:])
    turns = np.minimum(turns, 360 - turns)
    apart = (shapes > 0) + turns / 180 if distance == "hamming" else np.hypot(shapes, turns)
    expected = pytest.approx(spearmanr(apart.round(9), scaled_edits(words)).statistic)
    table = pd.DataFrame(meanings, columns=["shape", "angle"]).assign(message=words)
    log = read_episodes(table, meaning="shape,angle", circular="Angle=360")
    assert score_episodes(log, meaning_distance=distance)["topsim"] == expected
    assert metrics.topsim(meanings, words, distance, circular={1: 360}) == expected


def test_a_full_turn_is_the_same_meaning_and_mistakes_are_named():
    table = pd.DataFrame({"angle": [0, 360, 90], "hue": list("ppq"), "message": list("abc")})
    assert read_episodes(table, meaning="angle", circular={"angle": 360})["concept"].nunique() == 2
    for circular, cause in (("angle", "period"), ("hue=3", "numbers"), ("turn=360", "'turn'")):
        with pytest.raises(InputError, match=cause):
            read_episodes(table, meaning="angle,hue", circular=circular)


@pytest.mark.parametrize("marks", [("true", "FALSE"), ("1", "0.0"), (True, False), ("Yes", "no")])
def test_a_column_of_right_and_wrong(marks):
    won, lost = marks
    table = pd.DataFrame({"concept": list("ppqq"), "message": list("aabc")})
    log = read_episodes(table.assign(won=[won, lost, won, None]), correct="won")
    scores = score_episodes(log, permutations=19)
    assert scores["accuracy"] == pytest.approx(2 / 3) and "accuracy" not in scores["chance"]
    with pytest.raises(InputError, match=r"row 1: column 'won' has '0.5'"):
        read_episodes(table.assign(won=[won, 0.5, won, won]), correct="won")


@pytest.mark.parametrize("gap", ["", "NA", None, "none", "-1", "[]"])
def test_rounds_with_no_listener_count_for_all_but_the_guesses(gap):
    meanings, words = [f"{a} {b}" for a, b in GRID], GENERATIONS[2].split()
    heard = pd.DataFrame(
        {"meaning": meanings, "message": words, "guess": meanings[:1] * 2 + meanings[2:]}
    )
    alone = heard.assign(message=GENERATIONS[0].split(), guess=gap)
    both = pd.concat([alone.assign(split="alone"), heard.assign(split="heard")], ignore_index=True)
    scores, only = (score_episodes(read_episodes(t), permutations=50) for t in (both, heard))
    assert (scores["rounds"], scores["accuracy"]) == (18, pytest.approx(8 / 9))
    assert scores["mis"] == pytest.approx(only["mis"])
    assert scores["chance"]["accuracy"] == only["chance"]["accuracy"]
    assert scores["mean_length"] == pytest.approx(both["message"].str.len().mean())
    assert scores["splits"]["alone"]["accuracy"] is None
    assert "9 of 18" in scores["notes"]["accuracy"]


TURNS = pd.DataFrame(
    [
        ("g1", 10, "director", "Dancer", "P", ""),
        ("g1", 10, "matcher", "ok", "P", "P"),
        ("g1", 2, "director", "It looks like a dancer,", "P", ""),
        ("g2", 1, "director", "a bird", "P", "P"),
        ("g1", 2, "matcher", "arms up?", "", "Q"),
        ("g1", 2, "director", "", "P", "NA"),
        ("g1", 2, "director", "yes, both.", "P", ""),
        ("g1", 3, "director", "the seated one", "Q", "Q"),
        ("g2", 2, "matcher", "hello?", "Q", "P"),
    ],
    columns=["game", "round", "role", "text", "target", "picked"],
)
DIALOGUE = {"message": "text", "words": True, "concept": "target", "guess": "picked"}
DIALOGUE |= {"where": "role=director"}


def test_turns_are_joined_into_rounds():
    log = read_episodes(TURNS, **DIALOGUE, episode="game,round")
    assert " ".join(log["message"][1]) == "it looks like a dancer yes both"
    assert log["repetition"].tolist() == [2, 1, 1, 1]
    scores = score_episodes(log, group_by="repetition")
    assert [scores[key] for key in ("rounds", "accuracy", "mean_length")] == [4, 0.75, 13 / 4]
    assert [group["mean_length"] for group in scores["splits"].values()] == [1, 4]


def test_turns_are_not_counted_as_rounds_nor_rounds_as_turns():
    with pytest.raises(InputError, match=r"another turn.*--episode game,round"):
        read_episodes(TURNS[TURNS["text"] != ""].drop(3), **DIALOGUE)
    with pytest.raises(InputError, match=r"row 7: column 'target' has 'Q'.*--episode"):
        read_episodes(TURNS, **DIALOGUE, episode="game")


def test_each_of_many_small_groups_has_enough_permutations_for_a_p():
    log = read_chain(chain_table([f"c{number}" for number in range(40)]))
    scores = score_episodes(log, only=metrics.table_keys(), permutations="auto")
    assert {group["permutations"] for group in scores["splits"].values()} == {199}


def test_turns_are_noticed_with_no_concept_and_people_who_name_one_thing_are_not_turns():
    with pytest.raises(InputError, match="another turn"):
        read_episodes(TURNS.drop(5), message="text", words=True)
    naming = {"trial": [1, 1, 2, 2], "speaker": list("abab"), "concept": list("ppqq")}
    assert len(read_episodes(pd.DataFrame(naming | {"message": list("wxyz")}))) == 4


def test_two_games_are_not_joined_and_each_counts_its_own_repetitions():
    table = pd.DataFrame({"round": [1, 1, 2, 2], "concept": "p", "message": list("abcd")})
    with pytest.raises(InputError, match="column 'game'"):
        read_episodes(table.assign(game=list("xyxy")), episode="round")
    log = read_episodes(table.assign(session=list("xyxy")), episode="round,session")
    assert log["repetition"].tolist() == [1, 1, 2, 2]


def test_a_round_whose_name_is_typed_in_two_ways():
    typed = TURNS.assign(game=TURNS["game"].where(TURNS.index != 6, "G1"))
    with pytest.raises(InputError, match="'g1' and 'G1'"):
        read_episodes(typed, **DIALOGUE, episode="game,round")
    assert len(read_episodes(typed, **DIALOGUE, episode="game,round", fold_case=True)) == 4


def test_a_mark_that_can_be_the_answer_is_a_guess():
    table = pd.DataFrame({"concept": ["None", "p", "p"], "guess": ["None", "None", ""]})
    log = read_episodes(table.assign(message=list("abc")), literal=True)
    assert score_episodes(log)["accuracy"] == 0.5
