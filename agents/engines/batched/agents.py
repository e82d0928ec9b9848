"""The agents that hold one seat in many runs, as one set of weights with an axis of seeds."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from emcom.envs.parts import is_outside

from ...learners.optimizers import Trainee, make_optimizer
from ...networks.recurrent_steps import recurrent_modules

_MOMENTS = ("exp_avg", "exp_avg_sq")
_CLIP_EPSILON = 1e-6  # That of `clip_grad_norm_`.


class AgentStack:
    """Each agent and its optimiser stay whole, and their tensors become rows of the stack's.

    So an agent can speak or be saved at any time, as if it were trained alone.
    """

    def __init__(self, trainees: Sequence[Trainee], kinds: list[int], device: torch.device) -> None:
        """Trainees of one kind have equal settings."""
        agents = [trainee.network for trainee in trainees]
        self.network, self.recurrent = agents[0], recurrent_modules(agents[0])
        """The first seed's, to which a step lends the stacked weights."""
        own = [dict(agent.named_parameters()) for agent in agents]
        # cuDNN's recurrent layers, which validation calls, refuse a transposed matrix.
        may_turn = own[0] if device.type != "cuda" else {}
        self._turned = {name for name, weight in may_turn.items() if _is_matrix(name, weight)}
        self._weights: dict[str, Tensor] = {}
        for name, first in own[0].items():
            stacked, rows = self._stacked(name, [weights[name] for weights in own])
            self._weights[name] = stacked.requires_grad_(first.requires_grad)
            for weights, row in zip(own, rows, strict=True):
                weights[name].data = row
        # Those of emcom's networks are the same for every seed.
        buffers = dict(agents[0].named_buffers()) if is_outside(type(agents[0])) else {}
        self._buffers = {n: torch.stack([agent.get_buffer(n) for agent in agents]) for n in buffers}

        spans = [list(seeds) for _, seeds in groupby(range(len(kinds)), kinds.__getitem__)]
        self._spans = [(trainees[at[0]].settings, slice(at[0], at[-1] + 1)) for at in spans]
        self._optimizer = self._make_optimizer(device)
        optimizers = [trainee.optimizer for trainee in trainees]
        if trainees[0].settings.optimizer == "adam":
            self._take_moments(optimizers, own)
        self._first = next(iter(own[0].values()))
        self._marks = self._first.data_ptr(), optimizers[0].state.get(self._first)
        limits = [each.settings.max_grad_norm or torch.inf for each in trainees]
        clips = min(limits) < torch.inf
        self._norm_limits = torch.tensor(limits, device=device) if clips else None

    def holds(self, first: Trainee) -> bool:
        """Whether the first seed's agent and optimiser still work on the rows of this stack."""
        place, state = self._marks
        is_same = next(first.network.parameters()) is self._first
        is_in_place = self._first.data_ptr() == place
        return is_same and is_in_place and first.optimizer.state.get(self._first) is state

    def tensors(self) -> dict[str, Tensor]:
        """By their names in an agent, and in its shapes after the axis of seeds."""
        return {n: self._turn(n, weight) for n, weight in self._weights.items()} | self._buffers

    def weights(self) -> list[Tensor]:
        return list(self._weights.values())

    def descend(self, number: int) -> None:
        """As `Trainee.descend`, with each seed's own norm and learning rate."""
        gradients = [weight.grad for weight in self.weights() if weight.grad is not None]
        if self._norm_limits is not None and gradients:
            rows = [gradient.view(len(gradient), -1) for gradient in gradients]
            norms = torch.stack([torch.linalg.vector_norm(row, dim=1) for row in rows], dim=1)
            factors = self._norm_limits / (torch.linalg.vector_norm(norms, dim=1) + _CLIP_EPSILON)
            factors = factors.clamp_(max=1)[:, None]
            for row in rows:
                row *= factors
        for group, (settings, seeds) in zip(self._optimizer.param_groups, self._spans, strict=True):
            group["lr"] = settings.learning_rate_at(number)
            for part, weight in zip(group["params"], self._weights.values(), strict=True):
                part.grad = None if weight.grad is None else weight.grad[seeds]
        self._optimizer.step()
        for group in self._optimizer.param_groups:
            for part in group["params"]:
                part.grad = None
        for weight in self.weights():
            weight.grad = None

    def _make_optimizer(self, device: torch.device) -> torch.optim.Optimizer:
        """With a group for each span of seeds that have equal settings."""
        groups = [
            {
                "params": [weight.detach()[seeds] for weight in self._weights.values()],
                "weight_decay": settings.weight_decay,
            }
            for settings, seeds in self._spans
        ]
        return make_optimizer(groups, self._spans[0][0], device)

    def _take_moments(self, optimizers: list[Any], own: list[dict[str, nn.Parameter]]) -> None:
        for index, (name, stacked) in enumerate(self._weights.items()):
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
