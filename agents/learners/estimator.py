"""A learner that runs a `Step`: it deals, draws the noise, and keeps what steps leave behind."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor

from emcom.envs import Rounds
from emcom.envs.parts import overrides
from emcom.envs.rounds import ROLES, Role

from ..networks.base import one_hot
from ..plugins.losses import LossTerms
from ..settings.base import EstimatorSettings
from ..settings.usage import seats_with_sets
from .batch import Agents, Batch, Figures, as_numbers
from .gradient import GradientLearner
from .step import Step
from .updating import Lineup, Trainable, Update, Work, play_batch

T = TypeVar("T")
_LOSSES = "[losses]"


class Estimator(GradientLearner):
    settings: EstimatorSettings
    step_class: ClassVar[type[Step]]
    samples_guesses: ClassVar[bool] = False
    carried_arrays: ClassVar[tuple[str, ...]] = ()
    """Attributes that one step leaves for the next, which finds them among its coefficients."""
    _resting_seats: Collection[Role] = ()

    def step(self, number: int) -> dict[str, float]:
        return self._noted(self.step_on_device(number))

    def step_on_device(self, number: int) -> Figures:
        seated = {role: self.trainee(role) for role in self.learning_roles}
        return play_batch(self, number, [seated], [seated[role] for role in self._resting_seats])

    def make_step(self) -> Step:
        return self.step_class(self.settings, self.rules, self.partners, self._loss_terms, self.rng)

    def step_coefficients(self, number: int) -> dict[str, Any]:
        """The numbers that the step computes with, and in which the seeds of a batch may differ."""
        return {"length_cost": self.game.symbol_cost}

    def carry_over(self, arrays: Mapping[str, Any], figures: Mapping[str, Any]) -> None:
        """Update the `carried_arrays` in place from a step's figures, numbers or tensors."""

    def agents_of(self, lineup: Lineup) -> Agents:
        networks: list[Any] = [
            lineup[role].network if role in lineup else getattr(self, role) for role in ROLES
        ]
        return Agents(*networks)

    def deal_batch(self, number: int, steps: int = 1) -> Rounds:
        """Rounds for that many steps, in which each stands `repeats` times in a row."""
        repeats = getattr(self.settings, "repeats", 1)
        rounds = self.deal(steps * self.settings.rounds_a_batch // repeats, number)
        return rounds if repeats == 1 else rounds[np.arange(len(rounds)).repeat(repeats)]

    def prepare_batch(self, rounds: Rounds, number: int, draws: bool = True) -> Batch:
        """Bring the rounds to the device, and with `draws` the noise to play them with."""
        roles, rules, count = self.learning_roles, self.rules, len(rounds)
        said = speaker_noise = listener_noise = None
        if draws and "speaker" in roles:
            speaker_noise = rules.medium.draw_choices(count)
        elif draws:
            messages = self.partners["speaker"].speak(rounds, sample=True)
            said = self.tensor(messages, rules.medium.dtype)
        if draws and "listener" in roles and self.samples_guesses:
            shape = rules.options_shape(self.listener.by_attribute)
            listener_noise = rules.draw_guess_noise((count, *shape))
        supervised = [role for role in roles if role in self._self_supervised]
        return Batch(
            number,
            {role: getattr(self, role).prepare_view(getattr(rounds, role)) for role in roles},
            self.tensor(rounds.concept, torch.int64),
            self.tensor(rounds.answer, rules.dtype),
            speaker_noise,
            listener_noise,
            rules.medium.draw_noise(self.rng, count) if draws else None,
            said,
            {role: self._own_labels(role, rounds) for role in supervised},
            rounds,
        )

    # As an `Engine` with one seed.

    def play_turn(
        self, number: int, lineups: Sequence[Lineup], resting: Collection[Trainable]
    ) -> dict[str, float]:
        if len(lineups) > 1 or not overrides(self, "step"):
            return self._noted(play_batch(self, number, lineups, resting))
        # A user's own `step` finds the agents who play in the learner's seats.
        own = {role: self.trainee(role) for role in lineups[0]}
        self._seat(lineups[0], [role for role, agent in lineups[0].items() if agent in resting])
        try:
            return self.step(number)
        finally:
            self._seat(own, ())

    def next_batches(self, number: int) -> list[Batch]:
        """The step's batch, in parts if it is to be played so."""
        rounds, size = self.deal_batch(number), self.settings.rounds_at_once(self.device.type)
        if not size:
            return [self.prepare_batch(rounds, number)]
        parts = (rounds[start : start + size] for start in range(0, len(rounds), size))
        return [self.prepare_batch(part, number) for part in parts]

    def apply_step(self, batch: Batch, update: Update, work: Work | None = None) -> Figures:
        carried = {name: getattr(self, name) for name in self.carried_arrays}
        batch = replace(batch, coefficients=self.step_coefficients(batch.number) | carried)
        return (work or self.make_step().learn)(self.agents_of(update.lineup), batch, update)

    def for_each_seed(self, work: Callable[[Any], object]) -> None:
        work(self)

    def join_tensors(self, make: Callable[[Any], T]) -> T:
        return make(self)

    def join_trainees(self, find: Callable[[Any], Any]) -> Trainable:
        return find(self)

    def state_dict(self) -> dict[str, Any]:
        saved = self._loss_terms.saved()
        return super().state_dict() | ({_LOSSES: saved} if any(saved) else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._loss_terms.restore(state.get(_LOSSES, []))
        super().load_state_dict({name: part for name, part in state.items() if name != _LOSSES})

    @cached_property
    def _loss_terms(self) -> LossTerms:
        return LossTerms(self.settings.losses)

    @cached_property
    def _self_supervised(self) -> Collection[Role]:
        return seats_with_sets(self.game) if self.settings.self_supervision else ()

    def _noted(self, figures: Figures) -> dict[str, float]:
        numbers = as_numbers(figures)
        self.carry_over(vars(self), numbers)
        return numbers

    def _seat(self, agents: Mapping[Role, Any], resting: Collection[Role]) -> None:
        self._resting_seats = frozenset(resting)
        for role, agent in agents.items():
            setattr(self, role, agent.network)
            setattr(self, f"{role}_optimizer", agent.optimizer)

    def _own_labels(self, role: Role, rounds: Rounds) -> Tensor:
        if role == "speaker":
            return self.tensor(rounds.speaker["labels"])
        answer = self.tensor(rounds.answer, torch.int64)
        return answer.float() if self.rules.has_labels else one_hot(answer, self.rules.answer.size)
