"""PettingZoo's parallel face. An episode is a round: the speaker speaks, the listener guesses."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from pettingzoo import ParallelEnv

from emcom.metrics.errors import InputError

from ..actions import check_step_limit, checked_actions
from ..observations import final_info, observations, unbatch
from ..registry import open_game
from ..rendering import RENDER_MODES, render
from ..rounds import ROLES, Role, Rounds, Split, View
from .flat import flat_space, flat_values

_NO_ROUND = "no round is in progress; call reset() first"


class ParallelGameEnv(ParallelEnv):
    """Two steps a round. The idle agent's action is ignored, and may be left out.

    `reset(options={"round": rounds[i]})` replays a round that the game has dealt. `max_cycles`
    limits the steps of an episode, so only 1 ever cuts one short.
    """

    def __init__(
        self,
        game_id: str,
        split: Split = "train",
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **settings: Any,
    ) -> None:
        check_step_limit("max_cycles", max_cycles)
        self.game = open_game(game_id, split, render_mode, settings)
        self.split = split
        self.render_mode = render_mode
        self.max_cycles = max_cycles
        self.metadata = {"name": game_id, "render_modes": RENDER_MODES, "render_fps": 1}
        self.possible_agents: list[Any] = list(ROLES)
        self.agents: list[Any] = []
        self.observation_spaces = {role: self.game.observation_space(role) for role in ROLES}
        self.action_spaces = {role: self.game.action_space(role) for role in ROLES}
        # The current round, each a batch of one: as dealt, as said, as heard and as guessed.
        self.round: Rounds | None = None
        self.message: np.ndarray | None = None
        self.received: np.ndarray | None = None
        self.guess: np.ndarray | None = None
        self.turn: Role | None = None
        self._views: dict[Role, View] = {}

    @cached_property
    def np_random(self) -> np.random.Generator:
        """Made on first use, or the copies that SuperSuit makes would all deal the same rounds."""
        return seeding.np_random()[0]

    @cached_property
    def state_space(self) -> spaces.Box:
        try:
            return flat_space(self._both_spaces)
        except InputError as error:  # Wrappers ask for it unbidden, and pass over only this error.
            raise AttributeError(f"there is no state_space: {error}") from None

    def state(self) -> np.ndarray:
        """For a centralised critic: the speaker's observation, then the listener's, made flat."""
        if self.round is None:
            raise InputError(_NO_ROUND)
        return flat_values(self._both_spaces, [self.observe(role) for role in ROLES])

    def observation_space(self, agent: Any) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> spaces.Space:
        return self.action_spaces[agent]

    def observe(self, agent: Any) -> dict[str, Any]:
        observation = unbatch(self._views[agent])
        observation["turn"] = np.int64(agent == self.turn)
        return observation

    def render(self) -> Any:
        return render(self.render_mode, self.game, self.round, self.received, self.guess)

    def close(self) -> None:
        pass

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict, dict]:
        if seed is not None:
            self.np_random, _ = seeding.np_random(seed)
        round_ = (options or {}).get("round") or self.game.deal(self.np_random, 1, self.split)
        silence = np.zeros((1, self.game.message_length), self.action_spaces["speaker"].dtype)
        self._views = {role: observations(self.game, round_, role, silence) for role in ROLES}
        self.round, self.message, self.received, self.guess = round_, None, None, None
        self.agents = list(ROLES)
        self.turn = "speaker"
        return {role: self.observe(role) for role in ROLES}, {role: {} for role in ROLES}

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if self.turn is not None and self.turn not in actions:
            raise InputError(f"it is the {self.turn}'s turn, but it has no action")
        reward, infos = self.act(actions.get(self.turn or ""))
        over = self.turn is None
        cut_short = not over and self.max_cycles == 1
        if over or cut_short:
            self.agents, self.turn = [], None
        return (
            {role: self.observe(role) for role in ROLES},
            dict.fromkeys(ROLES, reward),
            dict.fromkeys(ROLES, over),
            dict.fromkeys(ROLES, cut_short),
            infos,
        )

    @cached_property
    def _both_spaces(self) -> spaces.Tuple:
        return spaces.Tuple(self.observation_spaces[role] for role in ROLES)

    def act(self, action: Any) -> tuple[float, dict[str, dict[str, Any]]]:
        """Play the action of the agent whose turn it is; return the reward and the infos."""
        if self.turn is None or self.round is None:
            raise InputError(_NO_ROUND)
        actions = checked_actions([action], self.action_spaces[self.turn], self.turn, 1)
        if self.message is None:
            self.message = actions
            self.received = self.game.channel.deliver(actions, self.np_random)
            self._views["listener"]["message"] = self.received
            self.turn = "listener"
            # Tianshou's buffer refuses text that only some steps have.
            return 0.0, {role: {"concept": ""} for role in ROLES}
        self.guess, self.turn = actions, None
        reward = float(self.game.payoff(self.round, self.message, actions)[0])
        return reward, {role: final_info(self.game, self.round, actions) for role in ROLES}
