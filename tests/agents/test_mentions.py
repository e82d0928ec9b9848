"""A setting is called unused with a user's parts too, unless their code may read it."""

from functools import partial

import pytest
from torch import nn

from emcom.agents import ListenerNetwork, Network, SpeakerNetwork
from emcom.agents.networks.mlp import MLPListener, MLPSpeaker
from emcom.agents.settings.part_names import name_of, part_title
from emcom.lab.runs.config.resolving import resolve

GIVEN = {"dropout": 0.5, "embedding": 3, "activation": "relu", "layer_norm": True, "hidden": 9}


def main():
    """Beside the parts in a script, but no part of a run."""
    return {"grid": {"dropout": [0, 0.5], "embedding": [2, 3]}}


class Talker(SpeakerNetwork):
    def build(self):
        self.embedding = nn.Linear(self.view_size, 4)

    def speak(self, seen, choose):
        return self.embedding(seen)


class Hearer(ListenerNetwork):
    def build(self):
        self.dropout = nn.Dropout(0.1)


class Own(Network):
    speaker, listener = Talker, Hearer


class Inherited(Network):
    speaker, listener = type("Mine", (MLPSpeaker,), {}), MLPListener


def rate(settings):
    return settings.dropout


def scaled(trace, weight=1.0):
    return weight * rate(trace.settings)


class Holder:
    def term(self, trace):
        return trace.settings.embedding


@pytest.mark.parametrize(
    "parts, unused",
    [
        ({"network": Own}, set(GIVEN)),
        ({"network": Talker}, {"dropout", "embedding"}),
        ({"network": Inherited}, {"dropout", "embedding"}),
        ({"network": Talker, "speaker_hidden": 3}, {"dropout", "embedding", "speaker_hidden"}),
        ({"losses": scaled}, {"embedding"}),
        ({"losses": partial(scaled, weight=2)}, {"embedding"}),
        ({"losses": Holder().term}, {"dropout"}),
    ],
)
def test_only_code_that_the_run_can_reach_counts(parts, unused):
    assert set(resolve({"env": "RefGame-v0"} | GIVEN | parts).unused) == unused


def test_a_partial_and_a_method_are_known_by_their_functions():
    holder = Holder()
    assert part_title(name_of(partial(scaled, weight=2))) == "scaled"
    assert name_of(holder.term) == name_of(holder.term) != name_of(Holder().term)
