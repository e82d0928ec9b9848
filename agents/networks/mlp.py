"""One hidden layer for each agent, as in the capacity paper."""

import torch
from torch import Tensor, nn

from ..settings.network_names import split_units
from .base import Chooser, choose_each
from .seats import ListenerNetwork, Network, SpeakerNetwork

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "sigmoid": nn.Sigmoid}


class MLPSpeaker(SpeakerNetwork):
    """A softmax head for each position."""

    hears_itself = False

    def build(self) -> None:
        self.shape = (self.length, self.symbol_count)
        self.layers = _two_layers(self, self.view_size, self.length * self.symbol_count)

    def speak(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        return choose_each(self.layers(seen).float().unflatten(1, self.shape), choose)


class MLPListener(ListenerNetwork):
    """Reads the concatenated one-hot symbols, and whatever else the game shows it."""

    def build(self) -> None:
        inputs = self.length * self.symbol_count + self.view_size
        self.layers = _two_layers(self, inputs, self.answer_size)

    def listen(self, message: Tensor, seen: Tensor) -> Tensor:
        return self.layers(torch.cat([message.flatten(1), seen], dim=1))


class MLP(Network):
    speaker, listener = MLPSpeaker, MLPListener


class SplitSpeaker(SpeakerNetwork):
    """Each position's head reads its own share of the hidden units."""

    hears_itself = False

    def build(self) -> None:
        self.shares = split_units(self.hidden, self.length)
        self.first = self._input_layer(self.view_size)
        self.activate = _activation(self)
        self.heads = nn.ModuleList(nn.Linear(units, self.symbol_count) for units in self.shares)

    def speak(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        parts = self.activate(self.first(seen)).split(self.shares, dim=1)
        logits = [head(part) for head, part in zip(self.heads, parts, strict=True)]
        return choose_each(torch.stack(logits, dim=1).float(), choose)


class SplitListener(ListenerNetwork):
    """Each symbol has its own share of the hidden units, and they meet in the output layer."""

    def build(self) -> None:
        inputs, shares = self.symbol_count + self.view_size, split_units(self.hidden, self.length)
        self.readers = nn.ModuleList(nn.Linear(inputs, units) for units in shares)
        if self.settings.input_std:
            for reader in self.readers:
                nn.init.normal_(reader.get_parameter("weight"), std=self.settings.input_std)
        self.activate = _activation(self)
        self.second = nn.Linear(self.hidden, self.answer_size)

    def listen(self, message: Tensor, seen: Tensor) -> Tensor:
        parts = [
            reader(torch.cat([symbol, seen], dim=1))
            for reader, symbol in zip(self.readers, message.unbind(1), strict=True)
        ]
        return self.second(self.activate(torch.cat(parts, dim=1)))


class SplitMLP(Network):
    speaker, listener = SplitSpeaker, SplitListener


def _activation(agent: SpeakerNetwork | ListenerNetwork) -> nn.Sequential:
    norms = [agent._norm()] * agent.settings.layer_norm
    return nn.Sequential(ACTIVATIONS[agent.settings.activation](), *norms)


def _two_layers(agent: MLPSpeaker | MLPListener, inputs: int, outputs: int) -> nn.Sequential:
    first = agent._input_layer(inputs)
    return nn.Sequential(first, *_activation(agent), nn.Linear(agent.hidden, outputs))
