"""Test the trained team of a game of several turns."""

from typing import Any

import numpy as np

from emcom.agents.teams.playing import NetworkPlayer
from emcom.agents.tensors.generators import torch_threads
from emcom.envs.teams.turn_log import turn_log

from ..folder.run_folder import RunFolder
from ..tasks import team_exams
from ..tasks.summary import score_functions
from ..training.players import load_team
from .influence import influence_by_pair


def evaluate_team(
    folder: RunFolder,
    episodes: int | None,
    sample: bool,
    controls: bool,
    scores: bool,
    device: str,
    moved: dict[str, Any],
) -> dict[str, Any]:
    config, learner = load_team(folder, device, moved)
    game, count = config.game, episodes or config.learner.test_rounds
    with torch_threads(config.run.threads):
        found, played = team_exams.examine(game, learner, count, sample, controls)
        moves = "sampled" if sample else "likeliest"
        result = {"run": str(folder.path), "env": config.run.env, "messages": moves} | found
        if not scores:
            return result
        metrics = team_exams.log_scores(
            turn_log(game, config.run.env, played), score_functions(config)
        )
        players = learner.players()
        if all(isinstance(player, NetworkPlayer) for player in players.values()):
            _add_influence(metrics, influence_by_pair(game, players, played))
        else:
            _set(metrics, [], "it needs the policies of team-ppo's or dial's agents")
    return result | {"metrics": metrics}


def _add_influence(metrics: dict[str, Any], by_pair: dict[tuple[str, str], float]) -> None:
    if_none = "no receiver answers a message with a choice among up to 4,096 moves"
    _set(metrics, list(by_pair.values()), if_none)
    for sender, split in metrics.get("splits", {}).items():
        _set(split, [value for (who, _), value in by_pair.items() if who == sender], if_none)


def _set(scores: dict[str, Any], values: list[float], if_none: str) -> None:
    """It is computed from policies and not from counts, so a deaf receiver gets exactly 0."""
    scores["causal_influence"] = float(np.mean(values)) if values else None
    if values:
        scores.setdefault("chance", {})["causal_influence"] = {"mean": 0.0, "p_value": None}
    else:
        scores["notes"]["causal_influence"] = if_none
