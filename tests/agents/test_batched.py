"""The batched engine's step is the single one's."""

import pytest
import torch

from emcom.agents import NETWORKS, learner_class
from emcom.agents.engines.batched.dealing import stacked
from emcom.agents.engines.batched.learners import StackedLearners
from emcom.agents.engines.single import OneLearner
from emcom.agents.generators import Stream
from emcom.envs import ScriptedPair
from emcom.lab.runs.config import resolve

# Torch warns where it can map an operation only by a loop.
pytestmark = pytest.mark.filterwarnings("error:There is a performance drop")

LEARNERS = ["gumbel", "ratio-pg", "reinforce"]
GAMES = {
    "attributes": {"attributes": (2, 3), "factored_guess": True},
    "lengths": {"variable_length": True, "length_cost": 0.1, "noise": 0.2, "message_length": 3},
    "candidates": {"candidates": 4, "vocab_size": 40},
    "fixed speaker": {"speaker": "scripted"},
    "vector sets": {"env": "SetRefGame-v0", "targets": 2, "distractors": 2, "message_length": 2},
}


def build(seed, device="cpu", **settings):
    config = resolve({"env": "RefGame-v0", "batch_size": 32, "hidden": 8} | settings)
    partners = {}
    if settings.get("speaker"):
        partners["speaker"] = ScriptedPair(config.game)
    kind = learner_class(config.run.learner)
    return kind(config.game, config.learner, seed, device, partners), Stream(torch.device(device))


def stack_of(cells, seeds=None, device="cpu"):
    seeds = seeds or range(len(cells))
    built = [build(seed, device, **cell) for seed, cell in zip(seeds, cells, strict=True)]
    return StackedLearners(*zip(*built, strict=True))


def weights(learner):
    both = [*learner.speaker.parameters(), *learner.listener.parameters()]
    return torch.cat([weight.detach().flatten() for weight in both])


def assert_same_updates(cells, steps=4):
    stack, alone = stack_of(cells), [OneLearner(each) for each in stack_of(cells).learners]
    start = weights(stack.learners[0])
    for number in range(steps):
        batches = [one.next_batch(number) for one in alone]
        together = stack.learn_from(stacked(batches))
        stack.remember(together)
        for row, (one, batch) in enumerate(zip(alone, batches, strict=True)):
            figures = one.learn_from(batch)
            one.remember(figures)
            mine = {name: values[row].item() for name, values in together.items()}
            assert mine == pytest.approx({k: v.item() for k, v in figures.items()}, abs=2e-5)
            assert (weights(stack.learners[row]) - weights(one.learner)).abs().max() < 1e-5
    assert (weights(stack.learners[0]) - start).abs().max() > 1e-3


# Adam would blow up the rounding in a gradient that is 0 in theory, as that of a key's bias is.
SGD = {"optimizer": "sgd", "learning_rate": 0.1, "weight_decay": 0.1, "max_grad_norm": 1.0}


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("network", list(NETWORKS))
@pytest.mark.parametrize("game", list(GAMES))
def test_with_the_same_noise_an_update_is_the_single_one(learner, network, game):
    assert_same_updates([GAMES[game] | SGD | {"learner": learner, "network": network}] * 2, 2)
