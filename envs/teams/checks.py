"""Check that a game of several turns keeps its contract, and say what to mend where it does not."""

import copy
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space, iterate

from emcom.metrics.errors import InputError, require

from ..rounds import SPLITS, Split
from .episodic_game import EpisodicGame, State, States
from .rollout import Episodes, checked_move, play_out
from .seats import Move, Seat, check_seats, flattened
from .survey import random_players
from .team_game import TeamGame

# Odd, so that an axis of episodes is not taken for another by chance.
_EPISODES, _OUTSIDE_EPISODES = 37, 3


def check_team_game(game: TeamGame) -> None:
    seats = game.seats
    is_dict = isinstance(seats, dict) and all(isinstance(seat, Seat) for seat in seats.values())
    require(is_dict and seats, "seats must be a dict from each agent's name to its Seat")
    check_seats(seats)
    require(isinstance(game.turns, int) and game.turns > 0, "turns must be a whole number above 0")
    for split in SPLITS:
        if isinstance(game, EpisodicGame):
            _check_rules(game, split)
        first, second = _random_play(game, split), _random_play(game, split)
        _check_cues(game, first)
        require(
            _same(_trace(game, first), _trace(game, second)),
            "two plays from one seed differ; draw all chance from the `rng` of start, or in an "
            "environment from the seed of reset, and keep no state between episodes",
        )
    if isinstance(game, EpisodicGame):
        unseen = game.is_unseen(game.start(np.random.default_rng(0), 2_000, "train"))
        require(unseen is None or not unseen.any(), "training deals episodes that are unseen")


def _random_play(game: TeamGame, split: Split) -> Episodes:
    rng = np.random.default_rng(0)
    count = _EPISODES if isinstance(game, EpisodicGame) else _OUTSIDE_EPISODES
    return play_out(game, game.begin(rng, count, split), random_players(game, rng))


def _check_rules(game: EpisodicGame, split: Split) -> None:
    """Step the rules by hand, since a batch would hide what one of them returned."""
    rng = np.random.default_rng(0)
    state = game.start(rng, _EPISODES, split)
    _check_state(state, "start")
    copies, players = States(game, state), random_players(game, rng)
    while copies.live.any():
        state, turn, actions = copies.state, copies.turn, {}
        for agent, seat in game.seats.items():
            _check_view(agent, seat, game.view(state, turn, agent))
            if (cue := copies.cue(agent)) and cue.acts.any():
                actions[agent] = players[agent](cue, None).action  # type: ignore[arg-type]
        before = copy.deepcopy(state)
        result = game.advance(state, turn, actions)
        require(
            isinstance(result, tuple) and len(result) == 3,
            "advance must return the next states, the rewards, and which episodes are over",
        )
        require(
            _same(before, state), "advance changed the state that it was given; return a new one"
        )
        _check_state(result[0], "advance")
        rewards = result[1] if isinstance(result[1], dict) else {"": result[1]}
        require(set(rewards) <= {"", *game.seats}, "advance rewards an agent that has no seat")
        for what, values in [
            *(("rewards", each) for each in rewards.values()),
            ("ends", result[2]),
        ]:
            require(
                np.shape(values) in ((), (_EPISODES,)) and np.isfinite(values).all(),
                f"advance gave {what} of shape {np.shape(values)}; give one finite value for each "
                "episode, or one for all",
            )
        # Seeds share a batch, so an episode must not depend on those beside it.
        alone = game.advance(_first(state), turn, _first(actions))[0]
        require(
            _same(alone, _first(result[0])),
            "advance gives an episode another next state when it is alone; treat each row apart, "
            "and draw no chance there",
        )
        copies.advance(actions, {})
    for name, flags in copies.outcome().items():
        require(
            np.shape(flags) == (_EPISODES,) and flags.dtype == bool,
            f"{'won' if name == 'won' else 'is_unseen'} must give a bool for each episode",
        )


def _check_state(state: State, method: str) -> None:
    require(isinstance(state, dict) and state, f"{method} must give the states as a dict of arrays")
    for name, values in state.items():
        require(
            isinstance(values, np.ndarray) and values.shape[:1] == (_EPISODES,),
            f"for {_EPISODES} episodes, {method} gave a {name!r} of shape {np.shape(values)}; make "
            "it a NumPy array with a row for each episode",
        )


def _check_view(agent: str, seat: Seat, views: Any, count: int = _EPISODES) -> None:
    try:
        each = list(iterate(batch_space(seat.view, count), views))
    except (TypeError, KeyError, ValueError):
        each = []
    require(len(each) == count, f"the view of {agent} must have a row for each episode")
    for view in each:
        require(
            seat.view.contains(view),
            f"the view of {agent} is outside {seat.view}: it is {view!r:.80}; mend one of them",
        )


def _check_cues(game: TeamGame, played: Episodes) -> None:
    for turn in played.turns:
        for agent, (cue, _, move) in turn.parts.items():
            seat = game.seats[agent]
            _check_view(agent, seat, cue.view, len(played))
            if cue.answer is not None:
                try:
                    checked_move(game, agent, cue, Move(cue.answer, move.message))
                except InputError as error:
                    raise InputError(f"answer gave no action that is allowed: {error}") from None
            speaking = [turn.parts[name].cue.speaks for name in seat.hears if name in turn.parts]
            require(
                seat.knows_sender or np.max(np.sum(speaking, axis=0)) <= 1,
                f"two agents speak at once to {agent}, who hears one message; set knows_sender",
            )


def _trace(game: TeamGame, played: Episodes) -> dict[Any, Any]:
    found: dict[Any, Any] = dict(played.returns)
    for number, turn in enumerate(played.turns):
        found |= {
            (number, a): flattened(game.seats[a].view, p.cue.view) for a, p in turn.parts.items()
        }
    return found


def _first(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: values[:1] for name, values in arrays.items()}


def _same(one: dict[Any, Any], other: dict[Any, Any]) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)
