import numpy as np
import pytest
import torch

from emcom.agents.networks.invented_classes import InventedClasses
from emcom.agents.networks.object_store import SEEDS
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner

CLASSES = np.arange(8).repeat(5)
TRAINED = (CLASSES < 6) & (np.arange(40) % 5 > 0)
PHOTOS = np.flatnonzero(TRAINED)


@pytest.fixture
def features():
    rng = np.random.default_rng(0)
    centres = 5 + rng.normal(size=(8, 3)) @ [[2, 1, 0], [0, 1, 0], [0, -1, 1]]
    return torch.as_tensor(centres[CLASSES] + rng.normal(0, 0.8, (40, 3)))


def by_class(photos):
    return photos.numpy().reshape(6, 4, 3)


def test_new_centres_have_the_real_ones_mean_and_the_stated_covariance(features):
    invented, real = InventedClasses(features, CLASSES, TRAINED), by_class(features[PHOTOS])
    moved = np.array([real + by_class(invented.shifts(PHOTOS, seed, 1.0)) for seed in range(800)])
    assert np.allclose(moved - moved[:, :, :1], real - real[:, :1])
    centres = moved.mean(axis=2)
    assert centres.mean(axis=0) == pytest.approx(np.tile(real.mean(axis=(0, 1)), (6, 1)), abs=0.2)
    within = (real - real.mean(axis=1, keepdims=True)).reshape(-1, 3)
    expected = 0.7**2 * np.cov(real.mean(axis=1).T) + np.cov(within.T, bias=True)
    assert np.cov(centres.reshape(-1, 3).T) == pytest.approx(expected, abs=0.05 * expected.max())
    stays = [(invented.shifts(PHOTOS, seed, 0.25) == 0).float().mean() for seed in range(200)]
    assert np.mean(stays) == pytest.approx(0.75, abs=0.04)


def test_nothing_is_read_of_unseen_classes_or_held_out_photographs(features):
    hidden = features.where(torch.as_tensor(TRAINED)[:, None], torch.nan)
    shifts = [InventedClasses(f, CLASSES, TRAINED).shifts(PHOTOS, 0, 1) for f in (features, hidden)]
    assert torch.equal(*shifts)


def test_both_agents_train_on_the_same_invented_classes_and_are_tested_on_real_ones(tiny):
    learner = build_learner(resolve(tiny("BirdsSetRef-v1", invented_classes=1.0)))
    first, second = (learner.prepare_batch(learner.deal_batch(step), step) for step in range(2))
    (spoken,), (heard,) = first.views["speaker"][0][0], first.views["listener"][0]
    real = learner.store.fetch(first.rounds.speaker["objects"])[0]
    assert torch.equal(spoken, heard) and not torch.allclose(spoken, real)
    assert not torch.allclose(spoken, second.views["listener"][0][0])
    (frozen,), _ = learner.listener.eval().prepare_view(first.rounds.listener)
    exam = learner.game.exam(learner.rng, 4, "test").listener
    (tested,), _ = learner.listener.prepare_view(exam)
    assert torch.equal(frozen, heard)
    assert torch.equal(tested, learner.store.fetch(exam["objects"])[0])


@pytest.mark.parametrize(
    "given, network, share",
    [
        ({}, "linear", 1),
        ({"encoder": "facebook/dinov2-small"}, "linear", 1),
        ({"encoder": "resnet18"}, "linear", 1),
        ({"network": "gru"}, "gru", 0),
        ({"preset": "plain"}, "gru", 0),
        ({"length_cost": 0.1}, "linear", 1),
        ({"hidden": 32}, "linear", 1),
        ({"speaker": "scripted"}, "linear", 1),
    ],
)
def test_fast_invents_classes_for_linear_agents_whatever_else_is_given(given, network, share):
    settings = resolve({"env": "BirdsConcept-v1"} | given).learner
    assert (settings.network, settings.invented_classes) == (network, share)


def test_a_fixed_partner_gets_the_real_classes(tiny):
    config = resolve(tiny("BirdsSetRef-v1", invented_classes=1.0, speaker="scripted"))
    assert SEEDS not in build_learner(config).deal_batch(0).listener
    assert "fixed partner" in config.unused["invented_classes"]
