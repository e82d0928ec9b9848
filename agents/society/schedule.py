"""What happens at each step. It follows from the settings and the step's number alone.

So a schedule has no state to save, and all the seeds of a batch can follow one.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emcom.envs.rounds import ROLES, Role

from ..settings.base import cycle_of
from ..settings.society import SocietySettings

Member = tuple[Role, int]
Phase = Literal["imitate", "listen", "play"]


@dataclass(frozen=True)
class Turn:
    replaced: list[Member]
    """Who makes way for an untrained agent before the step."""
    phase: Phase
    speaker: int
    listeners: list[int]
    resting: set[Member]
    """Those who play, but do not take their update."""


class Schedule:
    def __init__(self, settings: SocietySettings, steps: int) -> None:
        self.settings, self.steps = settings, steps
        self._speeds = {role: settings.speeds(role) for role in ROLES}
        self._due: dict[int, list[Member]] = {}
        for place, member in enumerate(mortal := settings.mortal):
            offset = place * settings.reset_every // len(mortal) if settings.stagger_resets else 0
            self._due.setdefault(offset, []).append(member)

    def turn(self, step: int) -> Turn:
        settings = self.settings
        rng = np.random.default_rng([settings.schedule_seed, step])
        speaker, listener = settings.meetings[rng.integers(len(settings.meetings))]
        listeners = [listener]
        if settings.audience:
            listeners = [other for one, other in settings.meetings if one == speaker]
        playing: list[Member] = [("speaker", speaker), *(("listener", each) for each in listeners)]
        resting = {(role, at) for role, at in playing if rng.random() >= self._speeds[role][at]}
        if (phase := self.phase(step)) == "listen":
            resting.add(("speaker", speaker))
        return Turn(self.replaced(step), phase, speaker, listeners, resting)

    def replaced(self, step: int) -> list[Member]:
        if not step:
            return []
        if self.settings.reset_every:
            return self._due.get(step % self.settings.reset_every, [])
        return [(role, 0) for role in ROLES] if step == self._generation(step)[0] else []

    def phase(self, step: int) -> Phase:
        start, _ = self._generation(step)
        if not start or step - start >= self.settings.schooling:
            return "play"
        return "imitate" if step - start < (self.settings.imitation_steps or 0) else "listen"

    def ends_generation(self, done: int) -> bool:
        return done == self._generation(done - 1)[1]

    def resets(self) -> list[int]:
        """The steps that have been done when each reset comes."""
        every = self.settings.reset_every
        due = (range(offset or every, self.steps, every) for offset in self._due if every)
        return sorted(step for steps in due for step in steps)

    def _generation(self, step: int) -> tuple[int, int]:
        return cycle_of(step, self.steps, self.settings.generations)
