"""Note the episodes of several turns that a user's own loop plays."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ..registry import GAMES, make_game
from ..teams.mpe import MpeGame
from .team_env import ParallelTeamEnv

if TYPE_CHECKING:
    import pandas as pd

Moves = dict[str, tuple[Any, Any]]
"""The action and the message of each agent that took part in a turn. Either may be None."""


class TurnNotes:
    def __init__(
        self,
        name: str,
        hearing: dict[str, Any],
        moves_in: Callable[[dict[Any, Any]], Moves],
        keep_last: int | None,
    ) -> None:
        self._name, self._hearing, self._moves_in = name, hearing, moves_in
        self._ended: deque[list[dict[str, Any]]] = deque(maxlen=keep_last)
        self._count, self._has_reals = 0, False
        self._begin()

    @classmethod
    def of(cls, env: Any, keep_last: int | None) -> "TurnNotes | None":
        """None for an environment whose messages emcom cannot tell from its actions."""
        inner, name = env.unwrapped, str(getattr(env, "metadata", {}).get("name", "with_channel"))
        if hasattr(env, "senders_of"):
            hearing = {str(agent): tuple(map(str, of)) for agent, of in env.senders_of.items()}
            return cls(name, hearing, lambda _: env.last_moves, keep_last)
        if isinstance(inner, ParallelTeamEnv):
            hearing = {agent: seat.hears for agent, seat in inner.game.seats.items()}
            return cls(name, hearing, lambda _: _counted_moves(inner), keep_last)
        ids = [i for i, spec in GAMES.items() if getattr(spec.rules, "module", None) == name]
        game = make_game(ids[0]) if ids else None
        if isinstance(game, MpeGame) and isinstance(
            env.action_space(env.possible_agents[0]), spaces.Discrete
        ):
            hearing = {agent: seat.hears for agent, seat in game.seats.items()}
            return cls(
                ids[0],
                hearing,
                lambda acts: {a: game.parts_of(a, acts[a]) for a in acts},
                keep_last,
            )
        return None

    def restart(self) -> None:
        """An episode that the user's loop breaks off is kept as far as it went."""
        if self._rows:
            self._ended.append(self._episode())
            self._count += 1
        self._begin()

    def note(self, env: Any, actions: dict[Any, Any], rewards: dict[Any, float]) -> None:
        for agent, (action, message) in self._moves_in(actions).items():
            said = None if message is None else np.array(message, np.int64).ravel()
            done = np.ravel(np.asarray(action))
            self._has_reals |= done.dtype.kind == "f"
            label = " ".join(map(str, done.astype(int))) if done.dtype.kind in "biu" else None
            row = {"episode": self._count, "turn": self._turn, "sender": agent}
            self._rows.append(row | {"message": said, "action": label})
        for agent, reward in rewards.items():
            self._paid[str(agent)] = self._paid.get(str(agent), 0.0) + np.asarray(reward).item()
        self._turn += 1
        if not env.agents:
            self.restart()

    def log(self) -> "pd.DataFrame | None":
        import pandas as pd  # Making an environment should not wait for pandas.

        from ..teams.turn_log import log_of_moves

        episodes = self._ended.copy()
        if self._rows:
            episodes.append(self._episode())
        if not episodes:
            return None
        moves = pd.DataFrame([row for episode in episodes for row in episode])
        return log_of_moves(moves, self._hearing, self._name, self._has_reals)

    def _begin(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._turn, self._paid = 0, dict.fromkeys(self._hearing, 0.0)

    def _episode(self) -> list[dict[str, Any]]:
        mean = float(np.mean(list(self._paid.values())))
        return [row | {"return": mean} for row in self._rows]


def _counted_moves(env: ParallelTeamEnv) -> Moves:
    return {agent: (move.action, move.message) for agent, move in env.moves.items()}
