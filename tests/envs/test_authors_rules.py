"""The -v1 games against the figures of Mu and Goodman's generator, and the pools of images."""

import colorsys
import hashlib
from collections import Counter

import numpy as np
import pytest

from emcom.envs import make_game
from emcom.envs.worlds.shapeworld.concepts import COLOURS, KIND_COLOUR, KINDS, SHAPES

VECTORS = ["SetRefGame", "ConceptGame"]
IMAGES = ["ShapeWorldRef", "ShapeWorldSetRef", "ShapeWorldConcept"]


def type_of(name):
    words = [word for word in name.split() if word != "not"]
    return tuple(sorted("shape" if w in SHAPES else "colour" if w in COLOURS else w for w in words))


def shares(game, split, group):
    rounds = game.deal(np.random.default_rng(0), 40_000, split)
    concepts = rounds.concept[rounds.group_names == group]
    counts = Counter(type_of(game.concept_names[concept]) for concept in concepts)
    return {kind: count / len(concepts) for kind, count in counts.items()}


@pytest.mark.parametrize(("split", "group"), [("train", "seen"), ("test", "unseen")])
def test_the_eight_types_have_equal_shares(split, group):
    found = shares(make_game("ConceptGame-v1"), split, group)
    assert list(found.values()) == pytest.approx([1 / 8] * 8, abs=0.01)
    shape_only = sum(share for kind, share in found.items() if "colour" not in kind)
    assert shape_only == pytest.approx(0.375, abs=0.01)


def test_the_earlier_rules_deal_all_concepts_alike():
    found = shares(make_game("ConceptGame-v0", holdout=0), "train", "seen")
    shape_only = sum(share for kind, share in found.items() if "colour" not in kind)
    assert shape_only == pytest.approx(0.096, abs=0.005)


def test_the_types_that_a_split_has_share_it_and_keep_unseen_concepts_out():
    game = make_game("ConceptGame-v1", holdout=0.03)
    found = shares(game, "test", "unseen")
    assert 1 < len(found) < 8
    assert list(found.values()) == pytest.approx([1 / len(found)] * len(found), abs=0.015)
    assert not game.world.unseen[game.deal(np.random.default_rng(0), 20_000).concept].any()


@pytest.mark.parametrize("name", VECTORS + IMAGES)
def test_the_speaker_has_three_outputs_more_than_the_papers_fourteen(name):
    assert make_game(f"{name}-v1").action_space("speaker").nvec.tolist() == [14 + 3] * 5
    assert make_game(f"{name}-v0").action_space("speaker").nvec.tolist() == [14 + 1] * 5


@pytest.mark.parametrize(
    ("colour", "hue", "saturations", "values"),
    [
        ("red", 0, (0.7, 1), (0.7, 1)),
        ("green", 1 / 3, (0.7, 1), (0.7, 1)),
        ("blue", 2 / 3, (0.7, 1), (0.7, 1)),
        ("yellow", 1 / 6, (0.7, 1), (0.7, 1)),
        ("white", 1 / 6, (0, 0.2), (0.8, 1)),
        ("gray", 1 / 12, (0, 0.2), (0.24, 0.64)),
    ],
)
def test_colours_fill_the_authors_ranges(colour, hue, saturations, values):
    square = SHAPES.index("square") * len(COLOURS) + COLOURS.index(colour)
    assert COLOURS[KIND_COLOUR[square]] == colour
    images = make_game("ShapeWorldRef-v1").world.pictures(square + KINDS * np.arange(600))
    hsv = np.array([colorsys.rgb_to_hsv(*rgb) for rgb in images.max(axis=(2, 3)) / 255])
    assert (hsv[:, 1].min(), hsv[:, 1].max()) == pytest.approx(saturations, abs=0.012)
    assert (hsv[:, 2].min(), hsv[:, 2].max()) == pytest.approx(values, abs=0.012)
    tinted = hsv[hsv[:, 1] * hsv[:, 2] > 0.07]  # A byte cannot hold the hue of the others.
    shifts = (tinted[:, 0] - hue + 0.5) % 1 - 0.5
    assert (shifts.min(), shifts.max()) == pytest.approx((-0.02, 0.02), abs=0.008)
    # Clipping, not redrawing: what falls outside piles up on the edge.
    edge, share = (0, 0.5) if saturations[0] == 0 else (1, 0.25)
    assert (hsv[:, 1] == edge).mean() == pytest.approx(share, abs=0.06)


def test_the_earlier_images_are_those_of_the_first_release():
    images = make_game("ShapeWorldRef-v0").world.pictures(np.arange(900))
    assert hashlib.sha256(images.tobytes()).hexdigest()[:16] == "ac92931f04236946"


@pytest.mark.parametrize(("novelty", "shared"), [(1.0, 0), (0.5, 10), (0.0, 20)])
def test_a_pool_of_images_shows_the_listener_no_more_of_the_speakers(novelty, shared):
    game, rng = make_game("ShapeWorldConcept-v1", novelty=novelty), np.random.default_rng(0)
    rounds = game.pooled(rng, game.deal(rng, 200), 4)
    shown, asked = rounds.speaker["objects"], rounds.listener["objects"]
    assert {int(np.isin(own, other).sum()) for own, other in zip(asked, shown, strict=True)} == {
        shared
    }
    assert len(np.unique(shown)) <= 4 * KINDS
    assert (game.world.is_member(rounds.concept, asked) == rounds.answer).all()
