"""Carry out a schedule: for one learner, or for many that take each step together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..learners.batch import Batch
from ..learners.updating import Engine, Trainable, Update
from .imitation import imitate, lesson_batch
from .roster import Roster
from .schedule import Member, Schedule


class Society:
    def __init__(self, engine: Engine, rosters: Sequence[Roster]) -> None:
        """There is a roster for each of the engine's learners."""
        self._engine, self._lead = engine, rosters[0].learner
        self._rosters = {id(roster.learner): roster for roster in rosters}
        self._schedule = Schedule(rosters[0].settings, self._lead.settings.steps)
        self._prepared: dict[int, Batch] = {}

    def step(self, number: int) -> dict[str, Any]:
        """Figures as the engine gives them. A step that nobody would learn from has none."""
        engine, turn = self._engine, self._schedule.turn(number)
        if turn.replaced:
            self._prepared = {}
            engine.for_each_seed(lambda learner: self._rosters[id(learner)].replace(turn, number))
        if turn.phase == "imitate":
            update = Update({"speaker": self._member(("speaker", 0))}, number)
            lesson = replace(self._lesson(number), number=number)
            return engine.apply_step(lesson, update, partial(imitate, self._lead.make_step()))
        if len(turn.resting) > len(turn.listeners):
            return {}
        roles = self._lead.learning_roles
        pairs = [{"speaker": turn.speaker, "listener": index} for index in turn.listeners]
        members = {(role, pair[role]) for pair in pairs for role in roles}
        agents = {member: self._member(member) for member in members}
        lineups = [{role: agents[role, pair[role]] for role in roles} for pair in pairs]
        return engine.play_turn(number, lineups, [agents[m] for m in members & turn.resting])

    def _member(self, member: Member) -> Trainable:
        return self._engine.join_trainees(
            lambda learner: self._rosters[id(learner)].member(*member)
        )

    def _lesson(self, number: int) -> Batch:
        place = number % len(self._rosters[id(self._lead)].lessons)
        batch = self._prepared.get(place) or self._engine.join_tensors(
            lambda learner: lesson_batch(learner, self._rosters[id(learner)].lessons[place])
        )
        if not self._lead.world:  # Sets of images would fill the memory.
            self._prepared[place] = batch
        return batch
