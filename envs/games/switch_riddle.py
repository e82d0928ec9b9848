"""The switch riddle (Foerster et al., 2016): prisoners pass one bit, to tell when all have come."""

from functools import cached_property
from math import comb
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ..rounds import Split
from ..teams.episodic_game import EpisodicGame, State
from ..teams.seats import Seat

WAIT, TELL = range(2)
_ENDINGS = {1: "told rightly", -1: "told too soon", 0: "nobody told"}


class SwitchRiddle(EpisodicGame):
    players: Annotated[int, Field(ge=2, le=16)] = 3
    """Prisoners. An episode has 4 x players - 6 days."""

    family: ClassVar[str] = "switch-riddle"

    @cached_property
    def seats(self) -> dict[str, Seat]:
        names = tuple(f"prisoner_{number}" for number in range(self.players))
        view = spaces.MultiDiscrete([self.players, self.turns])
        return dict.fromkeys(names, Seat(view, spaces.Discrete(2), 2, names, knows_sender=False))

    @property
    def turns(self) -> int:
        return 4 * self.players - 6

    def oracle_return(self) -> float:
        """The chance that everyone has come by the last day, by inclusion and exclusion."""
        n = self.players
        return sum((-1) ** k * comb(n, k) * (1 - k / n) ** self.turns for k in range(n))

    def start(self, rng: np.random.Generator, count: int, split: Split) -> State:
        return self._states(rng.integers(self.players, size=(count, self.turns)))

    def exam(self, rng: np.random.Generator, count: int, split: Split) -> State:
        """Every order of visits, unless `count` is too few for that."""
        if count < self.players**self.turns:
            return self.start(rng, count, split)
        return self._states(np.indices([self.players] * self.turns).reshape(self.turns, -1).T)

    def is_present(self, state: State, turn: int, agent: str) -> np.ndarray:
        return state["visitors"][:, turn] == _number(agent)

    def view(self, state: State, turn: int, agent: str) -> np.ndarray:
        """Its own number, and the day."""
        return np.array([[_number(agent), turn]]).repeat(len(state["result"]), axis=0)

    def advance(self, state: State, turn: int, actions: dict[str, Any]) -> tuple[State, Any, Any]:
        tells = np.zeros(len(state["result"]), bool)
        for agent, action in actions.items():
            tells |= self.is_present(state, turn, agent) & (action == TELL)
        have_come = state["have_come"] | (1 << state["visitors"][:, turn])
        result = tells * np.where(have_come == 2**self.players - 1, 1.0, -1.0)
        return state | {"have_come": have_come, "result": result}, result, tells

    def won(self, state: State) -> np.ndarray:
        return state["result"] > 0

    def describe(self, state: dict[str, Any], turn: int) -> str:
        past = " ".join(map(str, state["visitors"][:turn])) or "nobody"
        if state["result"] or turn == self.turns:
            return f"visits: {past}; {_ENDINGS[int(state['result'])]}"
        return f"day {turn + 1}: prisoner {state['visitors'][turn]} is in the room, after {past}"

    def _states(self, visitors: np.ndarray) -> State:
        """`have_come` has a bit for each prisoner."""
        count = len(visitors)
        return {"visitors": visitors, "have_come": np.zeros(count, int), "result": np.zeros(count)}


def _number(agent: str) -> int:
    return int(agent.removeprefix("prisoner_"))
