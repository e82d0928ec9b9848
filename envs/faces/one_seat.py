"""The Gymnasium face: one agent's view of a game."""

from typing import Any

import gymnasium
import numpy as np

from ..observations import final_info, unbatch
from ..registry import open_game
from ..rendering import RENDER_MODES, render
from ..rounds import Role, Split
from .seat import Seat


class SeatEnv(gymnasium.Env):
    """An episode is one step: the agent's message, or its guess.

    `partner` fills the other seat: by default a scripted player of the game's ideal language, or
    else a function from observation to action, a Stable-Baselines3 model or a trained pair.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        game_id: str,
        role: Role = "listener",
        partner: Any = None,
        split: Split = "train",
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.game = open_game(game_id, split, render_mode, settings)
        self.seat = Seat(self.game, role, partner)
        self.split = split
        self.render_mode = render_mode
        self.observation_space = self.seat.observation_space
        self.action_space = self.seat.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        round_ = (options or {}).get("round") or self.game.deal(self.np_random, 1, self.split)
        self.seat.start(round_, self.np_random)
        self._observations = self.seat.observe()
        return unbatch(self._observations), {}

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        round_, guess = self.seat.act([action], self.np_random)
        observation = unbatch(self._observations) | {"turn": np.int64(0)}
        reward = float(self.seat.payoffs()[0])
        return observation, reward, True, False, final_info(self.game, round_, guess)

    def render(self) -> Any:
        seat = self.seat
        return render(self.render_mode, self.game, seat.rounds, seat.received, seat.guesses)
