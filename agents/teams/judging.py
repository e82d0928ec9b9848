"""How much better than expected each of an agent's turns went."""

import numpy as np
import torch
from torch import Tensor

from emcom.envs import TeamGame
from emcom.envs.teams.survey import survey

from ..settings.team import TeamPPOSettings
from ..tensors.objectives import less_other_repeats
from .agent import Tensors
from .experience import Experience, lambda_returns
from .objectives import chosen_log_prob
from .playing import Arrays
from .team import Runner, Team


def judge(
    runner: Runner, game: TeamGame, settings: TeamPPOSettings, seen: Experience
) -> tuple[dict[str, np.ndarray], list[Tensors]]:
    """Each agent's advantages at all turns, and each critic's inputs with its `targets`."""
    lead = runner.learners[0]
    rewards = _rewards_to_learn_from(settings, seen)
    if settings.repeats > 1:
        return {name: _against_repeats(each, settings) for name, each in rewards.items()}, []

    scale = 1.0 if settings.supervised else survey(game).return_size
    inputs = [_critic_inputs(lead.team, game, names, seen) for names in lead.team.judged]
    tensors = [
        {k: torch.as_tensor(v, device=lead.device) for k, v in each.items()} for each in inputs
    ]
    with torch.no_grad():
        estimates = runner.run(critics_values, tensors)
    advantages = {}
    for names, own, values in zip(lead.team.judged, tensors, estimates, strict=True):
        is_judged, targets = own["present"].cpu().numpy(), []
        for name, value in zip(names, scale * values.cpu().numpy().transpose(2, 0, 1), strict=True):
            returns = lambda_returns(
                rewards[name], value, is_judged, settings.discount, settings.gae_lambda
            )
            advantages[name] = returns - value
            targets.append(returns / scale)
        own["targets"] = torch.as_tensor(np.stack(targets, axis=2), device=lead.device)
    return advantages, tensors


def critics_values(team: Team, inputs: list[Tensors]) -> list[Tensor]:
    values = []
    for critic, names, own in zip(team.critics, team.judged, inputs, strict=True):
        views = [team.agent(name).standard(own[f"view {name}"]) for name in names]
        values.append(
            critic(torch.cat([*views, own["clock"]], dim=2), own["heard"], own["present"])
        )
    return values


def _rewards_to_learn_from(settings: TeamPPOSettings, seen: Experience) -> dict[str, np.ndarray]:
    if settings.supervised:
        return dict.fromkeys(seen.rewards, _likelihoods(seen))
    if settings.team_reward:
        mean: np.ndarray = np.mean(list(seen.rewards.values()), axis=0)
        return dict.fromkeys(seen.rewards, mean)
    return seen.rewards


def _likelihoods(seen: Experience) -> np.ndarray:
    """At each turn, the log-probability that the agents gave to the right answers."""
    total = np.zeros(seen.live.shape, np.float32)
    for name, own in seen.agents.items():
        if "action" in own:
            found = chosen_log_prob(torch.as_tensor(own["action"]), torch.as_tensor(own["chosen"]))
            total += seen.spread(name, found.numpy() * own["acts"])
    return total


def _against_repeats(rewards: np.ndarray, settings: TeamPPOSettings) -> np.ndarray:
    returns = lambda_returns(rewards, rewards, np.zeros_like(rewards), settings.discount, 1.0)
    return less_other_repeats(torch.as_tensor(returns), settings.repeats).numpy()


def _critic_inputs(team: Team, game: TeamGame, names: list[str], seen: Experience) -> Arrays:
    """At every turn: each agent's latest view, what it hears, who is present, and the clock."""
    count, length = seen.live.shape
    rows = np.arange(count)[:, None]
    inputs, heard, present = {}, [], []
    for name in names:
        agent, own = team.agent(name), seen.agents.get(name)
        views = np.zeros((count, length + 1, agent.network.view_size), np.float32)
        heard.append(np.zeros((count, length, agent.heard_size), np.float32))
        present.append(seen.spread(name, own["present"]) if own else np.zeros((count, length)))
        if own:
            views[:, seen.turns[name]], heard[-1][:, seen.turns[name]] = own["view"], own["heard"]
        # Until an agent has been present, -1 picks the row of zeros.
        latest = np.maximum.accumulate(np.where(present[-1], np.arange(length), -1), axis=1)
        inputs[f"view {name}"] = views[rows, latest]
    clock = np.broadcast_to(np.arange(length) / max(1, survey(game).turns), (count, length))
    inputs["clock"] = np.stack([*present, clock], axis=2, dtype=np.float32)
    inputs["present"] = np.max(present, axis=0).astype(np.float32)
    return inputs | {"heard": np.concatenate(heard, axis=2)}
