"""Carry out a schedule: for one learner, or for many that take each step together."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from emcom.envs.rounds import Role

from ..learners.batch import Batch, Figures
from ..networks.base import draw_gumbel
from .imitation import imitate, lesson_batch
from .roster import Roster
from .schedule import Schedule, Turn


class Society:
    def __init__(self, engine: Any, rosters: Sequence[Roster]) -> None:
        """`engine` is a `OneLearner` or a `StackedLearners`, with a roster for each learner."""
        self._engine, self._lead = engine, rosters[0].learner
        self._rosters = {id(roster.learner): roster for roster in rosters}
        self._schedule = Schedule(rosters[0].settings, self._lead.settings.steps)
        self._prepared: dict[int, Batch] = {}

    def step(self, number: int) -> dict[str, Any]:
        """Figures as the engine gives them. A step that nobody would learn from has none."""
        turn = self._schedule.turn(number)
        if turn.replaced:
            self._prepared = {}
            self._engine.each(lambda learner: self._rosters[id(learner)].replace(turn, number))
        if turn.phase == "imitate":
            return self._engine.apply(imitate, replace(self._lesson(number), number=number))
        if len(turn.resting) > len(turn.listeners):
            return {}
        with self._seated("speaker", turn.speaker, turn):
            if len(turn.listeners) > 1:
                return self._play_to_audience(turn, number)
            with self._seated("listener", turn.listeners[0], turn):
                return self._engine.step(number)

    def _play_to_audience(self, turn: Turn, number: int) -> dict[str, Any]:
        """The speaker's gradient is the mean of those from each listener's game."""
        engine, count = self._engine, len(turn.listeners)
        results: list[Figures] = []
        batch = engine.next_batch(number)
        with self._withholding(["speaker"]):
            for index in turn.listeners:
                with self._seated("listener", index, turn):
                    results.append(engine.learn_from(self._redrawn(batch) if results else batch))
        if "speaker" in self._lead.learning_roles:
            engine.scale_gradient("speaker", 1 / count)
            engine.descend("speaker", number)
        figures = {
            name: sum(each[name].detach() for each in results) / count for name in results[0]
        }
        engine.remember(figures)
        return figures

    def _redrawn(self, batch: Batch) -> Batch:
        """Listeners that sample their guesses do so independently."""
        if batch.listener_noise is None:
            return batch
        shape = batch.listener_noise.shape[-3:]
        noise = self._engine.prepare(lambda learner: draw_gumbel(shape, learner.device))
        return replace(batch, listener_noise=noise)

    def _lesson(self, number: int) -> Batch:
        place = number % len(self._rosters[id(self._lead)].lessons)
        batch = self._prepared.get(place) or self._engine.prepare(
            lambda learner: lesson_batch(learner, self._rosters[id(learner)].lessons[place])
        )
        if not self._lead.world:  # Sets of images would fill the memory.
            self._prepared[place] = batch
        return batch

    @contextmanager
    def _seated(self, role: Role, index: int, turn: Turn) -> Iterator[None]:
        for roster in self._rosters.values():
            roster.swap(role, index)
        try:
            if (role, index) in turn.resting and role in self._lead.learning_roles:
                with self._resting(role):
                    yield
            else:
                yield
        finally:
            for roster in self._rosters.values():
                roster.swap(role, index)

    @contextmanager
    def _resting(self, role: Role) -> Iterator[None]:
        """The agent plays and stays as it is: its optimiser takes no step at all."""
        # Batch statistics move in any forward pass. Only a lone learner can have them.
        buffers = [(each, each.clone()) for each in getattr(self._lead, role).buffers()]
        with self._withholding([role]):
            yield
        self._engine.clear_gradient(role)
        for buffer, before in buffers:
            buffer.copy_(before)

    @contextmanager
    def _withholding(self, roles: Collection[Role]) -> Iterator[None]:
        before = self._engine.withheld
        self._engine.withheld = {*before, *roles}
        try:
            yield
        finally:
            self._engine.withheld = before
