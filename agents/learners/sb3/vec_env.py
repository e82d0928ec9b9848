"""A seat as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from emcom.envs.faces.memory import check_copies
from emcom.envs.faces.seat import Seat
from emcom.envs.rounds import View


class SeatVecEnv(VecEnv):
    """Every step plays one whole round in each copy, so an idle turn is never a transition.

    `observe` and `observation_space` replace the seat's own, as for precomputed features.
    """

    render_mode = None

    def __init__(
        self,
        seat: Seat,
        num_envs: int,
        rng: np.random.Generator,
        observe: Callable[[Seat], View] = Seat.observe,
        observation_space: spaces.Dict | None = None,
    ) -> None:
        space = observation_space or seat.observation_space
        check_copies(space, num_envs, seat.game)
        self.seat = seat
        self.rng = rng
        self.rewards = np.zeros(num_envs, dtype=np.float32)
        self._observe = observe
        super().__init__(num_envs, space, seat.action_space)

    def reset(self) -> View:
        if self._seeds[0] is not None:
            self.rng = np.random.default_rng(self._seeds[0])
            self._reset_seeds()
        self.seat.start(self.seat.game.deal(self.rng, self.num_envs), self.rng)
        self._observations = self._observe(self.seat)
        return self._observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self.seat.act(self._actions, self.rng)
        self.rewards = self.seat.payoffs()
        last = self._observations
        infos = [
            {"terminal_observation": dict(zip(last, row, strict=True))}
            for row in zip(*last.values(), strict=True)
        ]
        return self.reset(), self.rewards.astype(np.float32), np.ones(self.num_envs, bool), infos

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise NotImplementedError("the copies share one batched seat, so none has methods to call")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
