"""One hidden layer for each agent, as in the capacity paper."""

import torch
from torch import Tensor, nn

from .base import Chooser, choose_each
from .seats import ListenerNetwork, Network, SpeakerNetwork

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "sigmoid": nn.Sigmoid}


class MLPSpeaker(SpeakerNetwork):
    """A softmax head for each position."""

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


def _two_layers(agent: MLPSpeaker | MLPListener, inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        agent._input_layer(inputs),
        ACTIVATIONS[agent.settings.activation](),
        *[agent._norm()] * agent.settings.layer_norm,
        nn.Linear(agent.hidden, outputs),
    )
