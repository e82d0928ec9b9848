import pytest
import torch

from emcom.agents.networks.base import choose_likeliest
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner
from emcom.metrics.errors import InputError


def learner_for(**settings):
    return build_learner(resolve({"env": "RefGame-v0", "network": "split-mlp", **settings}))


def test_each_head_reads_only_its_share_of_the_units():
    speaker = learner_for(hidden=7, message_length=3).speaker
    logits, _ = speaker.speak(torch.randn(5, 6), choose_likeliest)
    for position, units in enumerate([[0, 1, 2], [3, 4], [5, 6]]):
        (slope,) = torch.autograd.grad(
            logits[:, position].sum(), speaker.first.bias, retain_graph=True
        )
        assert slope.nonzero().flatten().tolist() == units


@pytest.mark.parametrize("network, adds_up", [("split-mlp", True), ("mlp", False)])
def test_the_listeners_symbols_meet_only_in_its_logits(network, adds_up):
    listener = learner_for(network=network, init_std=1.0).listener
    messages = torch.eye(4)[torch.tensor([[0, 0], [1, 1], [0, 1], [1, 0]])]
    logits = listener.listen(messages, torch.zeros(4, 0))
    assert torch.allclose(logits[:2].sum(0), logits[2:].sum(0), atol=1e-4) == adds_up


@pytest.mark.parametrize(
    "game", [{}, {"attributes": (10, 10)}, {"candidates": 3}, {"env": "SetRefGame-v0"}], ids=str
)
def test_it_takes_the_presets_of_mlp_and_plays_its_games(game):
    split, plain = (learner_for(**game, network=name) for name in ("split-mlp", "mlp"))
    assert split.settings == plain.settings.model_copy(update={"network": "split-mlp"})
    weights = [*split.speaker.parameters(), *split.listener.parameters()]
    before = [weight.clone() for weight in weights]
    split.step(0), split.step(1)
    assert not any(map(torch.equal, weights, before))


def test_too_few_units_are_refused():
    with pytest.raises(InputError, match="hidden to at least 3"):
        learner_for(hidden=2, message_length=3)
