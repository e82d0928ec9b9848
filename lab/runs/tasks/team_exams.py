"""Play a team on fixed episodes, with its messages delivered, shuffled and muted."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from emcom.agents import TeamLearner
from emcom.agents.tensors.generators import own_generators
from emcom.envs import Episodes, TeamGame
from emcom.envs.rounds import SPLITS, Split
from emcom.envs.teams.rollout import Delivery, checked_players, play_out
from emcom.metrics import score_episodes

_CONTROLS: tuple[Delivery, ...] = ("shuffled", "muted")
_SCORES = ["speaker_consistency", "instantaneous_coordination", "message_entropy"]
_PERMUTATIONS = 19


def play(
    game: TeamGame,
    learner: TeamLearner,
    count: int,
    split: Split,
    delivery: Delivery = "delivered",
    sample: bool = False,
    seed: int = 0,
) -> list[Episodes]:
    """The same episodes at every call, in even batches, so that each has others to swap with."""
    dealing, drawing, shuffling = np.random.default_rng([seed, SPLITS.index(split)]).spawn(3)
    batches = -(-count // game.most_at_once)
    sizes = [(count + place) // batches for place in range(batches)]
    with own_generators(learner.device.type, seed):  # A user's code may draw from the global ones.
        np.random.seed(seed)
        players = checked_players(game, learner.players(drawing if sample else None))
        return [
            play_out(game, game.begin_exam(dealing, size, split), players, delivery, shuffling)
            for size in sizes
        ]


def examine(
    game: TeamGame, learner: TeamLearner, count: int, sample: bool = False, controls: bool = True
) -> tuple[dict[str, Any], list[Episodes]]:
    """What a summary says of a test, and its episodes."""
    played = play(game, learner, count, "test", sample=sample)
    own = returns(played)
    by_agent = {agent: {"mean": mean} for agent, mean in _by_agent(played).items()}
    figures: dict[str, Any] = {"mean": float(own.mean())}
    result: dict[str, Any] = {"return": figures, "accuracy": accuracy(played)}
    for name in _CONTROLS if controls else ():
        other = play(game, learner, count, "test", name, sample) if game.has_channel else played
        figures[name], result[name] = float(returns(other).mean()), accuracy(other)
        for agent, mean in _by_agent(other).items():
            by_agent[agent][name] = mean
        if name == "shuffled":
            figures["error_of_gain"] = float((own - returns(other)).std() / np.sqrt(len(own)))
    figures["by_agent"] = by_agent
    if (oracle := game.oracle_return()) is not None:
        figures["oracle"] = oracle
    counts = {name: int(_flags(played, name).sum()) for name in ("unseen", "cut_short")}
    result["episodes"] = {"played": len(own)} | {name: n for name, n in counts.items() if n}
    return result, played


def returns(played: Sequence[Episodes]) -> np.ndarray:
    """For each episode, the mean over the agents."""
    return np.hstack([each.team_returns for each in played])


def accuracy(played: Sequence[Episodes]) -> dict[str, float]:
    """The share of episodes won, by group. It is empty for a game that has no winning."""
    if "won" not in played[0].outcome:
        return {}
    won, unseen = _flags(played, "won"), _flags(played, "unseen")
    groups = {"seen": ~unseen, "unseen": unseen}
    return {name: float(won[rows].mean()) for name, rows in groups.items() if rows.any()}


def log_scores(log: pd.DataFrame, functions: list[Callable[..., Any]]) -> dict[str, Any]:
    if log.empty:
        return {"rounds": 0, "notes": {}}
    only = [*_SCORES, "ami"] if "concept" in log else _SCORES
    return score_episodes(log, only=only, permutations=_PERMUTATIONS, scores=functions)


def _by_agent(played: Sequence[Episodes]) -> dict[str, float]:
    return {
        a: float(np.hstack([each.returns[a] for each in played]).mean()) for a in played[0].returns
    }


def _flags(played: Sequence[Episodes], name: str) -> np.ndarray:
    return np.hstack([each.outcome.get(name, np.zeros(len(each), bool)) for each in played])
