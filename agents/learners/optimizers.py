"""An optimiser for each agent, which follows the agent's network if that is replaced."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ..settings.base import DescentSettings


def make_optimizer(
    weights: list[Any], settings: DescentSettings, device: torch.device
) -> torch.optim.Optimizer:
    kind = torch.optim.AdamW if settings.optimizer == "adam" else torch.optim.SGD
    options = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    return kind(weights, fused=device.type != "meta", **options)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Trainee:
    """One agent that learns."""

    network: nn.Module
    optimizer: torch.optim.Optimizer
    settings: DescentSettings
    """With its seat's own learning rate."""

    def weights(self) -> list[Tensor]:
        return [weight for group in self.optimizer.param_groups for weight in group["params"]]

    def descend(self, number: int) -> None:
        """Apply the gradient, and clear it."""
        weights = self.weights()
        if self.settings.max_grad_norm:
            nn.utils.clip_grad_norm_(weights, self.settings.max_grad_norm)
        rate = self.settings.learning_rate_at(number)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        for weight in weights:  # `zero_grad` tells the profiler, at 1% of a small step.
            weight.grad = None


class OptimizerMaker:
    """Remembers which weights it made its last optimiser for."""

    def __init__(self, settings: DescentSettings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self._weights: list[nn.Parameter] = []
        self._made: torch.optim.Optimizer | None = None

    def make(self, agent: nn.Module) -> torch.optim.Optimizer:
        self._weights = list(agent.to(self.device).parameters())
        self._made = make_optimizer(self._weights, self.settings, self.device)
        return self._made

    def follow(self, agent: nn.Module, optimizer: torch.optim.Optimizer) -> torch.optim.Optimizer:
        """`optimizer`, or a new one if the agent has weights that it would never move."""
        weights = list(agent.parameters())
        if list(map(id, weights)) == list(map(id, self._weights)):
            return optimizer
        covered = {weight for group in optimizer.param_groups for weight in group["params"]}
        if (set(weights) - set(self._weights)) & covered:  # Another has seen to it.
            self._weights = weights
            return optimizer
        new = self.make(agent)
        if type(new) is type(optimizer):
            new.state.update({w: optimizer.state[w] for w in weights if w in optimizer.state})
        return new
