"""What an agent or a critic makes of its view, of what it hears, and of its earlier turns."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from emcom.metrics.errors import InputError

from ..settings.part_names import load_part


class TeamNetwork(nn.Module, ABC):
    """The body of an agent in a game of several turns. emcom adds the layer that chooses moves.

    A subclass makes its layers in `build`, and defines `encode`. One that remembers also sets
    `memory_size` and defines `remember`.
    """

    memory_size: int = 0
    """How many numbers it carries from turn to turn. They start at 0."""

    def __init__(self, view_size: int, heard_size: int, settings: Any) -> None:
        super().__init__()
        self.view_size, self.heard_size, self.settings = view_size, heard_size, settings
        self.build()

    @abstractmethod
    def build(self) -> None:
        """Make the layers, from `view_size`, `heard_size` and `settings`."""

    @abstractmethod
    def encode(self, view: Tensor, heard: Tensor) -> Tensor:
        """`settings.hidden` features for each row. `heard` has a one-hot for each symbol."""

    def remember(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One turn's features in the light of the earlier turns, and the new memory."""
        return features, memory

    def forward(
        self, view: Tensor, heard: Tensor, present: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Over (episodes, turns). A turn at which the agent is absent leaves its memory alone."""
        features = self.encode(view.flatten(0, 1), heard.flatten(0, 1)).unflatten(0, view.shape[:2])
        if not self.memory_size:
            return features, memory
        outputs = []
        for now, is_here in zip(features.unbind(1), present[..., None].unbind(1), strict=True):
            output, new = self.remember(now, memory)
            memory = torch.lerp(memory, new, is_here)
            outputs.append(output)
        return torch.stack(outputs, dim=1), memory


class Modulated(TeamNetwork):
    """What it hears scales and shifts what it sees (FiLM), so that a word can pick out a part."""

    def build(self) -> None:
        hidden = self.settings.hidden
        self.see = nn.Linear(self.view_size, hidden)
        self.scale, self.shift = (nn.Linear(self.heard_size, hidden, bias=False) for _ in range(2))

    def encode(self, view: Tensor, heard: Tensor) -> Tensor:
        seen = self.see(view)
        return torch.addcmul(seen + self.shift(heard), seen, self.scale(heard)).relu()


class MLP(Modulated):
    def build(self) -> None:
        super().build()
        self.think = nn.Linear(self.settings.hidden, self.settings.hidden)

    def encode(self, view: Tensor, heard: Tensor) -> Tensor:
        return self.think(super().encode(view, heard)).relu()


class GRU(Modulated):
    def build(self) -> None:
        super().build()
        self.memory_size = self.settings.hidden
        self.cell = nn.GRUCell(self.memory_size, self.memory_size)

    def remember(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        memory = self.cell(features, memory)
        return features + memory, memory


def network_class(name: str, remembers: bool) -> type[TeamNetwork]:
    if ":" not in name:
        return GRU if name == "gru" and remembers else MLP
    found = load_part(name, "network")
    if not (isinstance(found, type) and issubclass(found, TeamNetwork)):
        raise InputError(f"in a game of several turns, {name} must be an emcom.agents.TeamNetwork")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"the network {name} must define {', '.join(missing)}")
    return found
