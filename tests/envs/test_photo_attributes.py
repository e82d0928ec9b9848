"""Each photograph's own attributes, and the two rhos that are measured as the authors do."""

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from emcom.envs import make_game
from emcom.envs.log import Played, episode_log
from emcom.metrics import InputError, read_episodes, score_episodes, write_episodes

CLASSES, EACH = (1, 2, 3, 101, 102, 151, 152), 4
SEEN = np.random.default_rng(0).integers(2, size=(len(CLASSES) * EACH, 20))
SMALL = {"targets": 2, "distractors": 2}


@pytest.fixture
def labels(tmp_path):
    """A CUB whose ids run against its classes, and whose attribute file is not in order."""
    ids, classes = range(2 * len(SEEN), 0, -2), np.repeat(CLASSES, EACH)
    for folder in ["attributes", *(f"images/{label}" for label in CLASSES)]:
        (tmp_path / folder).mkdir(parents=True)
    lines = [
        f"{image} {number} {value} 3 {'0  ' * (image == 6)}1.5"
        for image, row in [*zip(ids, SEEN, strict=True), (99, SEEN[0])]
        for number, value in enumerate(row, start=1)
    ]
    files = {
        "classes.txt": (f"{label} bird{label}" for label in CLASSES),
        "images.txt": (f"{i} {c}/{row}.jpg" for row, (i, c) in enumerate(zip(ids, classes))),  # noqa: B905
        "image_class_labels.txt": (f"{i} {c}" for i, c in zip(ids, classes, strict=True)),
        "attributes/image_attribute_labels.txt": np.random.default_rng(0).permutation(lines),
    }
    for name, content in files.items():
        (tmp_path / name).write_text("\n".join(content))
    return tmp_path / "attributes/image_attribute_labels.txt"


def played(game_id, folder):
    game, rng = make_game(game_id, data_dir=folder, **SMALL), np.random.default_rng(0)
    rounds, said = game.deal(rng, 30, "test"), rng.integers(1, 4, size=(30, 8))
    return game, rounds, episode_log(game, game_id, [Played(rounds, said, said, rounds.answer)], 0)


def rho(meanings, between, messages):
    pairs = list(zip(*np.triu_indices(len(messages), 1), strict=True))
    apart = [Levenshtein.distance(list(messages[i]), list(messages[j])) for i, j in pairs]
    return spearmanr([between(meanings[i], meanings[j]) for i, j in pairs], apart).statistic


def test_a_ref_round_means_its_own_photograph(labels, tmp_path):
    game, rounds, log = played("BirdsRef-v1", tmp_path)
    targets = rounds.speaker["objects"][rounds.speaker["labels"] == 1][::2]
    rows = [int(game.world.paths[target].stem) for target in targets]
    assert np.array_equal(np.stack(log["meaning"]), SEEN[rows])
    for game_id in ("BirdsSetRef-v1", "BirdsRef-v0"):
        assert played(game_id, tmp_path)[2]["meaning"].isna().all()


def test_hausdorff_rho_is_over_each_classs_photographs(labels, tmp_path):
    def hausdorff(first, second):
        apart = cdist(SEEN[first * EACH :][:EACH], SEEN[second * EACH :][:EACH], "cityblock")
        return max(apart.min(axis=0).max(), apart.min(axis=1).max())

    _, rounds, log = played("BirdsConcept-v1", tmp_path)
    write_episodes(tmp_path / "log.parquet", log)
    found = score_episodes(read_episodes(tmp_path / "log.parquet"), only=["topsim_hausdorff?"])
    assert found["topsim_hausdorff"] == pytest.approx(rho(rounds.concept, hausdorff, log.message))
    labels.unlink()
    log = played("BirdsConcept-v1", tmp_path)[2]
    assert "topsim_hausdorff" not in score_episodes(log, only=["topsim_hausdorff?"])


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda lines: [line for line in lines if line[:4] != "8 3 "], "image 8 needs one line"),
        (lambda lines: [line.replace("8 3 ", "8 4 ") for line in lines], "needs one line"),
        (lambda lines: [*lines, "2 2000000000 1"], "image 2 needs one line"),
        (lambda lines: [*lines, "2 1 7"], "0 or 1"),
        (lambda lines: ["image attribute present", *lines], "'image'"),
        (lambda lines: [], "empty"),
    ],
)
def test_a_damaged_file_is_refused_with_a_way_on(damage, cause, labels, tmp_path):
    labels.write_text("\n".join(damage(labels.read_text().splitlines())))
    with pytest.raises(InputError, match=f"{cause}.*--no-photo-attributes"):
        played("BirdsRef-v1", tmp_path)
    assert make_game("BirdsRef-v1", data_dir=tmp_path, photo_attributes=False).log_info()


def test_scaled_formula_distance_counts_a_start_and_an_end():
    def scaled(first, second):
        first, second = (f"<s> {formula} </s>".split() for formula in (first, second))
        return Levenshtein.distance(first, second) / np.mean([len(first), len(second)])

    game, rng = make_game("ConceptGame-v0"), np.random.default_rng(0)
    formulas = game.log_info()["formulas"]
    concepts = rng.choice([*game.concept_names[:8], *game.concept_names[::30]], 60)
    log = pd.DataFrame({"concept": concepts, "message": list(rng.integers(3, size=(60, 4)))})
    log.attrs["emcom"] = {"formulas": formulas}
    expected = rho([" ".join(formulas[concept]) for concept in concepts], scaled, log.message)
    found = score_episodes(log, only=["topsim_edit", "topsim_edit_scaled"])
    assert found["topsim_edit_scaled"] == pytest.approx(expected)
    assert found["topsim_edit"] != pytest.approx(expected)
