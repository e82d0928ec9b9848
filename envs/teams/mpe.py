"""mpe2's two games with messages. Their rules are mpe2's; this only says where the words are."""

from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from emcom.metrics.errors import InputError

from .outside import PettingZooGame
from .seats import Seat

_MOVES = 5


class _AllAtOnce(ParallelEnv):
    """As mpe2's `parallel_env`, which takes twice as long, since it checks and observes twice."""

    def __init__(self, raw: Any) -> None:
        self.raw, self.possible_agents, self.render_mode = raw, raw.possible_agents, raw.render_mode

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        self.raw.reset(seed)
        self.agents = self.possible_agents
        return self._observations(), {}

    def step(self, actions: dict) -> tuple[dict, dict, dict, dict, dict]:
        raw = self.raw
        for agent in self.possible_agents:
            raw.step(actions[agent])
        if any(raw.truncations.values()):
            self.agents = []
        return self._observations(), raw.rewards, raw.terminations, raw.truncations, {}

    def render(self) -> Any:
        return self.raw.render()

    def _observations(self) -> dict[str, np.ndarray]:
        return {agent: self.raw.observe(agent) for agent in self.possible_agents}


class MpeGame(PettingZooGame):
    """An observation ends in a one-hot of the other agent's last word, if the agent hears any."""

    module: ClassVar[str]
    words: ClassVar[int]

    @property
    def turns(self) -> int:
        return 25

    @classmethod
    def library(cls) -> Any:
        if not find_spec("mpe2"):
            raise InputError("this game needs mpe2; install it with: pip install 'emcom[mpe]'")
        return import_module(f"mpe2.{cls.module}")

    def make_env(self, **options: Any) -> ParallelEnv:
        return _AllAtOnce(self.library().raw_env(**options))

    def seen_in(self, agent: str, observation: Any, info: Any) -> tuple[Any, Any]:
        return observation[: -self.words] if self.seats[agent].hears else observation, None

    def action_for(self, agent: str, action: Any, message: np.ndarray | None) -> Any:
        if message is None or action is None:
            return int(action if message is None else message[0])
        return int(action + _MOVES * message[0])

    def parts_of(self, agent: str, action: int) -> tuple[int | None, int | None]:
        """The reverse: the move and the word."""
        seat = self.seats[agent]
        if seat.action is None:
            return None, action
        return action % _MOVES, action // _MOVES if seat.vocabulary else None


class MpeSpeakerListener(MpeGame):
    family: ClassVar[str] = "mpe-speaker-listener"
    module: ClassVar[str] = "simple_speaker_listener_v4"
    words: ClassVar[int] = 3

    @cached_property
    def seats(self) -> dict[str, Seat]:
        return {
            "speaker_0": Seat(_reals(3), vocabulary=self.words),
            "listener_0": Seat(_reals(8), spaces.Discrete(_MOVES), hears=("speaker_0",)),
        }


class MpeReference(MpeGame):
    family: ClassVar[str] = "mpe-reference"
    module: ClassVar[str] = "simple_reference_v3"
    words: ClassVar[int] = 10

    @cached_property
    def seats(self) -> dict[str, Seat]:
        return {
            f"agent_{own}": Seat(
                _reals(11), spaces.Discrete(_MOVES), self.words, (f"agent_{1 - own}",)
            )
            for own in (0, 1)
        }


def _reals(count: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (count,), np.float32)
