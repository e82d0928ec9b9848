"""Many teams that take each step together. Their episodes are one batch of the game."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from ...networks.recurrent_steps import computed_here
from ...teams.ppo import TeamPPO
from .agents import AgentStack


class StackedTeams:
    """The learners may differ in their seeds, and in the settings that `support` lets differ."""

    def __init__(self, learners: Sequence[TeamPPO]) -> None:
        self.learners, lead = list(learners), learners[0]
        keys = [each.settings.model_dump_json() for each in learners]
        kinds = list(map(keys.index, keys))
        alike = zip(*(each.trainables for each in learners), strict=True)
        self.trainables = [AgentStack(trainees, kinds, lead.device) for trainees in alike]
        self._stacks = dict(zip(lead.team.parts(), self.trainables, strict=True))
        self._recurrent = [module for stack in self.trainables for module in stack.recurrent]

    def step(self, number: int) -> dict[str, Tensor]:
        return self.learners[0].step_for(self, number)

    def next_pause(self, number: int) -> int:
        """Nothing is dealt ahead, so a run can be saved after any step."""
        return number + 1

    def hand_back(self) -> None:
        """The learners hold all their own state."""

    def run(self, work: Callable[..., Any], *tensors: Any) -> Any:
        def for_one_seed(weights: dict[str, Tensor], *own: Any) -> Any:
            team = self.learners[0].team
            return torch.func.functional_call(team, weights, (work, *own), tie_weights=False)

        weights = {
            f"{part}.{name}": tensor
            for part, stack in self._stacks.items()
            for name, tensor in stack.tensors().items()
        }
        seeds = len(self.learners)
        by_seed = tree_map(lambda each: each.unflatten(0, (seeds, len(each) // seeds)), tensors)
        with computed_here(self._recurrent):
            results = torch.vmap(for_one_seed)(weights, *by_seed)
        return tree_map(lambda each: each.flatten(0, 1), results)
