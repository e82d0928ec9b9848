"""Turn a batch of played episodes into the arrays that an update reads."""

from dataclasses import dataclass

import numpy as np

from emcom.envs import Episodes, TeamGame

from .playing import Arrays


@dataclass(frozen=True)
class Experience:
    turns: dict[str, list[int]]
    """For each agent that was ever present, the turns at which it was in some episode."""
    agents: dict[str, Arrays]
    """What its player noted, as (episodes, those turns, ...)."""
    rewards: dict[str, np.ndarray]
    """(episodes, all turns)"""
    live: np.ndarray

    def spread(self, agent: str, values: np.ndarray) -> np.ndarray:
        """From an agent's turns to all turns."""
        whole = np.zeros(self.live.shape, np.float32)
        whole[:, self.turns[agent]] = values
        return whole


def experience_of(game: TeamGame, played: Episodes, supervised: bool) -> Experience:
    turns, agents = {}, {}
    for name, seat in game.seats.items():
        parts = {at: turn.parts[name] for at, turn in enumerate(played.turns) if name in turn.parts}
        if not parts:
            continue
        noted = [dict(part.move.memory.noted) for part in parts.values()]
        has_masks = any("mask" in row for row in noted)
        for row, part in zip(noted, parts.values(), strict=True):
            if has_masks:
                row.setdefault("mask", np.ones(row["action"].shape, bool))
            if supervised and part.cue.answer is not None:
                row["chosen"] = seat.options_of(part.cue.answer) * part.cue.acts[:, None]
        turns[name] = list(parts)
        agents[name] = {key: np.stack([row[key] for row in noted], axis=1) for key in noted[0]}
    live = np.stack([turn.live for turn in played.turns], axis=1)
    rewards = {
        name: np.stack([turn.rewards[name] for turn in played.turns], axis=1, dtype=np.float32)
        for name in game.seats
    }
    return Experience(turns, agents, rewards, live)


def lambda_returns(
    rewards: np.ndarray, values: np.ndarray, is_judged: np.ndarray, discount: float, mix: float
) -> np.ndarray:
    """The returns behind GAE (Schulman et al., 2016), for (episodes, turns).

    A critic's value counts only where `is_judged`. Nothing follows an episode's end, whether or not
    a time limit caused it: the return of a whole episode is the aim, and the critic sees the clock.
    """
    returns, later = np.empty_like(rewards), np.zeros(len(rewards), rewards.dtype)
    trust = (1 - mix) * is_judged
    for turn in reversed(range(rewards.shape[1])):
        returns[:, turn] = now = rewards[:, turn] + discount * later
        later = now + trust[:, turn] * (values[:, turn] - now)
    return returns
