"""The speed of games of several turns: their rules, team-ppo beside TorchRL, and batched seeds.

`python team_speed.py [rules] [torchrl] [seeds]`, by default all. Exits 1 if a target is missed.
"""

import sys
import warnings
from itertools import count

import numpy as np
import pettingzoo
import torch
from timing import compare, rate

from emcom.agents.engines.batched.teams import StackedTeams
from emcom.envs import Move, make_game
from emcom.envs.teams.rollout import play_out
from emcom.lab import resolve
from emcom.lab.runs.training.players import build_learner

COPIES, SEEDS = 1_024, 32
MPE = "MpeReference-v0"


def learner(env: str, **settings: object):
    return build_learner(resolve({"env": env, "device": "cpu"} | settings))


def rules_of(game_id: str) -> bool:
    """Both sides deal episodes, make the views, deliver messages and take ready moves."""
    game, rng = make_game(game_id), np.random.default_rng(0)
    seats = game.seats
    # Action 0 never ends an episode early, so both sides play whole ones.
    actions = {
        a: np.zeros((COPIES, *s.action.shape), int)
        for a, s in seats.items()
        if s.action is not None
    }
    words = np.zeros((COPIES, 1), int)
    players = {a: lambda *_, a=a: Move(actions.get(a), words) for a in seats}
    env = pettingzoo.make("parallel", game_id)
    moves = {
        a: {"message": words[0]} | ({"action": actions[a][0]} if a in actions else {})
        for a in seats
    }

    def one_episode() -> None:
        env.reset()
        for _ in range(game.turns):
            env.step(moves)

    ours = rate(
        lambda: play_out(game, game.begin(rng, COPIES, "train"), players), COPIES * game.turns
    )
    return compare(f"{game_id}, turns a second", ours, rate(one_episode, game.turns), 100)


def rules() -> bool:
    met = [rules_of(game_id) for game_id in ("TaskTalk-v0", "SwitchRiddle-v0", "Guide-v0")]
    return all(met)


def torchrl_step(settings, frames: int):
    """The loop of TorchRL's tutorial on multi-agent PPO, with our copies, layers and updates."""
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.envs import PettingZooWrapper, SerialEnv
    from torchrl.modules import MultiAgentMLP, ProbabilisticActor
    from torchrl.objectives import ClipPPOLoss, ValueEstimators

    def make():
        return PettingZooWrapper(pettingzoo.make("parallel", MPE), categorical_actions=True)

    env = SerialEnv(settings.batch_size, make)

    def network(outputs: int, key: str, centralized: bool):
        sizes = {"depth": 2, "num_cells": settings.hidden, "activation_class": torch.nn.ReLU}
        mlp = MultiAgentMLP(
            21, outputs, 2, centralized=centralized, share_params=centralized, **sizes
        )
        return TensorDictModule(mlp, [("agent", "observation")], [("agent", key)])

    policy = ProbabilisticActor(
        network(50, "logits", False),
        in_keys=[("agent", "logits")],
        out_keys=[env.action_key],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )
    loss = ClipPPOLoss(policy, network(1, "state_value", True), normalize_advantage=False)
    ends = {name: ("agent", name) for name in ("done", "terminated")}
    loss.set_keys(
        reward=env.reward_key, action=env.action_key, value=("agent", "state_value"), **ends
    )
    loss.make_value_estimator(
        ValueEstimators.GAE, gamma=settings.discount, lmbda=settings.gae_lambda
    )
    optimizer = torch.optim.Adam(loss.parameters(), settings.learning_rate)
    batches = iter(Collector(env, policy, frames_per_batch=frames, total_frames=-1))

    def step() -> None:
        batch = next(batches)
        with torch.no_grad():
            critic = {
                "params": loss.critic_network_params,
                "target_params": loss.target_critic_network_params,
            }
            loss.value_estimator(batch, **critic)
        flat = batch.reshape(-1)
        for _ in range(settings.epochs):
            for rows in torch.randperm(frames).chunk(settings.minibatches):
                terms = loss(flat[rows])
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                torch.nn.utils.clip_grad_norm_(loss.parameters(), settings.max_grad_norm)
                optimizer.step()
                optimizer.zero_grad()

    return step


def torchrl() -> bool:
    ours = learner(MPE)
    frames = ours.settings.batch_size * ours.game.turns
    with warnings.catch_warnings(action="ignore"):
        theirs = rate(torchrl_step(ours.settings, frames), frames, 6)
    return compare(
        "Frames a second on mpe2, against TorchRL", rate(lambda: ours.step(0), frames, 4), theirs, 2
    )


def seeds_with(**settings: object) -> bool:
    alone, together = (
        [learner("TaskTalk-v0", seed=s, **settings) for s in range(SEEDS)] for _ in range(2)
    )
    stack, steps = StackedTeams(together), count()
    batched = rate(lambda: stack.step(next(steps)), SEEDS, 4)
    single = rate(lambda: [each.step(0) for each in alone], SEEDS, 4)
    return compare(
        f"Team-steps a second of {SEEDS} seeds, {settings or 'by default'}", batched, single, 5
    )


def seeds() -> bool:
    """Only the default has the target. The smaller teams show where the gain comes from."""
    seeds_with(hidden=32, batch_size=64)
    seeds_with(hidden=16, batch_size=32)
    return seeds_with()


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {"rules": rules, "torchrl": torchrl, "seeds": seeds}
    met = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(met))
