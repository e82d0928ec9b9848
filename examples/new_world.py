"""A new world for the set games: an object is a point in a square, and a concept is a region.

From this folder: emcom train --env new_world:PointsConcept-v0 --cells 3
"""

import tempfile
from functools import cached_property

import numpy as np
from gymnasium import spaces

from emcom.envs import Hand, SetGame, World, register_game

SIDE = 24


class Points(World):
    """An object's id is its place on a grid of SIDE x SIDE points."""

    object_space = spaces.Box(-1, 1, (2,), np.float32)
    fixed_objects = SIDE * SIDE

    def __init__(self, cells):
        self.places = np.argwhere(np.ones((SIDE, SIDE)))
        self.regions = self.places * cells // SIDE @ [cells, 1]
        self.meanings = np.argwhere(np.ones((cells, cells)))  # For rho: a region's row and column.
        self.concept_names = [f"row {row}, column {column}" for row, column in self.meanings]

    def draw(self, rng, count, split, targets, distractors):
        concepts = rng.integers(len(self.concept_names), size=count)
        # Shuffle the points for each round, with its concept's members first.
        is_outside = self.regions != concepts[:, None]
        points = np.argsort(is_outside + rng.random(is_outside.shape), axis=1)
        seen = np.zeros(count, int)  # Nothing is held out, so every round is in the group "seen".
        return Hand(concepts, seen, points[:, :targets], points[:, -distractors:])

    def is_member(self, concepts, objects):
        return self.regions[objects] == concepts[:, None]

    def observe(self, objects):
        return (2 * self.places[objects] / (SIDE - 1) - 1).astype(np.float32)

    def pictures(self, objects):
        lit = objects[..., None, None, None] == np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
        return np.repeat(255 * lit, 3, axis=-3).astype(np.uint8)

    def describe(self, object_id):
        return "point {}, {}".format(*self.places[object_id])


class PointsGame(SetGame):
    cells: int = 2
    """Regions along each side of the square, up to 4."""

    @cached_property
    def world(self):
        return Points(self.cells)


register_game("PointsConcept-v0", PointsGame, "concept on points in a square", kind="concept")

if __name__ == "__main__":
    from emcom.lab import load, train

    folder = tempfile.mkdtemp()
    summary = train(folder, env="PointsConcept-v0", network="mlp", steps=150)
    print(f"accuracy {summary['accuracy']['seen']:.2f}")
    run = load(folder)
    message = run.say([(-0.9, -0.5), (-0.2, -0.7)], [(0.5, 0.5), (-0.5, 0.5), (0.5, -0.5)])
    print(message, run.hear(message, [(-0.5, -0.5), (0.5, 0.5)]))
