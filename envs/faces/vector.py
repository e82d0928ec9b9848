"""The face behind `gymnasium.make_vec`: many copies of one seat, dealt and scored as a batch."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from emcom.metrics.errors import InputError, unknown_name

from ..observations import unbatch
from ..registry import open_game
from ..rendering import RENDER_MODES, render
from ..rounds import Role, Split, View
from .seat import Seat

MAX_OBSERVATION_BYTES = 2**29


class SeatVectorEnv(VectorEnv):
    """Every copy finishes its round on the same step.

    By default the next step only resets, as in Gymnasium's own vector environments. With
    `autoreset_mode="SameStep"` every step plays a round.
    """

    def __init__(
        self,
        game_id: str,
        num_envs: int = 1,
        role: Role = "listener",
        partner: Any = None,
        split: Split = "train",
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        modes = {mode.value: mode for mode in AutoresetMode}
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        if mode not in modes:
            raise unknown_name("autoreset_mode", str(mode), modes)
        self.game = open_game(game_id, split, render_mode, settings)
        self.seat = Seat(self.game, role, partner)
        self.num_envs = num_envs
        self.split = split
        self.render_mode = render_mode
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": 1,
            "autoreset_mode": modes[mode],
        }
        self.single_observation_space = self.seat.observation_space
        self.single_action_space = self.seat.action_space
        check_copies(self.seat.observation_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._names = np.array(self.game.concept_names, dtype=object)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[View, dict[str, Any]]:
        super().reset(seed=seed)
        return self._deal(), {}

    def step(self, actions: Any) -> tuple[View, np.ndarray, np.ndarray, np.ndarray, dict]:
        mode = self.metadata["autoreset_mode"]
        if mode == AutoresetMode.NEXT_STEP and self.seat.guesses is not None:
            return self._deal(), np.zeros(self.num_envs), self._all(False), self._all(False), {}
        rounds, guesses = self.seat.act(actions, self.np_random)
        observations = self._copied() | {"turn": np.zeros(self.num_envs, dtype=np.int64)}
        infos = self._for_all(
            accuracy=self.game.accuracy(rounds, guesses),
            concept=self._names[rounds.concept],
            answer=rounds.answer.copy(),
        )
        if mode == AutoresetMode.SAME_STEP:
            finals = np.array([unbatch(observations, row) for row in range(self.num_envs)])
            observations, infos = self._deal(), self._for_all(final_obs=finals, final_info=infos)
        rewards = self.game.reward(rounds, guesses)
        return observations, rewards, self._all(True), self._all(False), infos

    def render(self) -> Any:
        seat = self.seat
        if self.render_mode is None or seat.rounds is None:
            return None
        parts = (seat.rounds, seat.received, seat.guesses)
        copies = (
            [None if part is None else part[row : row + 1] for part in parts]
            for row in range(self.num_envs)
        )
        return tuple(render(self.render_mode, self.game, *copy) for copy in copies)  # type: ignore[arg-type]

    def _deal(self) -> View:
        self.seat.start(self.game.deal(self.np_random, self.num_envs, self.split), self.np_random)
        self._observations = self.seat.observe()
        return self._copied()

    def _copied(self) -> View:
        return {key: values.copy() for key, values in self._observations.items()}

    def _all(self, value: bool) -> np.ndarray:
        return np.full(self.num_envs, value)

    def _for_all(self, **infos: Any) -> dict[str, Any]:
        """Add the masks by which Gymnasium says which copies have each entry."""
        return infos | {f"_{key}": self._all(True) for key in infos}


def check_copies(observation_space: spaces.Dict, copies: int) -> None:
    """Refuse a batch of observations that would not fit in memory."""
    one = sum(
        int(np.prod(space.shape or ())) * np.dtype(space.dtype).itemsize
        for space in observation_space.values()
    )
    most = MAX_OBSERVATION_BYTES // one
    if not 1 <= copies <= most:
        raise InputError(
            f"cannot run {copies:,} copies of this game at once; with observations of {one:,} "
            f"bytes the number must be from 1 to {most:,}"
        )
