"""Plain vectors in place of dictionaries, for libraries that take nothing else."""

import math
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

from emcom.metrics.errors import InputError, unknown_name

from ..actions import checked_actions

MAX_FLAT_VALUES = 2**25
MAX_DISCRETE_ACTIONS = 2**20


def flat_space(space: spaces.Space) -> spaces.Box:
    """The space of `flat_values`."""
    size = spaces.flatdim(space)
    if size > MAX_FLAT_VALUES:
        raise InputError(
            f"as one vector this would hold {size:,} values, past the limit of "
            f"{MAX_FLAT_VALUES:,}; use a smaller game or channel"
        )
    box: Any = spaces.flatten_space(space)
    return spaces.Box(box.low.astype(np.float32), box.high.astype(np.float32))


def flat_values(space: spaces.Space, values: Any) -> np.ndarray:
    """One vector of floats, with a one-hot for each discrete value."""
    return np.asarray(spaces.flatten(space, values), dtype=np.float32)


class _Flattening:
    """What the wrappers of both faces share."""

    env: Any

    def __init__(self, env: Any, actions: Literal["discrete", "continuous"] = "discrete") -> None:
        if actions not in ("discrete", "continuous"):
            raise unknown_name("kind of actions", str(actions), ["discrete", "continuous"])
        super().__init__(env)  # type: ignore[call-arg]
        agents = env.possible_agents
        own = {agent: env.action_space(agent) for agent in agents}
        self._sizes = {a: _sizes(own[a]) for a in agents if not isinstance(own[a], spaces.Box)}
        self.observation_spaces = {a: flat_space(env.observation_space(a)) for a in agents}
        self.action_spaces = own | {
            agent: _numbered(agent, sizes)
            if actions == "discrete"
            else flat_space(spaces.MultiDiscrete(sizes))
            for agent, sizes in self._sizes.items()
        }

    def observation_space(self, agent: Any) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> spaces.Space:
        return self.action_spaces[agent]

    def _own(self, agent: str, action: Any) -> np.ndarray:
        if agent not in self._sizes:
            return action
        space, sizes = self.action_spaces[agent], self._sizes[agent]
        if isinstance(space, spaces.Discrete):
            number = checked_actions([action], space, agent, 1)[0]
            values = np.array(np.unravel_index(number, sizes))
        else:
            scores = np.asarray(action)
            is_numbers = scores.shape == space.shape and scores.dtype.kind in "biuf"
            if not is_numbers or np.isnan(scores).any():
                raise InputError(f"the {agent}'s action {action!r} is outside its space, {space}")
            values = np.array([part.argmax() for part in np.split(scores, np.cumsum(sizes)[:-1])])
        return values.reshape(self.env.action_space(agent).shape or ())


class FlatSpaces(_Flattening, BaseParallelWrapper):
    """A parallel or AEC game in the spaces that SuperSuit takes: `Box`, and `Discrete` or `Box`.

    A discrete action numbers a whole message or guess, in row-major order. A continuous one has
    a score from 0 to 1 for each value of each symbol, label or choice, and the highest counts.
    An action that is made of real numbers stays as it is.
    """

    def __new__(cls, env: Any = None, *arguments: Any, **named: Any) -> Any:
        # Libraries tell the faces apart by their classes.
        if isinstance(env, AECEnv):
            return _FlatTurns(env, *arguments, **named)
        return super().__new__(cls)

    def __init__(
        self, env: ParallelEnv | AECEnv, actions: Literal["discrete", "continuous"] = "discrete"
    ) -> None:
        if not isinstance(env, ParallelEnv):
            raise InputError("FlatSpaces wraps a game from pettingzoo.make")
        super().__init__(env, actions)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._flat(observations), infos

    def step(self, actions: dict[str, Any]) -> Any:
        own = {agent: self._own(agent, act) for agent, act in actions.items() if act is not None}
        observations, *rest = self.env.step(own)
        return self._flat(observations), *rest

    def _flat(self, observations: dict[str, Any]) -> dict[str, np.ndarray]:
        space = self.env.observation_space
        return {agent: flat_values(space(agent), seen) for agent, seen in observations.items()}


class _FlatTurns(_Flattening, BaseWrapper):
    def observe(self, agent: Any) -> np.ndarray:
        return flat_values(self.env.observation_space(agent), self.env.observe(agent))

    def step(self, action: Any) -> None:
        self.env.step(None if action is None else self._own(self.env.agent_selection, action))


def _sizes(space: Any) -> list[int]:
    """How many values each part of an action can take."""
    if isinstance(space, spaces.MultiBinary):
        return [2] * spaces.flatdim(space)
    return [int(space.n)] if isinstance(space, spaces.Discrete) else space.nvec.tolist()


def _numbered(agent: str, sizes: list[int]) -> spaces.Discrete:
    if math.prod(sizes) > MAX_DISCRETE_ACTIONS:
        raise InputError(
            f"the {agent} has more than {MAX_DISCRETE_ACTIONS:,} different actions, too many to "
            'number; pass actions="continuous"'
        )
    return spaces.Discrete(math.prod(sizes))
