"""Small runs that must really learn. They use only `train`, so they outlast any change inside.

Chance is 50% in each game. A threshold lies well clear of what six seeds gave.
"""

import numpy as np
import pytest

from emcom.lab import train

SMALL = {"hidden": 32, "embedding": 8, "encoder_size": 16, "learning_rate": 0.01, "device": "cpu"}
SMALL |= {"targets": 5, "distractors": 5, "message_length": 3, "holdout": 0.0, "batch_size": 64}
SMALL |= {"eval_rounds": 100, "test_rounds": 600, "self_supervision": 0.0}
TOLD_THE_CONCEPT = {"speaker": "scripted", "message_length": 5}


@pytest.fixture
def accuracy(tmp_path_factory):
    def after(steps, **settings):
        settings = SMALL | {"steps": steps, "eval_every": steps} | settings
        return train(tmp_path_factory.mktemp("run"), **settings)["accuracy"]["seen"]

    return after


def test_a_listener_learns_both_colour_and_shape_from_pixels(accuracy):
    # A third of the distractors have the target's colour, so colour alone gives 5/6.
    settings = {"env": "ShapeWorldRef-v0", "learner": "gumbel", "image_pool": 2}
    assert accuracy(400, **settings, **TOLD_THE_CONCEPT, learning_rate=0.005) > 0.92


def test_a_pair_invents_a_language_from_pixels(accuracy):
    assert accuracy(150, env="ShapeWorldRef-v0", learner="gumbel", image_pool=1) > 0.65


def test_label_credit_teaches_what_one_reward_for_200_labels_cannot(accuracy):
    settings = {"env": "SetRefGame-v0", "targets": 100, "distractors": 100, **TOLD_THE_CONCEPT}
    settings |= {"learner": "ratio-pg", "batch_size": 32, "repeats": 1, "baseline": "running"}
    settings |= {"listener_entropy": 0.0}
    assert accuracy(150, **settings, label_credit=True) > 0.7
    assert accuracy(150, **settings, label_credit=False) < 0.65


def test_self_supervision_speeds_learning_from_pixels(accuracy):
    settings = {"env": "ShapeWorldSetRef-v0", "learner": "gumbel", "image_pool": 1}
    helped, alone = (
        np.mean([accuracy(120, **settings, self_supervision=weight, seed=s) for s in range(4)])
        for weight in (1.0, 0.0)
    )
    assert helped > max(0.73, alone + 0.02)
