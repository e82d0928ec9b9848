"""One learner behind the methods of `StackedLearners`, so that a schedule can drive either."""

from collections.abc import Callable, Collection
from typing import TypeVar

from torch import Tensor

from emcom.envs.rounds import Role

from ..learners.batch import Batch, Figures
from ..learners.estimator import Estimator

T = TypeVar("T")


class OneLearner:
    def __init__(self, learner: Estimator) -> None:
        self.learner, self.learners = learner, [learner]

    @property
    def withheld(self) -> Collection[Role]:
        return self.learner.withheld_roles

    @withheld.setter
    def withheld(self, roles: Collection[Role]) -> None:
        self.learner.withheld_roles = frozenset(roles)

    def step(self, number: int) -> dict[str, float]:
        return self.learner.step(number)

    def each(self, work: Callable[[Estimator], T]) -> list[T]:
        return [work(self.learner)]

    def prepare(self, make: Callable[[Estimator], T]) -> T:
        return make(self.learner)

    def next_batch(self, number: int) -> Batch:
        return self.learner.prepare_batch(self.learner.deal_batch(number), number)

    def apply(self, work: Callable[[Estimator, Batch], Figures], batch: Batch) -> Figures:
        return work(self.learner, batch)

    def learn_from(self, batch: Batch) -> Figures:
        return self.learner.learn_from_batch(batch)

    def remember(self, figures: Figures) -> None:
        self.learner.carry_over({name: float(value.detach()) for name, value in figures.items()})

    def descend(self, role: Role, number: int) -> None:
        self.learner.descend(role, number)

    def gradients(self, role: Role) -> list[Tensor]:
        return [w.grad for w in getattr(self.learner, role).parameters() if w.grad is not None]

    def scale_gradient(self, role: Role, factor: float) -> None:
        for gradient in self.gradients(role):
            gradient *= factor

    def clear_gradient(self, role: Role) -> None:
        getattr(self.learner, role).zero_grad()
