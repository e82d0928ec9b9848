"""Many learners that take each step together. The step is theirs, run once under `torch.vmap`."""

import copy
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from emcom.envs.rounds import Role

from ...learners.batch import Batch, Figures
from ...learners.estimator import Estimator
from ...networks.recurrent_steps import computed_here
from ...tensors.generators import Stream
from ...tensors.mapping import across_seeds, mapping
from .agents import AgentStack
from .dealing import by_step, deal_ahead, next_pause, stacked, tensor_fields

T = TypeVar("T")


class StackedLearners:
    """The learners may differ in their seeds, and in the settings that `support` lets differ.

    Between steps each is an ordinary learner, whose agents may be swapped or made anew, so long as
    all do that alike. Tensors that go in and come out here have an axis of seeds first.
    """

    def __init__(self, learners: Sequence[Estimator], streams: Sequence[Stream]) -> None:
        self.learners, self._streams = list(learners), list(streams)
        self.withheld: Collection[Role] = ()
        """The agents that `descend` passes over, so that their gradient adds up."""
        self._lead, self._device = learners[0], learners[0].device
        keys = [(each.settings.model_dump_json(), each.game.symbol_cost) for each in learners]
        examples = dict(zip(keys, learners, strict=True))
        self._examples, self._kinds = list(examples.values()), list(map([*examples].index, keys))
        self._kind_rows = torch.tensor(self._kinds, device=self._device)
        self._stacks: WeakKeyDictionary[Any, AgentStack] = WeakKeyDictionary()
        self._dealt: dict[int, Batch] = {}
        self._carried = {
            name: torch.as_tensor(np.stack([getattr(each, name) for each in learners]))
            for name in self._lead.carried_arrays
        }
        self._carried = {name: values.to(self._device) for name, values in self._carried.items()}

    def step(self, number: int) -> Figures:
        figures = self.learn_from(self.next_batch(number))
        self.remember(figures)
        return figures

    def each(self, work: Callable[[Estimator], T]) -> list[T]:
        """Work on the host for each seed, which draws from its own generators."""
        results = []
        for learner, stream in zip(self.learners, self._streams, strict=True):
            with stream.drawing():
                results.append(work(learner))
        return results

    def prepare(self, make: Callable[[Estimator], T]) -> T:
        """A `Batch` or a tensor from each seed, stacked."""
        return stacked(self.each(make))

    def next_batch(self, number: int) -> Batch:
        if number not in self._dealt:
            numbers = range(number, next_pause(self._lead, number))
            self._dealt = {}  # Its memory is free before the next is dealt.
            self._dealt = by_step(self.each(lambda learner: deal_ahead(learner, numbers)), numbers)
        return self._dealt.pop(number)

    def learn_from(self, batch: Batch) -> Figures:
        return self.apply(lambda learner, own: learner.learn_from_batch(own), batch)

    def apply(self, work: Callable[[Estimator, Batch], Figures], batch: Batch) -> Figures:
        """Map `work`, which is written for one learner and its batch, and return its figures."""
        stacks = {role: self._stack(role) for role in self._lead.learning_roles}
        seats = _Seats({role: getattr(self._lead, role) for role in stacks})
        weights = {
            f"{role}.{name}": tensor
            for role, stack in stacks.items()
            for name, tensor in stack.tensors().items()
        }

        def for_one_seed(weights: Any, tensors: Any, coefficients: Any, carried: Any) -> Figures:
            learner = self._stand_in(stacks, batch.number, coefficients, carried)
            arguments = (work, learner, replace(batch, **tensors))
            figures = torch.func.functional_call(seats, weights, arguments)
            return {name: value.detach() for name, value in figures.items()}

        recurrent = [module for stack in stacks.values() for module in stack.recurrent]
        inputs = (weights, tensor_fields(batch), self._varied(batch.number), self._carried)
        with mapping(), computed_here(recurrent):
            return torch.vmap(for_one_seed)(*inputs)

    def remember(self, figures: Figures) -> None:
        """Once a step. The learners themselves have the result only after `hand_back`."""
        if self._carried:
            learner = copy.copy(self._lead)
            vars(learner).update(self._carried)
            learner.carry_over({name: values[:, None] for name, values in figures.items()})

    def hand_back(self) -> None:
        """Before the learners are saved, or stacked anew. This waits for the device."""
        for name, values in self._carried.items():
            for learner, row in zip(self.learners, values.cpu().numpy(), strict=True):
                getattr(learner, name)[...] = row

    def descend(self, role: Role, number: int) -> None:
        if role not in self.withheld:
            self._stack(role).descend(number)

    def gradients(self, role: Role) -> list[Tensor]:
        return self._stack(role).gradients()

    def scale_gradient(self, role: Role, factor: float) -> None:
        for gradient in self.gradients(role):
            gradient *= factor

    def clear_gradient(self, role: Role) -> None:
        self._stack(role).clear_gradient()

    def _stack(self, role: Role) -> AgentStack:
        """That of the agents who now hold the seat."""
        optimizer = getattr(self._lead, f"{role}_optimizer")
        stack = self._stacks.get(optimizer)
        if stack is None or not stack.holds(getattr(self._lead, role), optimizer):
            stack = self._stacks[optimizer] = AgentStack(self.learners, role, self._kinds)
        return stack

    def _varied(self, number: int) -> dict[str, Tensor]:
        """The step's coefficients in which the seeds differ."""
        if len(self._examples) == 1:
            return {}
        rows = [learner.step_coefficients(number) for learner in self._examples]
        columns = {name: [float(row[name]) for row in rows] for name in rows[0]}
        return {
            name: torch.tensor(values).to(self._device, non_blocking=True)[self._kind_rows]
            for name, values in columns.items()
            if len(set(values)) > 1
        }

    def _stand_in(
        self, stacks: dict[Role, AgentStack], number: int, varied: Figures, carried: Figures
    ) -> Estimator:
        """The first learner, with each seed's numbers and with the stacks for its optimisers."""

        def add_gradient(loss: Tensor, only: Role | None = None) -> None:
            chosen = [stacks[only]] if only else stacks.values()
            leaves = [w for stack in chosen for w in stack.weights.values() if w.requires_grad]
            across_seeds(lambda losses: losses.sum().backward(inputs=leaves) or (), loss)

        def descend(role: Role, number: int) -> None:
            if role not in self.withheld:
                stacks[role].descend(number)

        coefficients = self._lead.step_coefficients(number) | varied
        shared = {"_loss_terms": self._lead._loss_terms, "rules": copy.copy(self._lead.rules)}
        learner = copy.copy(self._lead)
        vars(learner).update(shared, add_gradient=add_gradient, descend=descend, **carried)
        vars(learner)["step_coefficients"] = lambda number: coefficients
        learner.rules.symbol_cost = coefficients["length_cost"]
        return learner


class _Seats(nn.ModuleDict):
    """Lets `functional_call` lend both agents the stacked weights for a whole step."""

    def forward(self, work: Callable[..., Figures], *arguments: Any) -> Figures:
        return work(*arguments)
