"""The lazy speaker and the impatient listener, against values worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from emcom.agents import Trace
from emcom.agents.plugins.brevity import Impatient, Lazy, charged_to_speaker
from emcom.lab.runs.config import resolve
from emcom.lab.runs.training.players import build_learner
from emcom.metrics.errors import InputError

GAME = {"env": "RefGame-v0", "variable_length": True, "message_length": 4, "vocab_size": 2}
GAME |= {"losses": "lazy impatient", "hidden": 8, "batch_size": 8, "learner": "reinforce"}


def trace_of(messages, right, **settings):
    config, said = resolve(GAME | {"repeats": 2} | settings), torch.tensor(messages)
    return Trace(
        speaker_logits=torch.zeros(*said.shape, 3, requires_grad=True),
        message=torch.nn.functional.one_hot(said, 3).float(),
        mask=torch.as_tensor(config.game.channel.heard(said.numpy())).float(),
        listener_logits=None,
        received=torch.as_tensor(config.game.channel.trim(said.numpy())),
        guess=torch.tensor(right),
        answer=torch.ones(len(said)),
        **dict.fromkeys(["reward", "concept", "speaker", "listener"]),
        step=0,
        settings=config.learner,
        game=config.game,
    )


MESSAGES = [[1, 0, 2, 2], [1, 2, 1, 1], [0, 1, 1, 1], [2, 2, 2, 0]]


def test_a_lazy_speaker_pays_for_symbols_only_as_the_batch_comes_right():
    assert Lazy()(trace_of(MESSAGES, [1, 1, 1, 1])).tolist() == pytest.approx([0.1, 0.4, 0, 0.3])
    assert Lazy()(trace_of(MESSAGES, [1, 1, 1, 0]))[1].item() == pytest.approx(0.4 * 0.75**45)
    gentle = trace_of(MESSAGES, [1, 0, 1, 0], laziness=2, lazy_power=1)
    assert Lazy()(gentle).tolist() == [1, 4, 0, 3]


def test_the_speaker_gets_the_policy_gradient_of_a_cost():
    trace = trace_of(MESSAGES[:2], [1, 1])
    charged_to_speaker(trace, torch.tensor([1.0, 4.0])).sum().backward()
    # The cost less the other play's, times the one-hot less the softmax, up to the end symbol.
    expected = np.array([-3, 3])[:, None, None] * (trace.message.numpy() - 1 / 3)
    expected[0, 2:] = 0
    assert trace.speaker_logits.grad.numpy() == pytest.approx(expected)


@pytest.mark.parametrize("cuts", [1, 3])
def test_an_impatient_listener_is_scored_evenly_after_each_symbol(cuts):
    trace = trace_of(MESSAGES, [1, 1, 1, 1], impatient_cuts=cuts)
    trace = replace(trace, listener_error=lambda heard: heard.sum(dim=1).float() ** 2)
    mean = torch.stack([Impatient()(replace(trace, step=step)) for step in range(233)]).mean(dim=0)
    by_hand = [1, (1 + 9 + 16 + 25) / 4, 0, (4 + 16 + 36) / 3]
    assert mean.tolist() == pytest.approx(by_hand, rel=0.02)


@pytest.mark.parametrize("learner", ["gumbel", "reinforce", "ratio-pg"])
def test_both_terms_train_with_each_learner(learner):
    def after_two_steps(**settings):
        pair = build_learner(resolve(GAME | {"learner": learner, "optimizer": "sgd"} | settings))
        pair.step(0), pair.step(1)
        return [agent.layers[0].weight for agent in (pair.speaker, pair.listener)]

    plain = after_two_steps(laziness=0, impatience=0)
    assert not any(map(torch.equal, plain, after_two_steps(laziness=0)))
    assert not torch.equal(plain[0], after_two_steps(impatience=0, lazy_power=0)[0])


def test_messages_of_one_length_are_refused():
    with pytest.raises(InputError, match="set variable_length"):
        build_learner(resolve(GAME | {"variable_length": False})).step(0)
