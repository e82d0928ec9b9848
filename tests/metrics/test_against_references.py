"""Seeded random languages, scored again by SciPy, scikit-learn or the plain definition."""

import itertools
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy, pearsonr, spearmanr
from sklearn.metrics import adjusted_mutual_info_score, mutual_info_score

from emcom import metrics
from emcom.metrics import InputError, ScoreWarning, topsim
from emcom.metrics.scores import topography

RAVIV = Path(__file__).resolve().parents[3] / "shared/data/raviv/input_languages.csv"
SURVEY = RAVIV.parents[1] / "wcs/term.txt.xz"
CORRELATIONS = {"spearman": spearmanr, "pearson": pearsonr}
MESSAGE_DISTANCES = {
    "edit": Levenshtein.distance,
    "edit_mean": lambda a, b: 2 * Levenshtein.distance(a, b) / max(len(a) + len(b), 1),
    "edit_max": lambda a, b: Levenshtein.distance(a, b) / max(len(a), len(b), 1),
    "hamming": lambda a, b: sum(x != y for x, y in itertools.zip_longest(a, b)),
}


def language(seed, rows=60):
    """Meanings that repeat, and ragged messages that follow them in part."""
    rng = np.random.default_rng(seed)
    meanings = rng.integers([1, 0, 0], 4, size=(rows, 3))
    said = np.where(rng.random(meanings.shape) < 0.7, meanings, rng.integers(5, size=(rows, 3)))
    return meanings, [(row + 1).tolist()[: rng.integers(5)] for row in said]


def pairwise(items, distance):
    return [distance(a, b) for a, b in itertools.combinations(items, 2)]


@pytest.fixture(params=["one histogram", "merged histograms"])
def small_blocks(request, monkeypatch):
    """Make a short log cross every block boundary that a long one does."""
    monkeypatch.setattr(topography, "_BLOCK_ROWS", 7)
    monkeypatch.setattr(topography, "_BLOCK_COLUMNS", 11)
    if request.param == "merged histograms":
        monkeypatch.setattr(topography, "MAX_HISTOGRAM_CELLS", 1_000)


@pytest.mark.parametrize("correlation", CORRELATIONS)
@pytest.mark.parametrize("message_distance", MESSAGE_DISTANCES)
@pytest.mark.parametrize("meaning_distance", ["hamming", "euclidean", "jaccard"])
def test_rho_matches_scipy(meaning_distance, message_distance, correlation, small_blocks):
    meanings, messages = language(1, rows=90)
    x = pdist(meanings != 0 if meaning_distance == "jaccard" else meanings, meaning_distance)
    expected = CORRELATIONS[correlation](x, pairwise(messages, MESSAGE_DISTANCES[message_distance]))
    found = topsim(meanings, messages, meaning_distance, message_distance, correlation, pairs="all")
    assert found == pytest.approx(expected.statistic, abs=1e-10)


@pytest.mark.parametrize("correlation", CORRELATIONS)
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_rho_on_real_values(distance, correlation):
    meanings, messages = language(2, rows=150)
    vectors = meanings + np.random.default_rng(0).normal(size=meanings.shape)
    y = pairwise(messages, Levenshtein.distance)
    expected = CORRELATIONS[correlation](pdist(vectors, distance), y).statistic
    assert topsim(vectors, messages, distance, "edit", correlation) == pytest.approx(expected)


def test_rho_on_formulas_sets_and_functions():
    rng = np.random.default_rng(3)
    messages = language(3, rows=30)[1]
    formulas = [rng.choice(["and", "not", "red"], rng.integers(1, 5)).tolist() for _ in messages]
    sets = [rng.integers(3, size=(rng.integers(1, 5), 4)).tolist() for _ in messages]

    def hausdorff(a, b):
        apart = cdist(a, b, "hamming")
        return max(apart.min(axis=0).max(), apart.min(axis=1).max())

    edit = Levenshtein.distance
    for meanings, name, distance in ((formulas, "edit", edit), (sets, "hausdorff", hausdorff)):
        expected = spearmanr(pairwise(meanings, distance), pairwise(messages, edit)).statistic
        assert topsim(meanings, messages, name, pairs="all") == pytest.approx(expected)
        assert topsim(meanings, messages, distance, edit, pairs="all") == pytest.approx(expected)


@pytest.mark.parametrize("distance", ["edit", "edit_mean"])
def test_rho_on_long_messages_with_a_large_vocabulary(distance):
    rng = np.random.default_rng(4)
    meanings = rng.integers(2, size=(12, 600))
    messages = [rng.integers(900, size=rng.integers(200, 400)).tolist() for _ in meanings]
    expected = spearmanr(
        pdist(meanings, "hamming"), pairwise(messages, MESSAGE_DISTANCES[distance])
    )
    assert topsim(meanings, messages, "hamming", distance) == pytest.approx(expected.statistic)


def test_rho_that_cannot_be_exact_is_refused_and_a_sample_is_seeded():
    rng = np.random.default_rng(5)
    inputs = rng.random((6_000, 3)), rng.integers(9, size=(6_000, 4)), "euclidean"
    with pytest.raises(InputError, match="max_rows"):
        topsim(*inputs)
    first, again, other = (topsim(*inputs, max_rows=50, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("rows", "concepts", "messages"),
    [(12, 3, 4), (200, 40, 150), (3_000, 2, 3), (5_000, 30, 400), (50, 1, 5), (50, 5, 1)],
)
@pytest.mark.filterwarnings("ignore::emcom.metrics.ScoreWarning")
def test_information_matches_scikit_learn(rows, concepts, messages):
    rng = np.random.default_rng(rows)
    c = rng.zipf(1.5, rows) % concepts
    m = (c + rng.zipf(2, rows)) % messages
    assert metrics.ami(c, m) == pytest.approx(adjusted_mutual_info_score(c, m), abs=1e-9)
    assert metrics.mutual_information(c, m) == pytest.approx(mutual_info_score(c, m), abs=1e-12)


@pytest.mark.parametrize("rows", [2, 9, 16])
def test_ami_of_unique_rows_warns(rows):
    labels = np.arange(rows)
    with pytest.warns(ScoreWarning, match="says nothing"):
        assert metrics.ami(labels, labels) == pytest.approx(
            adjusted_mutual_info_score(labels, labels)
        )


@pytest.mark.parametrize("seed", range(3))
def test_disentanglement_matches_its_definition(seed):
    meanings, messages = language(seed, rows=300)

    def mean_gap(features):
        shared = np.sort([[mutual_info_score(f, a) for a in meanings.T] for f in features])
        return np.mean(
            (shared[:, -1] - shared[:, -2]) / [entropy(np.bincount(f)) for f in features]
        )

    positions = list(itertools.zip_longest(*messages, fillvalue=0))
    counts = [[message.count(symbol) for message in messages] for symbol in range(1, 6)]
    assert metrics.posdis(meanings, messages) == pytest.approx(mean_gap(positions))
    assert metrics.bosdis(meanings, messages) == pytest.approx(mean_gap(counts))


def all_scores(meanings, messages, eos=None):
    names = "speaker_mis ami mutual_information conditional_entropy context_independence"
    scores = [getattr(metrics, name) for name in f"{names} topsim posdis bosdis".split()]
    values = [score(meanings, messages, eos=eos) for score in scores]
    return [*values, metrics.mis(meanings, messages, meanings, eos)]


@pytest.mark.parametrize("seed", range(3))
def test_scores_ignore_order_names_padding_and_container(seed):
    meanings, messages = language(seed, rows=200)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(messages))
    padded = np.array([[*m, 0, *rng.integers(6, size=5 - len(m))] for m in messages])
    forms = {
        "reordered": (meanings[order], [messages[row] for row in order]),
        "renamed": (9 - meanings, [[-(s * 7 % 11) for s in m] for m in messages]),
        "padded": (meanings, padded, 0),
        "one-hot": (meanings, np.eye(6)[padded] * 0.7 + 0.05, 0),
        "characters": (meanings.astype(str), ["".join(map(str, m)) for m in messages]),
        "words": (meanings.tolist(), [" ".join(f"w{s}" for s in m) for m in messages]),
        "arrays": (list(meanings), pd.Series([np.array(m) for m in messages], index=order)),
        "frames": (pd.DataFrame(meanings), pd.Series(messages).apply(pd.Series)),
        "constant attribute": (np.insert(meanings, 1, 5, axis=1), messages),
    }
    expected = all_scores(meanings, messages)
    for name, form in forms.items():
        assert all_scores(*form) == pytest.approx(expected, abs=1e-12), name


@pytest.mark.skipif(not RAVIV.exists(), reason="Raviv et al.'s languages are not in ../shared/data")
def test_published_structure_scores(emcom):
    flags = "--meaning Shape,Angle --message Word --circular Angle=360 --group-by InputCondition"
    flags += " --message-distance edit_max --correlation pearson --json"
    groups = emcom("score", RAVIV, *flags.split()).json["splits"]
    published = pd.read_csv(RAVIV).groupby("InputCondition")["StructureScore"].first().to_dict()
    assert len(published) == 5
    found = {name: group["topsim_distinct"] for name, group in groups.items()}
    assert found == pytest.approx(published, abs=1e-8)


@pytest.mark.skipif(not SURVEY.exists(), reason="the World Color Survey is not in ../shared/data")
def test_the_colour_survey_by_language(emcom):
    Path("term.txt").write_bytes(lzma.decompress(SURVEY.read_bytes()))
    flags = "--no-header --concept 3 --message 4 --group-by 1 --only ami --json"
    groups = emcom("score", "term.txt", *flags.split()).json["splits"]
    terms = pd.read_csv("term.txt", sep="\t", header=None, dtype=str, na_filter=False)
    assert len(groups) == terms[0].nunique() > 100
    for name, rows in list(terms.groupby(0))[::10]:
        assert groups[name]["ami"] == pytest.approx(adjusted_mutual_info_score(rows[2], rows[3]))
