"""Play a batch of episodes among players. Training, tests, controls and logs all come from here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from emcom.metrics.errors import InputError, unknown_name

from ..rounds import SPLITS, Split
from .seats import Move, Observed, Seat, is_relaxed, routed
from .team_game import Copies, Cue, TeamGame

Player = Callable[[Observed, Any], Move]
"""From what it observes and its memory, which is None at first, to its move."""
Delivery = Literal["delivered", "shuffled", "muted"]
_USUAL_EPISODES = 1_000


class Part(NamedTuple):
    """One agent's part in one turn."""

    cue: Cue
    heard: np.ndarray
    move: Move


class Turn(NamedTuple):
    live: np.ndarray
    parts: dict[str, Part]
    """Of the agents that were present in any episode."""
    rewards: dict[str, np.ndarray]


@dataclass(frozen=True)
class Episodes:
    """A batch of episodes as they were played."""

    turns: list[Turn]
    """For each turn, which episodes were `live`, each agent's `parts`, and its `rewards`."""
    outcome: dict[str, np.ndarray]
    """For each episode whether it was `won`, `unseen` or `cut_short`, where the game says."""

    def __len__(self) -> int:
        return len(self.turns[0].live)

    @cached_property
    def returns(self) -> dict[str, np.ndarray]:
        """Each agent's sum of rewards in each episode."""
        agents = self.turns[0].rewards
        return {agent: np.sum([turn.rewards[agent] for turn in self.turns], 0) for agent in agents}

    @property
    def team_returns(self) -> np.ndarray:
        """For each episode, the mean of the agents' returns."""
        return np.mean(list(self.returns.values()), axis=0)

    @property
    def mean_return(self) -> float:
        """Over the agents and the episodes."""
        return float(np.mean(list(self.returns.values())))


def rollout(
    game: TeamGame,
    players: Mapping[str, Player],
    episodes: int | None = None,
    split: Split = "test",
    seed: int = 0,
    messages: Delivery = "delivered",
) -> Episodes:
    """Play about that many episodes of a game of several turns, all at once.

    Args:
        players: for each agent, a function from an `Observed` and its memory to a `Move`.
        episodes: by default 1,000, or 256 of a PettingZoo environment, which is the most. A
            game that can list all its episodes, and has no more, plays each once.
        messages: "shuffled" swaps each turn's messages among the episodes, and "muted" lets
            none arrive.
    """
    if split not in SPLITS:
        raise unknown_name("split", str(split), SPLITS)
    if messages not in get_args(Delivery):
        raise unknown_name("fate of messages", str(messages), get_args(Delivery))
    episodes = min(_USUAL_EPISODES, game.most_at_once) if episodes is None else episodes
    if not 1 <= episodes <= game.most_at_once:
        raise InputError(
            f"cannot play {episodes:,} episodes at once; give 1 to {game.most_at_once:,}"
        )
    rng = np.random.default_rng(seed)
    checked = checked_players(game, players)
    return play_out(game, game.begin_exam(rng, episodes, split), checked, messages, rng)


def play_out(
    game: TeamGame,
    copies: Copies,
    players: Mapping[str, Player],
    delivery: Delivery = "delivered",
    rng: np.random.Generator | None = None,
    watch: Callable[[], object] = lambda: None,
) -> Episodes:
    """`rng` shuffles the messages, and `watch` is called before each turn and after the last."""
    turns: list[Turn] = []
    memories: dict[str, Any] = {}
    in_transit: dict[str, np.ndarray] = {}
    while copies.live.any():
        watch()
        live, parts = copies.live, {}
        for agent, seat in game.seats.items():
            if (cue := copies.cue(agent)) is None:
                continue
            heard = arrived(game, seat, in_transit, cue.present)
            observed = Observed(
                cue.view, heard, cue.present, cue.acts, cue.speaks, cue.mask, copies.turn
            )
            move = players[agent](observed, memories.get(agent) if seat.remembers else None)
            parts[agent], memories[agent] = Part(cue, heard, move), move.memory
        actions = {agent: part.move.action for agent, part in parts.items() if part.cue.acts.any()}
        said = {agent: part.move.message for agent, part in parts.items() if part.cue.speaks.any()}
        turns.append(Turn(live, parts, copies.advance(actions, said)))
        in_transit = {a: sent(message, parts[a].cue.speaks) for a, message in said.items()}
        if delivery == "muted":
            in_transit = {}
        elif delivery == "shuffled" and rng:
            in_transit = _shuffled(game, in_transit, rng)
    watch()
    return Episodes(turns, copies.outcome())


def sent(message: np.ndarray, speaks: np.ndarray) -> np.ndarray:
    """Messages on their way, with 0 for silence. Symbols count from 1 there."""
    return (message if is_relaxed(message) else message + 1) * speaks[:, None]


def _shuffled(
    game: TeamGame, in_transit: dict[str, np.ndarray], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Senders who are not told apart swap with each other too, or a word could say who they are."""
    unnamed = [
        a
        for a in in_transit
        if any(a in s.hears and not s.knows_sender for s in game.seats.values())
    ]
    groups = [[agent] for agent in in_transit if agent not in unnamed]
    shuffled: dict[str, np.ndarray] = {}
    for group in [*groups, unnamed] if unnamed else groups:
        messages = np.vstack([in_transit[agent] for agent in group])
        order = rng.permutation(np.flatnonzero(messages.any(axis=1)))
        messages[order] = messages[np.roll(order, 1)]  # So that no episode keeps its own.
        shuffled |= dict(zip(group, np.split(messages, len(group)), strict=True))
    return shuffled


def arrived(
    game: TeamGame, seat: Seat, in_transit: Mapping[str, np.ndarray], present: np.ndarray
) -> np.ndarray:
    """What a seat hears. While `dial` trains, that is a real vector in place of each symbol."""
    example = next(iter(in_transit.values()), np.zeros((len(present), game.symbols), int))
    heard = np.stack(routed(seat, in_transit, present, np.zeros_like(example)), axis=1)
    return heard if is_relaxed(heard) else np.where(heard, heard - 1, game.silence)


def checked_players(game: TeamGame, players: Mapping[str, Player]) -> dict[str, Player]:
    """The same players, whose every move is held against its seat."""
    if players.keys() != game.seats.keys():
        raise InputError(f"give a player for each of {', '.join(game.seats)}, and for no other")
    return {agent: _checked(game, agent, player) for agent, player in players.items()}


def _checked(game: TeamGame, agent: str, player: Player) -> Player:
    def play(observed: Observed, memory: Any) -> Move:
        move = player(observed, memory)
        if not isinstance(move, Move):
            raise InputError(f"the player of {agent} returned {type(move).__name__}; return a Move")
        return checked_move(game, agent, observed, move)

    return play


def checked_move(game: TeamGame, agent: str, asked: Observed | Cue, move: Move) -> Move:
    """With arrays of the right shape and type. Values count only where they are asked for."""
    seat, action, message = game.seats[agent], None, None
    if asked.acts.any():
        space: Any = seat.action
        action = _as_array(move.action, len(asked.acts), space.shape, f"action of {agent}")
        if seat.reals:
            inside = np.isfinite(action).reshape(len(action), -1).all(axis=1)
            action = np.clip(action, space.low, space.high)
        else:
            inside = _are_options(action - getattr(space, "start", 0), seat.options, asked.mask)
        _require(inside | ~asked.acts, action, f"action of {agent}", f"{space} and its mask")
        action = action.astype(space.dtype)
    if asked.speaks.any():
        message = _as_array(move.message, len(asked.acts), (game.symbols,), f"message of {agent}")
        inside = _are_options(message, (seat.vocabulary,) * game.symbols, None)
        _require(
            inside | ~asked.speaks, message, f"message of {agent}", f"0 to {seat.vocabulary - 1}"
        )
        message = message.astype(np.int64)
    return Move(action, message, move.memory)


def _as_array(values: Any, count: int, shape: tuple[int, ...], what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biuf":
            return array.reshape(count, *shape) + 0
    except ValueError:
        pass
    raise InputError(
        f"the {what} is {values!r:.60}; give numbers, in the shape {shape} for each episode"
    )


def _are_options(values: np.ndarray, sizes: tuple[int, ...], mask: np.ndarray | None) -> np.ndarray:
    rows = values.reshape(len(values), -1)
    inside = (rows >= 0) & (rows < sizes) & (rows == np.floor(rows))
    if mask is not None:
        places = np.where(inside, rows, 0).astype(int) + np.cumsum([0, *sizes[:-1]])
        inside &= np.take_along_axis(mask.astype(bool), places, axis=1)
    return inside.all(axis=1)


def _require(holds: np.ndarray, values: np.ndarray, what: str, allowed: str) -> None:
    if not holds.all():
        raise InputError(f"the {what} is {values[holds.argmin()].tolist()}, outside {allowed}")
