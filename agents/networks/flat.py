"""The capacity paper's agents: one hidden layer each. They play any game without object sets."""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from emcom.envs import Game
from emcom.envs.rounds import Role, View

from ..settings import NetworkSettings
from .base import Chooser, Listener, Speaker, one_hot

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "sigmoid": nn.Sigmoid}


class FlatSpeaker(Speaker):
    """A softmax head for each position."""

    def __init__(self, game: Game, settings: NetworkSettings) -> None:
        super().__init__()
        self.inputs = FlatInputs(game, "speaker")
        self.shape = (game.channel.length, game.channel.symbols)
        self.layers = _two_layers(self.inputs.size, self.shape[0] * self.shape[1], settings)

    def perceive(self, view: View) -> Tensor:
        return torch.cat(self.inputs(view, self.device), dim=1)

    def forward(self, percept: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        logits = self.layers(percept).unflatten(1, self.shape)
        symbols = [choose(head, position) for position, head in enumerate(logits.unbind(1))]
        return logits, torch.stack(symbols, dim=1)


class FlatListener(Listener):
    """Reads the concatenated one-hot symbols, and whatever else the game shows it."""

    def __init__(self, game: Game, settings: NetworkSettings) -> None:
        super().__init__()
        self.inputs = FlatInputs(game, "listener")
        heard = game.channel.length * game.channel.symbols
        # With `factored_guess` an object's logit is the sum of one logit for each attribute.
        self.factors = getattr(game, "attributes", None) if settings.factored_guess else None
        outputs = sum(self.factors) if self.factors else spaces.flatdim(game.guess_space())
        self.layers = _two_layers(heard + self.inputs.size, outputs, settings)

    def perceive(self, view: View) -> list[Tensor]:
        return self.inputs(view, self.device)

    def forward(self, percept: list[Tensor], message: Tensor) -> Tensor:
        logits = self.layers(torch.cat([message.flatten(1), *percept], dim=1))
        if not self.factors:
            return logits
        joint, *others = logits.split(self.factors, dim=1)
        for factor in others:
            joint = (joint[:, :, None] + factor[:, None, :]).flatten(1)
        return joint


class FlatInputs:
    """A view as float columns, with one-hots for discrete entries."""

    def __init__(self, game: Game, role: Role) -> None:
        self.game = game
        self.spaces = game.view_spaces(role)
        self.size = sum(map(spaces.flatdim, self.spaces.values()))

    def __call__(self, view: View, device: torch.device) -> list[Tensor]:
        observed = self.game.observe(view)
        columns: list[Tensor] = []
        for key, space in self.spaces.items():
            values = torch.as_tensor(observed[key], device=device).reshape(len(observed[key]), -1)
            if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
                sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
                columns += map(one_hot, values.long().unbind(1), sizes)
            else:
                columns.append(values / 255 if space.dtype == np.uint8 else values.float())
        return columns


def _two_layers(inputs: int, outputs: int, settings: NetworkSettings) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, settings.hidden),
        ACTIVATIONS[settings.activation](),
        nn.Linear(settings.hidden, outputs),
    )
