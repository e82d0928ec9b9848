"""The agents that hold one seat in many runs, as one set of weights with an axis of seeds."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from emcom.envs.rounds import Role

from ...learners.gradient import GradientLearner
from ...learners.optimizers import make_optimizer
from ...networks.recurrent_steps import recurrent_modules
from ...settings.part_names import is_outside

_MOMENTS = ("exp_avg", "exp_avg_sq")
_CLIP_EPSILON = 1e-6  # That of `clip_grad_norm_`.


class AgentStack:
    """Each agent and its optimiser stay whole, and their tensors become rows of the stack's.

    So an agent can speak or be saved at any time, as if it were trained alone.
    """

    def __init__(self, learners: Sequence[GradientLearner], role: Role, kinds: list[int]) -> None:
        """Learners of one kind have equal settings."""
        agents = [getattr(learner, role) for learner in learners]
        self.role, self.recurrent = role, recurrent_modules(agents[0])
        own = [dict(agent.named_parameters()) for agent in agents]
        self._turned = {name for name, weight in own[0].items() if _is_matrix(name, weight)}
        self.weights: dict[str, Tensor] = {}
        for name, first in own[0].items():
            stacked, rows = self._stacked(name, [weights[name] for weights in own])
            self.weights[name] = stacked.requires_grad_(first.requires_grad)
            for weights, row in zip(own, rows, strict=True):
                weights[name].data = row
        # Those of emcom's networks are the same for every seed.
        buffers = dict(agents[0].named_buffers()) if is_outside(type(agents[0])) else {}
        self._buffers = {n: torch.stack([agent.get_buffer(n) for agent in agents]) for n in buffers}

        spans = [list(seeds) for _, seeds in groupby(range(len(kinds)), kinds.__getitem__)]
        self._spans = [(learners[seeds[0]], slice(seeds[0], seeds[-1] + 1)) for seeds in spans]
        self._optimizer = self._make_optimizer()
        optimizers = [getattr(learner, f"{role}_optimizer") for learner in learners]
        if learners[0].settings.optimizer == "adam":
            self._take_moments(optimizers, own)
        self._first = next(iter(own[0].values()))
        self._marks = self._first.data_ptr(), optimizers[0].state.get(self._first)
        limits = [learner.settings.max_grad_norm or torch.inf for learner in learners]
        clips = min(limits) < torch.inf
        self._norm_limits = torch.tensor(limits, device=learners[0].device) if clips else None

    def holds(self, agent: nn.Module, optimizer: torch.optim.Optimizer) -> bool:
        """Whether the first seed's agent and optimiser still work on the rows of this stack."""
        place, state = self._marks
        is_seated = next(agent.parameters()) is self._first and self._first.data_ptr() == place
        return is_seated and optimizer.state.get(self._first) is state

    def tensors(self) -> dict[str, Tensor]:
        """By their names in an agent, and in its shapes after the axis of seeds."""
        return {n: self._turn(n, weight) for n, weight in self.weights.items()} | self._buffers

    def gradients(self) -> list[Tensor]:
        return [weight.grad for weight in self.weights.values() if weight.grad is not None]

    def clear_gradient(self) -> None:
        for weight in self.weights.values():
            weight.grad = None

    def descend(self, number: int) -> None:
        """As `GradientLearner.descend`, with each seed's own norm and learning rate."""
        if self._norm_limits is not None and (gradients := self.gradients()):
            rows = [gradient.view(len(gradient), -1) for gradient in gradients]
            norms = torch.stack([torch.linalg.vector_norm(row, dim=1) for row in rows], dim=1)
            factors = self._norm_limits / (torch.linalg.vector_norm(norms, dim=1) + _CLIP_EPSILON)
            factors = factors.clamp_(max=1)[:, None]
            for row in rows:
                row *= factors
        for group, (learner, seeds) in zip(self._optimizer.param_groups, self._spans, strict=True):
            group["lr"] = learner.learning_rate_at(self.role, number)
            for part, weight in zip(group["params"], self.weights.values(), strict=True):
                part.grad = None if weight.grad is None else weight.grad[seeds]
        self._optimizer.step()
        for group in self._optimizer.param_groups:
            for part in group["params"]:
                part.grad = None
        self.clear_gradient()

    def _make_optimizer(self) -> torch.optim.Optimizer:
        """With a group for each span of seeds that have equal settings."""
        groups = [
            {
                "params": [weight.detach()[seeds] for weight in self.weights.values()],
                "weight_decay": learner.settings.weight_decay,
            }
            for learner, seeds in self._spans
        ]
        first = self._spans[0][0]
        return make_optimizer(groups, first.settings, first.device)

    def _take_moments(self, optimizers: list[Any], own: list[dict[str, nn.Parameter]]) -> None:
        for index, (name, stacked) in enumerate(self.weights.items()):
            states = [
                each.state[weights[name]] for each, weights in zip(optimizers, own, strict=True)
            ]
            zeros, moments = torch.zeros_like(own[0][name]), {}
            for key in _MOMENTS:
                moments[key], rows = self._stacked(
                    name, [state.get(key, zeros) for state in states]
                )
                for state, row in zip(states, rows, strict=True):
                    state[key] = row
            for group, (_, seeds) in zip(self._optimizer.param_groups, self._spans, strict=True):
                unused = torch.zeros((), device="cpu" if stacked.is_meta else stacked.device)
                count = states[seeds.start].get("step", unused).clone()
                parts = {key: moment[seeds] for key, moment in moments.items()}
                self._optimizer.state[group["params"][index]] = {"step": count} | parts
                for state in states[seeds]:
                    state["step"] = count

    def _stacked(self, name: str, tensors: list[Any]) -> tuple[Tensor, list[Tensor]]:
        """The stack, and its rows in the tensors' own shape."""
        stacked = torch.stack([self._turn(name, each.detach()) for each in tensors]).contiguous()
        rows = list(self._turn(name, stacked))
        # A view would bring the whole stack along into every copy of one seed's state.
        return stacked, rows if stacked.is_meta else list(map(torch.from_dlpack, rows))

    def _turn(self, name: str, tensor: Tensor) -> Tensor:
        return tensor.mT if name in self._turned else tensor


def _is_matrix(name: str, weight: Tensor) -> bool:
    """A linear layer's is kept transposed, as the gradient of a mapped product comes out so."""
    return weight.ndim == 2 and name.rpartition(".")[2].startswith("weight")
