"""Many learners that take each step together. The step is theirs, run once under `torch.vmap`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from emcom.envs.rounds import Role

from ...learners.batch import Batch, Figures
from ...learners.estimator import Estimator
from ...learners.optimizers import Trainee
from ...learners.updating import Lineup, Trainable, Update, Work, play_batch
from ...networks.recurrent_steps import computed_here
from ...tensors.generators import Stream
from ...tensors.mapping import mapping
from .agents import AgentStack
from .dealing import by_step, deal_ahead, next_pause, stacked, tensor_fields

T = TypeVar("T")


class StackedLearners:
    """The learners may differ in their seeds, and in the settings that `support` lets differ.

    Between steps each is an ordinary learner, whose agents may be made anew, so long as all do that
    alike. Tensors that go in and come out here have an axis of seeds first.
    """

    def __init__(self, learners: Sequence[Estimator], streams: Sequence[Stream]) -> None:
        self.learners, self._streams = list(learners), list(streams)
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
        return self.play_turn(number, [self.seated()], ())

    def play_turn(
        self, number: int, lineups: Sequence[Lineup], resting: Collection[Trainable]
    ) -> Figures:
        figures = play_batch(self, number, lineups, resting)
        self.carry_over(figures)
        return figures

    def next_pause(self, number: int) -> int:
        return next_pause(self._lead, number)

    def seated(self) -> dict[Role, AgentStack]:
        roles = self._lead.learning_roles
        return {role: self.join_trainees(methodcaller("trainee", role)) for role in roles}

    def carry_over(self, figures: Figures) -> None:
        """The learners themselves have the result only after `hand_back`."""
        if self._carried:
            self._lead.carry_over(self._carried, {k: each[:, None] for k, each in figures.items()})

    def hand_back(self) -> None:
        """Before the learners are saved, or stacked anew. This waits for the device."""
        for name, values in self._carried.items():
            for learner, row in zip(self.learners, values.cpu().numpy(), strict=True):
                getattr(learner, name)[...] = row

    def for_each_seed(self, work: Callable[[Estimator], T]) -> list[T]:
        """Work on the host for each seed, which draws from its own generators."""
        results = []
        for learner, stream in zip(self.learners, self._streams, strict=True):
            with stream.drawing():
                results.append(work(learner))
        return results

    def join_tensors(self, make: Callable[[Estimator], T]) -> T:
        """A `Batch` or a tensor from each seed, stacked."""
        return stacked(self.for_each_seed(make))

    def join_trainees(self, find: Callable[[Estimator], Trainee]) -> AgentStack:
        first = find(self._lead)
        stack = self._stacks.get(first.optimizer)
        if stack is None or not stack.holds(first):
            stack = AgentStack(list(map(find, self.learners)), self._kinds, self._device)
            self._stacks[first.optimizer] = stack
        return stack

    def next_batches(self, number: int) -> list[Batch]:
        if number not in self._dealt:
            numbers = range(number, next_pause(self._lead, number))
            self._dealt = {}  # Its memory is free before the next is dealt.
            dealt = self.for_each_seed(lambda learner: deal_ahead(learner, numbers))
            self._dealt = by_step(dealt, numbers)
        return [self._dealt.pop(number)]

    def apply_step(self, batch: Batch, update: Update, work: Work | None = None) -> Figures:
        """Map `work`, which is written for one seed, and by default is the learners' step."""
        stacks = cast(Mapping[Role, AgentStack], update.lineup)
        seats = _Seats({role: stack.network for role, stack in stacks.items()})
        weights = {
            f"{role}.{name}": tensor
            for role, stack in stacks.items()
            for name, tensor in stack.tensors().items()
        }
        work, agents = work or self._lead.make_step().learn, self._lead.agents_of(stacks)
        shared = self._lead.step_coefficients(batch.number)

        def for_one_seed(weights: Any, tensors: Any, coefficients: Any) -> Figures:
            own = replace(batch, **tensors, coefficients=shared | coefficients)
            figures = torch.func.functional_call(seats, weights, (work, agents, own, update))
            return {name: value.detach() for name, value in figures.items()}

        recurrent = [module for stack in stacks.values() for module in stack.recurrent]
        inputs = (weights, tensor_fields(batch), self._varied(batch.number) | self._carried)
        with mapping(), computed_here(recurrent):
            return torch.vmap(for_one_seed)(*inputs)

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


class _Seats(nn.ModuleDict):
    """Lets `functional_call` lend both agents the stacked weights for a whole step."""

    def forward(self, work: Callable[..., Figures], *arguments: Any) -> Figures:
        return work(*arguments)
