"""Tianshou's stock PPO on one seat, and on both through the AEC face."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from pettingzoo.test import api_test

from emcom.envs import FlatSpaces

TWO_OBJECTS = {"attributes": (2,), "vocab_size": 4, "message_length": 1}


@pytest.fixture
def tianshou():
    return pytest.importorskip("tianshou", reason="Tianshou is not installed; see .ci/run")


def ppo(env):
    from tianshou.algorithm import PPO
    from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
    from tianshou.algorithm.optim import AdamOptimizerFactory
    from tianshou.utils.net.common import Net
    from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic

    class Body(Net):
        def forward(self, obs, state=None, info=None):
            return super().forward(getattr(obs, "obs", obs), state, info)

    def body():
        return Body(state_shape=env.observation_space.shape, hidden_sizes=[32])

    actions = env.action_space
    actor = DiscreteActor(preprocess_net=body(), action_shape=actions.n, softmax_output=False)
    policy = DiscreteActorPolicy(actor=actor, action_space=actions)
    critic = DiscreteCritic(preprocess_net=body())
    return PPO(policy=policy, critic=critic, optim=AdamOptimizerFactory(lr=0.01))


def mean_return(algorithm, make, steps=6_000):
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv
    from tianshou.trainer import OnPolicyTrainerParams

    collector = Collector(algorithm, DummyVectorEnv([make] * 8), VectorReplayBuffer(1024, 8))
    collector.env.seed(0)
    plan = {"max_epochs": 1, "epoch_num_steps": steps, "collection_step_num_env_steps": 256}
    plan |= {"update_step_num_repetitions": 4, "batch_size": 128, "show_progress": False}
    algorithm.run_training(OnPolicyTrainerParams(training_collector=collector, **plan))
    return collector.collect(n_episode=200, reset_before_collect=True).returns.mean()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    np.random.seed(0)


def test_ppo_learns_one_seat(tianshou):
    def make():
        return gymnasium.wrappers.FlattenObservation(gymnasium.make("RefGame-v0", role="listener"))

    assert mean_return(ppo(make()), make) > 0.5  # A guess at random gets -0.78.


def both_seats():
    supersuit = pytest.importorskip("supersuit")
    env = FlatSpaces(pettingzoo.make("aec", "RefGame-v0", **TWO_OBJECTS))
    env = supersuit.pad_action_space_v0(supersuit.pad_observations_v0(env))
    return supersuit.agent_indicator_v0(env)


def test_one_ppo_learns_both_seats(tianshou):
    class Team(tianshou.env.PettingZooEnv):
        def step(self, action):
            seen, rewards, *rest = super().step(action)
            return seen, rewards[0], *rest

    def make():
        return Team(both_seats())

    assert mean_return(ppo(make()), make) > 0.5  # Without a language it is 0.


def test_a_ppo_for_each_seat_trains(tianshou):
    from tianshou.algorithm.multiagent.marl import MultiAgentOnPolicyAlgorithm

    def make():
        return tianshou.env.PettingZooEnv(both_seats())

    env = make()
    seats = [ppo(env), ppo(env)]
    before = [torch.nn.utils.parameters_to_vector(seat.policy.parameters()) for seat in seats]
    mean_return(MultiAgentOnPolicyAlgorithm(algorithms=seats, env=env), make, steps=512)
    for seat, weights in zip(seats, before, strict=True):
        assert not torch.nn.utils.parameters_to_vector(seat.policy.parameters()).equal(weights)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("actions", ["discrete", "continuous"])
def test_the_flat_aec_face_passes_the_api_test_and_plays_as_the_parallel_one(actions):
    turns, parallel = (
        FlatSpaces(pettingzoo.make(face, "RefGame-v0"), actions) for face in ("aec", "parallel")
    )
    api_test(turns)
    for seed in range(10):
        turns.reset(seed=seed)
        seen, _ = parallel.reset(seed=seed)
        for role in ("speaker", "listener"):
            assert np.array_equal(turns.last()[0], seen[role])
            action = turns.action_space(role).sample()
            turns.step(action)
            seen, rewards, *_ = parallel.step({role: action})
        assert turns.rewards == rewards
