"""Play one batch with some agents and update them, for one learner or for a stack of many."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from torch import Tensor, nn

from emcom.envs.rounds import Role

from ..tensors.mapping import across_seeds, is_mapped
from .batch import Agents, Batch, Figures

T = TypeVar("T")


class Trainable(Protocol):
    """A `Trainee`, or the batched engine's stack of them."""

    @property
    def network(self) -> nn.Module: ...
    def weights(self) -> list[Tensor]: ...
    def descend(self, number: int) -> None: ...


Lineup = Mapping[Role, Trainable]
"""Who plays in each seat that learns."""


@dataclass(frozen=True)
class Update:
    """What a step hands its loss to. The optimisers are here, and not in the step."""

    lineup: Lineup
    number: int
    waiting: Collection[Role] = ()
    """The seats whose gradient only adds up for now."""
    share: float = 1.0
    """The loss's weight, where a batch is played in parts."""

    def __call__(self, loss: Tensor, only: Role | None = None) -> None:
        roles = [only] if only else list(self.lineup)
        loss = loss if self.share == 1 else self.share * loss
        if is_mapped():
            across_seeds(
                lambda losses: losses.sum().backward(inputs=self._leaves(roles)) or (), loss
            )
        else:
            loss.backward(inputs=self._leaves(roles) if only else None)
        for role in roles:
            if role not in self.waiting:
                self.lineup[role].descend(self.number)

    def _leaves(self, roles: list[Role]) -> list[Tensor] | None:
        return [w for role in roles for w in self.lineup[role].weights() if w.requires_grad] or None


Work = Callable[[Agents, Batch, Update], Figures]


class Engine(Protocol):
    """An `Estimator` for its one seed, or `StackedLearners` for many.

    The functions that it is handed are written for one learner.
    """

    def for_each_seed(self, work: Callable[[Any], Any]) -> object: ...
    def join_tensors(self, make: Callable[[Any], T]) -> T: ...
    def join_trainees(self, find: Callable[[Any], Any]) -> Trainable: ...
    def play_turn(
        self, number: int, lineups: Sequence[Lineup], resting: Collection[Trainable]
    ) -> dict[str, Any]:
        """`play_batch`, with whatever a step leaves for the next."""

    def next_batches(self, number: int) -> list[Batch]: ...
    def apply_step(self, batch: Batch, update: Update, work: Work | None = None) -> Figures: ...


def play_batch(
    engine: Engine, number: int, lineups: Sequence[Lineup], resting: Collection[Trainable] = ()
) -> Figures:
    """Have each lineup play the step's batch, and return the mean of their figures.

    Several lineups share one speaker, which learns from the mean of their gradients. Those who are
    `resting` play, and stay exactly as they are.
    """
    parts = engine.next_batches(number)
    if len(parts) == len(lineups) == 1 and not resting:
        return engine.apply_step(parts[0], Update(lineups[0], number))

    # Batch statistics move in any forward pass.
    buffers = [(each, each.clone()) for agent in resting for each in agent.network.buffers()]
    rounds, totals = sum(len(part.rounds) for part in parts), Figures()
    for place, lineup in enumerate(lineups):
        waiting = [
            role
            for role, agent in lineup.items()
            if agent in resting or len(parts) > 1 or (role == "speaker" and len(lineups) > 1)
        ]
        for part in parts:
            share = len(part.rounds) / rounds
            batch = _with_new_guesses(engine, part) if place else part
            figures = engine.apply_step(batch, Update(lineup, number, waiting, share))
            for name, value in figures.items():
                totals[name] = totals.get(name, 0.0) + share / len(lineups) * value.detach()
        for role in waiting:
            if role == "listener":
                _settle(lineup[role], number, 1, resting)
            elif place == len(lineups) - 1:
                _settle(lineup[role], number, len(lineups), resting)
    for buffer, before in buffers:
        buffer.copy_(before)
    return totals


def _settle(agent: Trainable, number: int, games: int, resting: Collection[Trainable]) -> None:
    """Take the update that has added up over that many games, or drop it."""
    for weight in agent.weights():
        if agent in resting:
            weight.grad = None
        elif games > 1 and weight.grad is not None:
            weight.grad *= 1 / games
    if agent not in resting:
        agent.descend(number)


def _with_new_guesses(engine: Engine, batch: Batch) -> Batch:
    """Listeners that sample their guesses do so independently."""
    if batch.listener_noise is None:
        return batch
    shape = batch.listener_noise.shape[-3:]
    noise = engine.join_tensors(lambda learner: learner.rules.draw_guess_noise(shape))
    return replace(batch, listener_noise=noise)
