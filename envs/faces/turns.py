"""PettingZoo's AEC face, in which the speaker and the listener each act once."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from ..rounds import ROLES
from .two_seats import ParallelGameEnv

_OF_THE_GAME = ("game", "split", "render_mode", "np_random", "max_cycles")


class _Layer:
    """Passes to the environment inside whatever a subclass does not do itself."""

    _inner: Any

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_inner":  # Unpickling asks before there is one.
            raise AttributeError(name)
        return getattr(self._inner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OF_THE_GAME:
            setattr(self._inner, name, value)
        else:
            super().__setattr__(name, value)

    def observation_space(self, agent: Any) -> spaces.Space:
        return self._inner.observation_space(agent)

    def action_space(self, agent: Any) -> spaces.Space:
        return self._inner.action_space(agent)

    def observe(self, agent: Any) -> Any:
        return self._inner.observe(agent)

    def state(self) -> np.ndarray:
        return self._inner.state()

    def render(self) -> Any:
        return self._inner.render()

    def close(self) -> None:
        self._inner.close()


class _Turns(_Layer, AECEnv):
    """PettingZoo's own conversion of the parallel face would ask each agent to act twice."""

    def __init__(self, parallel: ParallelGameEnv) -> None:
        self._inner = parallel
        # Were a cycle made one step, the listener would guess before it had heard.
        self.metadata = parallel.metadata | {"is_parallelizable": False}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        _, self.infos = self._inner.reset(seed, options)
        self.agents: list[Any] = list(ROLES)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.agent_selection = "speaker"

    def step(self, action: Any) -> None:
        if self.agents and self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        reward, self.infos = self._inner.act(action)
        self.rewards = dict.fromkeys(self.agents, reward)
        self.terminations = dict.fromkeys(self.agents, self._inner.turn is None)
        self._accumulate_rewards()
        self.agent_selection = self._inner.turn or "speaker"


class TurnGameEnv(_Layer, OrderEnforcingWrapper):
    """A round is one cycle, so `max_cycles` never cuts it short.

    `aec_to_parallel` gives the two-step face. It hands back `env.env` of an
    `OrderEnforcingWrapper` around a conversion, which is the only reason for this outer layer.
    """

    def __init__(self, game_id: str, *arguments: Any, **settings: Any) -> None:
        self._parallel = ParallelGameEnv(game_id, *arguments, **settings)
        self._inner = _Turns(self._parallel)

    @cached_property
    def env(self) -> AECEnv:
        return parallel_to_aec_wrapper(self._parallel)

    @property
    def unwrapped(self) -> AECEnv:
        return self._inner

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._inner.reset(seed, options)

    def step(self, action: Any) -> None:
        self._inner.step(action)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        return self._inner.agent_iter(max_iter)

    def __str__(self) -> str:
        return str(self._inner)
