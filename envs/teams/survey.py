"""What random play shows of a game: how long its episodes are, and how large its numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from .episodic_game import EpisodicGame
from .rollout import Player, play_out
from .seats import Move, Observed, check_seats, flattened, leaves
from .team_game import TeamGame

_EPISODES, _QUICK_EPISODES = 16, 256


@dataclass(frozen=True)
class Survey:
    turns: int
    """Of an episode, on average."""
    return_size: float
    """The root of the returns' mean square, or 1 if they were all 0."""
    views: dict[str, np.ndarray]
    """The flattened views that each agent had."""
    has_answers: bool
    """Whether each action was a choice, for which the game knew the right one."""
    is_zero_sum: bool
    """Whether the agents' returns varied, and their sum never did."""


def survey(game: TeamGame) -> Survey:
    """It is the same at every call, and so is kept with the game."""
    if "_survey" not in vars(game):
        vars(game)["_survey"] = _random_play(game)
    return vars(game)["_survey"]


def _random_play(game: TeamGame) -> Survey:
    check_seats(game.seats)
    rng = np.random.default_rng(0)
    copies = game.begin(
        rng, _QUICK_EPISODES if isinstance(game, EpisodicGame) else _EPISODES, "train"
    )
    played = play_out(game, copies, random_players(game, rng))
    views = {}
    for agent, seat in game.seats.items():
        cues = [turn.parts[agent].cue for turn in played.turns if agent in turn.parts]
        rows = [flattened(seat.view, cue.view)[cue.present] for cue in cues]
        views[agent] = np.vstack(rows or [np.zeros((1, spaces.flatdim(seat.view)))])
    size = float(np.sqrt(np.mean(np.square(list(played.returns.values())))))
    turns = np.sum([turn.live for turn in played.turns], axis=0).mean()
    has_answers = all(
        part.cue.answer is not None and game.seats[agent].options
        for turn in played.turns
        for agent, part in turn.parts.items()
        if part.cue.acts.any()
    )
    returns = np.array(list(played.returns.values()))
    is_zero_sum = np.ptp(returns.sum(axis=0)) < 1e-6 * np.ptp(returns, axis=1).max()
    return Survey(round(turns), size or 1.0, views, has_answers, bool(is_zero_sum))


def standard_scale(space: spaces.Space, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the width of each real value in these views. One-hots keep their own."""
    is_real = np.hstack([[isinstance(s, spaces.Box)] * spaces.flatdim(s) for s in leaves(space)])
    width = views.std(axis=0, dtype=np.float64)
    varies = is_real & (width > 1e-6)
    return np.where(is_real, views.mean(axis=0, dtype=np.float64), 0), np.where(varies, width, 1)


def random_players(game: TeamGame, rng: np.random.Generator) -> dict[str, Player]:
    def player(agent: str) -> Player:
        seat = game.seats[agent]

        def play(observed: Observed, memory: Any) -> Move:
            count, action = len(observed.present), None
            if seat.reals:
                action = seat.action_of(rng.uniform(-1, 1, (count, seat.reals)))
            elif seat.options:
                lots = rng.random((count, sum(seat.options)))
                lots += 0 if observed.mask is None else observed.mask
                parts = np.split(lots, np.cumsum(seat.options)[:-1], axis=1)
                action = seat.action_of(np.stack([part.argmax(axis=1) for part in parts], axis=1))
            return Move(action, rng.integers(max(1, seat.vocabulary), size=(count, game.symbols)))

        return play

    return {agent: player(agent) for agent in game.seats}
