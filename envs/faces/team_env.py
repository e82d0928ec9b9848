"""PettingZoo's faces of a game of several turns."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

from emcom.metrics.errors import InputError

from ..actions import check_step_limit
from ..registry import game_spec, open_game
from ..rendering import RENDER_MODES, text_as_image
from ..rounds import Split
from ..teams.rollout import arrived, checked_move, sent
from ..teams.seats import Move, Seat
from ..teams.team_game import Cue


class ParallelTeamEnv(ParallelEnv):
    """A step is a turn. An observation's `turn` is 1 if the agent takes part in the next one.

    The others get a blank view. Their moves are ignored, and may be left out.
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
        self.split, self.render_mode, self.max_cycles = split, render_mode, max_cycles
        self.metadata = {"name": game_id, "render_modes": RENDER_MODES, "render_fps": 2}
        seats = self.game.seats
        self.possible_agents: list[Any] = list(seats)
        self.agents: list[Any] = []
        self.observation_spaces = {agent: self._observations(seat) for agent, seat in seats.items()}
        self.action_spaces = {agent: self._actions(seat) for agent, seat in seats.items()}
        self.copies: Any = None
        self.cues: dict[str, Cue] = {}
        """Of the agents that take part in the next turn."""
        self.moves: dict[str, Move] = {}
        """What counted of the last turn's moves, each a batch of one."""

    @cached_property
    def np_random(self) -> np.random.Generator:
        return seeding.np_random()[0]

    def observation_space(self, agent: Any) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict, dict]:
        if seed is not None:
            self.np_random, _ = seeding.np_random(seed)
        self.copies, self.moves = self.game.begin(self.np_random, 1, self.split), {}
        self.agents = list(self.possible_agents)
        return self._observe()

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            raise InputError("no episode is in progress; call reset() first")
        moves = {agent: self._move(agent, actions.get(agent)) for agent in self.cues}
        acted = {agent: move.action for agent, move in moves.items() if move.action is not None}
        rewards, self.moves = self.copies.advance(acted, {}), moves
        is_over = not self.copies.live[0]
        is_cut = not is_over and self.copies.turn == self.max_cycles
        if is_over or is_cut:
            self.agents = []
        observations, infos = self._observe()
        paid = {agent: float(reward[0]) for agent, reward in rewards.items()}
        return observations, paid, dict.fromkeys(paid, is_over), dict.fromkeys(paid, is_cut), infos

    def render(self) -> Any:
        if self.render_mode is None or self.copies is None:
            return None
        said = [
            f"{agent} says {' '.join(map(str, move.message[0]))}"
            for agent, move in self.moves.items()
            if move.message is not None
        ]
        lines = [*self.copies.describe(0).split("; "), *said]
        if self.render_mode == "ansi":
            return "\n".join(lines)
        picture = self.copies.picture(0)
        # The frames of an episode have one size.
        room = len(self.possible_agents) + 3 * (picture is None)
        return text_as_image(lines if picture is None else said, room, picture)

    def close(self) -> None:
        pass

    def _observations(self, seat: Seat) -> spaces.Dict:
        heard = spaces.MultiDiscrete(np.full((seat.rows, self.game.symbols), self.game.silence + 1))
        return spaces.Dict(observation=seat.view, messages=heard, turn=spaces.Discrete(2))

    def _actions(self, seat: Seat) -> spaces.Dict:
        parts = {} if seat.action is None else {"action": seat.action}
        if seat.vocabulary:
            parts["message"] = spaces.MultiDiscrete([seat.vocabulary] * self.game.symbols)
        return spaces.Dict(parts)

    def _move(self, agent: str, action: Any) -> Move:
        if not isinstance(action, Mapping):
            keys = " and ".join(map(repr, self.action_spaces[agent].keys()))
            raise InputError(f"it is the turn of {agent}, whose action must be a dict with {keys}")
        move = Move(action.get("action"), action.get("message"))
        return checked_move(self.game, agent, self.cues[agent], move)

    def _observe(self) -> tuple[dict, dict]:
        game, copies = self.game, self.copies
        said = {agent: move.message for agent, move in self.moves.items()}
        in_transit = {a: sent(m, np.ones(1, bool)) for a, m in said.items() if m is not None}
        self.cues = {agent: cue for agent in self.agents if (cue := copies.cue(agent))}
        observations, infos = {}, {}
        for agent, seat in game.seats.items():
            cue = self.cues.get(agent)
            view = cue.view if cue else _blank(seat.view)
            heard = arrived(game, seat, in_transit, np.array([bool(cue)]))[0]
            observations[agent] = {"observation": _first(view), "messages": heard}
            observations[agent]["turn"] = np.int64(bool(cue))
            infos[agent] = {} if cue is None or cue.mask is None else self._mask(agent, cue.mask)
        return observations, infos

    def _mask(self, agent: str, mask: np.ndarray) -> dict[str, Any]:
        """In the form that `action_space(agent).sample` takes."""
        seat = self.game.seats[agent]
        parts = np.split(mask[0].astype(np.int8), np.cumsum(seat.options)[:-1])
        own = parts[0] if isinstance(seat.action, spaces.Discrete) else tuple(parts)
        return {"action_mask": {"action": own} | ({"message": None} if seat.vocabulary else {})}


def _blank(space: Any) -> Any:
    """A batch of one fixed view, for an agent that may see nothing."""
    if isinstance(space, spaces.Dict):
        return {key: _blank(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_blank, space))
    is_box = isinstance(space, spaces.Box)
    value = np.clip(0, space.low, space.high) if is_box else getattr(space, "start", 0)
    return np.full((1, *space.shape), value, space.dtype)


def _first(view: Any) -> Any:
    if isinstance(view, dict):
        return {key: _first(part) for key, part in view.items()}
    return tuple(map(_first, view)) if isinstance(view, tuple) else view[0].copy()


def turn_team_env(game_id: str, **options: Any) -> AECEnv:
    return parallel_to_aec(ParallelTeamEnv(game_id, **options))


def mpe_env(game_id: str, face: str, **options: Any) -> Any:
    """mpe2's own environment, which takes its own options."""
    rules: Any = game_spec(game_id).rules
    return getattr(rules.library(), face)(**options)
