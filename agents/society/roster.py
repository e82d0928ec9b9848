"""The agents of one run. Speaker 0 and listener 0 are its learner's own, which saves them."""

from typing import Any

from emcom.envs import Pair
from emcom.envs.rounds import ROLES, Role

from ..learners.estimator import Estimator
from ..learners.optimizers import Trainee
from ..settings.society import SocietySettings
from .imitation import Lesson, record_lessons
from .schedule import Member, Turn


class Roster:
    def __init__(self, learner: Estimator, settings: SocietySettings) -> None:
        self.learner, self.settings = learner, settings
        self.lessons: list[Lesson] = []
        """The sample that the speaker is imitating, in batches."""
        self._others = {
            (role, index): learner.spare_agent(role)
            for role in ROLES
            for index in range(1, settings.size(role))
        }

    def member(self, role: Role, index: int) -> Trainee:
        return self._others[role, index] if index else self.learner.trainee(role)

    def everyone(self) -> dict[Member, Trainee]:
        return {(role, 0): self.member(role, 0) for role in ROLES} | self._others

    def replace(self, turn: Turn, number: int) -> None:
        """Put untrained agents in the places of those who leave before this turn."""
        if turn.phase == "imitate":
            self.lessons = record_lessons(self.learner, self.settings, number)
        for role, index in turn.replaced:
            if index:
                self._others[role, index] = self.learner.spare_agent(role)
            else:
                self.learner.new_agent(role)
        if self.settings.reset_optimizers == "all":
            for agent in self.everyone().values():
                agent.optimizer.state.clear()

    def players(self, role: Role) -> list[Pair]:
        """Each member of a seat as it is now, as something that can play."""
        members = (self.member(role, index) for index in range(self.settings.size(role)))
        return [self.learner.with_agent(role, member.network).pair for member in members]

    def state_dict(self) -> dict[str, Any]:
        waiting = {
            member: [agent.network.state_dict(), agent.optimizer.state_dict()]
            for member, agent in self._others.items()
        }
        return {"waiting": waiting, "lessons": self.lessons}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for member, agent in self._others.items():
            weights, moments = state["waiting"][member]
            agent.network.load_state_dict(weights)
            agent.optimizer.load_state_dict(moments)
        self.lessons = state["lessons"]
