"""Games written outside the package learn with no settings but their size."""

from functools import cached_property

import numpy as np
import pytest
import torch
from gymnasium import spaces

from emcom.agents.networks.encoders import CropEncoder, SmallCNN
from emcom.envs import GAMES, Game, Hand, Rounds, SetGame, World, check_game
from emcom.envs.registry import GameSpec
from emcom.lab import train
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

KINDS = 4


def draw(kinds, shape):
    """A bright quarter on a gray ground, which a crop of the lit pixels could not find."""
    if len(shape) == 1:
        return np.cos(np.multiply.outer(kinds + 1, np.arange(shape[0]))).astype(np.float32)
    rows, columns = shape[1:] if shape[0] == 3 else shape[:2]
    quarter = np.add.outer(np.arange(rows) * 2 // rows * 2, np.arange(columns) * 2 // columns)
    if len(shape) == 3:
        quarter = np.stack([quarter] * 3, axis=0 if shape[0] == 3 else 2)
    return np.where(np.equal.outer(kinds, quarter), 250, 90).astype(np.uint8)


def space(shape, count=()):
    if len(shape) == 1:
        return spaces.Box(-1, 1, (*count, *shape))
    return spaces.Box(0, 255, (*count, *shape), np.uint8)


class Quarters(World):
    concept_names, meanings = tuple("abcd"), None

    def __init__(self, shape):
        self.object_space = space(shape)

    def draw(self, rng, count, split, targets, distractors):
        concept = rng.integers(KINDS, size=count)
        others = (concept[:, None] + rng.integers(1, KINDS, (count, distractors))) % KINDS
        return Hand(concept, np.zeros(count, int), np.tile(concept[:, None], targets), others)

    def is_member(self, concepts, objects):
        return objects == concepts[:, None]

    def observe(self, objects):
        return draw(objects, self.object_space.shape)

    def pictures(self, objects):
        return draw(objects, (3, 8, 8))

    def describe(self, object_id):
        return self.concept_names[object_id]


class QuarterSets(SetGame):
    shape: tuple[int, ...]

    @cached_property
    def world(self):
        return Quarters(self.shape)


class PickOne(Game):
    """The listener finds the speaker's object among two."""

    shape: tuple[int, ...]

    @property
    def concept_names(self):
        return list("abcd")

    def view_spaces(self, role):
        return {"seen": space(self.shape, () if role == "speaker" else (2,))}

    def guess_space(self):
        return spaces.Discrete(2)

    def deal(self, rng, count, split="train"):
        shown = rng.permuted(np.tile(np.arange(KINDS), (count, 1)), axis=1)[:, :2]
        answer = rng.integers(2, size=count)
        concept = shown[np.arange(count), answer]
        views = ({"seen": draw(kinds, self.shape)} for kinds in (concept, shown))
        return Rounds(concept, answer, *views)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(GAMES, "Sets-v0", GameSpec(QuarterSets, "", {"targets": 2}))
    monkeypatch.setitem(GAMES, "Pick-v0", GameSpec(PickOne, "", {}))


@pytest.mark.parametrize(
    "env, shape",
    [
        ("Sets-v0", (7,)),
        ("Sets-v0", (3, 96, 96)),
        ("Sets-v0", (28, 20)),
        ("Pick-v0", (7,)),
        ("Pick-v0", (12, 16, 3)),
    ],
)
def test_it_learns(env, shape, tmp_path):
    game = {"shape": shape} | ({"distractors": 2} if env == "Sets-v0" else {})
    check_game(env, **game)
    run = game | {"env": env, "steps": 200, "eval_rounds": 100, "test_rounds": 200}
    runs = [train(tmp_path / str(seed), **run, seed=seed) for seed in range(2)]
    assert np.mean([each["accuracy"]["seen"] for each in runs]) > 0.9


@pytest.mark.parametrize("learner", ["gumbel", "ratio-pg", "reinforce", "sb3-ppo"])
def test_its_images_do_not_get_shapeworlds_encoder(learner):
    built = build_learner(resolve({"env": "Sets-v0", "shape": (3, 96, 96), "learner": learner}))
    network = built.models["listener"].policy if learner == "sb3-ppo" else built.listener
    assert {type(module) for module in network.modules()} & {SmallCNN, CropEncoder} == {SmallCNN}
    assert np.isfinite(built.step(0)["reward"])


@pytest.mark.parametrize("pooling", [True, False])
def test_a_cnn_that_pools_sees_a_shape_alike_in_any_place(pooling):
    torch.manual_seed(0)
    encoder = SmallCNN(spaces.Box(0, 255, (3, 64, 64), np.uint8), 8, pooling).eval()
    images = torch.zeros(3, 3, 64, 64)
    images[0, :, 16:24, 16:24] = images[1, :, 32:40, 40:48] = images[2, :, 16:20, 16:28] = 255
    here, there, another = encoder(images)
    assert torch.allclose(here, there, atol=1e-5) == pooling
    assert not torch.allclose(here, another, atol=1e-3)
