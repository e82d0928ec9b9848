from collections import Counter

import numpy as np
import pytest

from emcom.envs import make_game
from emcom.envs.worlds.shapeworld.concepts import COLOURS, KINDS, SHAPES, all_concepts
from emcom.envs.worlds.shapeworld.expressions import parse_expression


def deal(game_id, split="train", count=2000, **settings):
    game = make_game(game_id, **settings)
    return game, game.deal(np.random.default_rng(0), count, split)


def satisfies(formula, description):
    """Python's own reading of the formula."""
    return eval(formula, {}, {word: word in description.split() for word in SHAPES + COLOURS})


def test_there_are_312_different_concepts():
    assert Counter(f.connective for f in all_concepts()) == {None: 22, "and": 145, "or": 145}
    assert len({formula.extension.tobytes() for formula in all_concepts()}) == 312
    assert len(make_game("ShapeWorldRef-v0").concept_names) == 30


@pytest.mark.parametrize("game_id", ["ShapeWorldRef-v0", "SetRefGame-v0", "ConceptGame-v0"])
def test_labels_follow_the_formula(game_id):
    game, rounds = deal(game_id, "test", 200)
    for view, labels in [
        (rounds.speaker, rounds.speaker["labels"]),
        (rounds.listener, rounds.answer),
    ]:
        assert (labels.sum(axis=1) == 10).all()
        for concept, objects, row in zip(rounds.concept, view["objects"], labels, strict=True):
            formula = game.concept_names[concept]
            assert [satisfies(formula, game.world.describe(o)) for o in objects] == row.tolist()


@pytest.mark.parametrize(
    "game_id, settings, different_targets, shared",
    [
        ("ShapeWorldRef-v0", {}, 1, 11),
        ("ShapeWorldSetRef-v0", {}, 10, 20),
        ("ShapeWorldConcept-v0", {}, 10, 0),
        ("ShapeWorldConcept-v0", {"novelty": 0.5}, 10, 10),
    ],
)
def test_the_games_differ_in_what_the_agents_share(game_id, settings, different_targets, shared):
    _, rounds = deal(game_id, count=50, **settings)
    for shown, labels, asked in zip(
        *rounds.speaker.values(), rounds.listener["objects"], strict=True
    ):
        assert len(set(shown[labels == 1])) == different_targets
        assert len(set(shown) & set(asked)) == shared


def test_the_order_of_objects_gives_nothing_away():
    _, rounds = deal("SetRefGame-v0", count=10_000)
    assert np.abs(rounds.answer.mean(axis=0) - 0.5).max() < 0.02
    assert (rounds.answer == rounds.speaker["labels"]).mean() == pytest.approx(0.5, abs=0.01)


def test_single_target_is_one_among_eleven():
    game, rounds = deal("ShapeWorldRef-v0", single_target=True)
    assert game.guess_space().n == 11 and set(rounds.answer) == set(range(11))


@pytest.mark.parametrize(
    "formula, target, parts",
    [
        ("red or circle", True, {(1, 0): 1 / 3, (0, 1): 1 / 3, (1, 1): 1 / 3}),
        ("red or blue", True, {(1, 0): 1 / 2, (0, 1): 1 / 2}),
        ("gray and not circle", False, {(1, 0): 1 / 3, (0, 1): 1 / 3, (0, 0): 1 / 3}),
    ],
)
def test_hard_sampling(formula, target, parts):
    world = make_game("ConceptGame-v0").world
    concepts = np.full(300, world.concept_names.index(formula))
    hand = world.illustrate(np.random.default_rng(0), concepts, "train", 10, 10)
    sides = formula.replace(" and ", " or ").split(" or ")
    objects = (hand.targets if target else hand.distractors).ravel()
    found = Counter(tuple(satisfies(side, world.describe(o)) for side in sides) for o in objects)
    assert {key: count / len(objects) for key, count in found.items()} == pytest.approx(
        parts, abs=0.03
    )


@pytest.mark.parametrize("game_id, unseen", [("ShapeWorldRef-v0", 6), ("ShapeWorldConcept-v0", 62)])
def test_nothing_from_evaluation_occurs_in_training(game_id, unseen):
    game, train = deal(game_id, count=10_000)
    pooled = game.pooled(np.random.default_rng(0), train, 4)
    objects = [np.union1d(train.speaker["objects"], pooled.listener["objects"])]
    for split in ("val", "test"):
        _, rounds = deal(game_id, split)
        held_out = set(rounds.concept[rounds.group_names == "unseen"])
        assert len(held_out) == unseen and not held_out & set(train.concept)
        assert (rounds.group_names == "unseen").mean() == 0.5
        assert not any(np.isin(rounds.listener["objects"], earlier).any() for earlier in objects)
        objects.append(rounds.listener["objects"].ravel())


def test_evaluation_images_differ_from_training_images_pixel_by_pixel():
    images = {}
    for split in ("train", "val", "test"):
        game, rounds = deal("ShapeWorldSetRef-v0", split, 300)
        pixels = game.observe(rounds.speaker)["objects"].reshape(6000, -1)
        images[split] = {hash(image.tobytes()) for image in pixels}
    assert len(images["train"]) > 5500
    assert not images["train"] & (images["val"] | images["test"])


def test_images_are_one_small_shape_on_black():
    game, rounds = deal("ShapeWorldSetRef-v0", count=100)
    ids = rounds.speaker["objects"].ravel()
    images = game.world.observe(ids)
    assert images.shape == (2000, 3, 64, 64) and images.dtype == np.uint8
    assert np.array_equal(images[::-1], game.world.observe(ids[::-1]))
    lit = images.any(axis=1)
    assert lit.any(axis=(1, 2)).all() and lit.any(axis=1).sum(axis=1).max() <= 16
    colours = {
        (kind % 6, *image.max(axis=(1, 2))) for kind, image in zip(ids % KINDS, images, strict=True)
    }
    assert len(colours) == 6


def test_a_vector_is_the_shape_and_then_the_colour():
    game, rounds = deal("SetRefGame-v0", count=5)
    for object_id in rounds.speaker["objects"].ravel():
        shape, colour = np.flatnonzero(game.world.observe(object_id))
        assert game.world.describe(object_id) == f"{COLOURS[colour - 5]} {SHAPES[shape]}"


@pytest.mark.parametrize(
    "text, concept",
    [
        ("Red  AND not circle", "red and not circle"),
        ("circle and grey", "gray and circle"),
        ("not (red or blue)", "not red and not blue"),
        ("red and not blue", "red"),
        ("red and blue", None),
        ("red or blue or green and circle", None),
    ],
)
def test_a_typed_formula_finds_its_concept(text, concept):
    index = parse_expression(text).concept
    assert (None if index is None else str(all_concepts()[index])) == concept


@pytest.mark.parametrize("text", ["", "red and", "red + blue", "purple", "print(1)", "not " * 99])
def test_a_broken_formula_is_refused(text):
    with pytest.raises(ValueError, match=r"formula|purple"):
        parse_expression(text)


def test_a_concept_is_the_tree_that_its_name_parses_to():
    for index, formula in enumerate(all_concepts()):
        parsed = parse_expression(str(formula))
        assert (parsed, hash(parsed), parsed.concept) == (formula, hash(formula), index)
    assert len(set(all_concepts())) == 312
    nested = "not (red or blue) and (circle or not square)"
    assert str(parse_expression(nested)) == nested
