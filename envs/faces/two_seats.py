"""The two PettingZoo faces. An episode is one round: the speaker speaks, the listener guesses."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from pettingzoo import AECEnv, ParallelEnv

from emcom.metrics.errors import InputError

from ..actions import checked_actions
from ..observations import final_info, observations, unbatch
from ..registry import open_game
from ..rendering import RENDER_MODES, render
from ..rounds import ROLES, Role, Rounds, Split, View


class _TwoSeats:
    """One round in progress: all that the two faces share."""

    def __init__(
        self, game_id: str, split: Split = "train", render_mode: str | None = None, **settings: Any
    ) -> None:
        self.game = open_game(game_id, split, render_mode, settings)
        self.split = split
        self.render_mode = render_mode
        self.metadata = {"name": game_id, "render_modes": RENDER_MODES, "render_fps": 1}
        self.possible_agents: list[Any] = list(ROLES)
        self.agents: list[Any] = []
        self.observation_spaces = {role: self.game.observation_space(role) for role in ROLES}
        self.action_spaces = {role: self.game.action_space(role) for role in ROLES}
        self.np_random, _ = seeding.np_random()
        # The current round, each a batch of one: as dealt, as said, as heard and as guessed.
        self.round: Rounds | None = None
        self.message: np.ndarray | None = None
        self.received: np.ndarray | None = None
        self.guess: np.ndarray | None = None
        self._turn: Role | None = None
        self._views: dict[Role, View] = {}

    def observation_space(self, agent: Any) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> spaces.Space:
        return self.action_spaces[agent]

    def observe(self, agent: Any) -> dict[str, Any]:
        observation = unbatch(self._views[agent])
        observation["turn"] = np.int64(agent == self._turn)
        return observation

    def render(self) -> Any:
        return render(self.render_mode, self.game, self.round, self.received, self.guess)

    def close(self) -> None:
        pass

    def _start(self, seed: int | None, options: dict[str, Any] | None) -> None:
        if seed is not None:
            self.np_random, _ = seeding.np_random(seed)
        round_ = (options or {}).get("round") or self.game.deal(self.np_random, 1, self.split)
        silence = np.zeros((1, self.game.message_length), dtype=np.int64)
        self._views = {role: observations(self.game, round_, role, silence) for role in ROLES}
        self.round, self.message, self.received, self.guess = round_, None, None, None
        self.agents = list(ROLES)
        self._turn = "speaker"

    def _act(self, action: Any) -> tuple[float, dict[str, dict[str, Any]]]:
        """Play the action of the agent whose turn it is; return the reward and the infos."""
        if self._turn is None or self.round is None:
            raise InputError("no round is in progress; call reset() first")
        actions = checked_actions([action], self.action_spaces[self._turn], self._turn, 1)
        if self._turn == "speaker":
            self.message = actions
            self.received = self.game.channel.deliver(actions, self.np_random)
            self._views["listener"]["message"] = self.received
            self._turn = "listener"
            return 0.0, {role: {} for role in ROLES}
        self.guess, self._turn = actions, None
        reward = float(self.game.reward(self.round, actions)[0])
        return reward, {role: final_info(self.game, self.round, actions) for role in ROLES}


class ParallelGameEnv(_TwoSeats, ParallelEnv):
    """Two steps a round. The idle agent's action is ignored, and may be left out.

    `reset(options={"round": rounds[i]})` replays a round that the game has dealt.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict, dict]:
        self._start(seed, options)
        return {role: self.observe(role) for role in ROLES}, {role: {} for role in ROLES}

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if self._turn is not None and self._turn not in actions:
            raise InputError(f"it is the {self._turn}'s turn, but it has no action")
        reward, infos = self._act(actions.get(self._turn or ""))
        over = self._turn is None
        if over:
            self.agents = []
        return (
            {role: self.observe(role) for role in ROLES},
            dict.fromkeys(ROLES, reward),
            dict.fromkeys(ROLES, over),
            dict.fromkeys(ROLES, False),
            infos,
        )


class TurnGameEnv(_TwoSeats, AECEnv):
    """Each agent acts once. A converted parallel environment would ask each to act twice."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._start(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {role: {} for role in self.agents}
        self.agent_selection = "speaker"

    def step(self, action: Any) -> None:
        if self.agents and self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        reward, self.infos = self._act(action)
        self.rewards = dict.fromkeys(self.agents, reward)
        self.terminations = dict.fromkeys(self.agents, self._turn is None)
        self._accumulate_rewards()
        self.agent_selection = self._turn or "speaker"
