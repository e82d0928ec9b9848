import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from emcom.envs import GAMES, ScriptedPair

pytestmark = [
    pytest.mark.parametrize("game_id", list(GAMES)),
    # The checkers advise on style, such as the names of agents and the use of Dict spaces.
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
ROLES = ["speaker", "listener"]


def test_parallel_face(game_id, game_settings):
    def make():
        return pettingzoo.make("parallel", game_id, **game_settings(game_id))

    parallel_api_test(make(), num_cycles=5)
    parallel_seed_test(make, num_cycles=5)


def test_aec_face(game_id, game_settings):
    def make():
        return pettingzoo.make("aec", game_id, **game_settings(game_id))

    api_test(make(), num_cycles=5)
    seed_test(make, num_cycles=5)


@pytest.mark.parametrize("role", ROLES)
def test_one_seat_face(game_id, role, game_settings):
    env = gymnasium.make(f"emcom.envs:{game_id}", role=role, **game_settings(game_id))
    check_env(env.unwrapped)
    sb3_check_env(env.unwrapped)


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_a_round_is_two_steps_with_every_observation_in_its_space(game_id, split, game_settings):
    env = pettingzoo.make("parallel", game_id, split=split, noise=0.2, **game_settings(game_id))
    for seed in range(3):
        seen, infos = env.reset(seed=seed)
        for role in [*ROLES, None]:
            for agent in ROLES:
                assert env.observation_space(agent).contains(seen[agent])
                assert seen[agent]["turn"] == (agent == role)
            if role:
                assert infos == {"speaker": {}, "listener": {}}
                seen, rewards, ended, _, infos = env.step({role: env.action_space(role).sample()})
        assert all(ended.values()) and not env.agents
        assert rewards["speaker"] == rewards["listener"]
        assert rewards["speaker"] == pytest.approx(2 * infos["listener"]["accuracy"] - 1)


def test_the_scripted_pair_is_always_right(game_id, game_settings):
    game = pettingzoo.make("parallel", game_id, **game_settings(game_id)).unwrapped.game
    rounds, pair = game.deal(np.random.default_rng(0), 500, "test"), ScriptedPair(game)
    assert (game.reward(rounds, pair.guess(rounds, pair.speak(rounds))) == 1).all()


def test_rendering_shows_the_message_and_the_guess(game_id, game_settings):
    frames = {}
    for mode in ("ansi", "rgb_array"):
        env = pettingzoo.make("parallel", game_id, render_mode=mode, **game_settings(game_id))
        env.reset(seed=0)
        frames[mode] = [env.render()]
        env.step({"speaker": np.full(env.action_space("speaker").shape, 3)})
        frames[mode].append(env.render())
        env.step({"listener": env.action_space("listener").sample()})
        frames[mode].append(env.render())
    assert "message: 3 3" in frames["ansi"][1] and "% right" in frames["ansi"][2]
    assert len({frame.tobytes() for frame in frames["rgb_array"]}) == 3
    assert len({frame.shape for frame in frames["rgb_array"]}) == 1


@pytest.mark.parametrize("role", ROLES)
def test_vector_copies_differ_and_one_seed_repeats_them_all(game_id, role, game_settings):
    envs = gymnasium.make_vec(game_id, 4, role=role, **game_settings(game_id))
    first, again = envs.reset(seed=1)[0], envs.reset(seed=1)[0]
    assert envs.observation_space.contains(first)
    assert all(np.array_equal(first[key], again[key]) for key in first)
    copies = {b"".join(first[key][copy].tobytes() for key in first) for copy in range(4)}
    assert len(copies) > 1
    _, rewards, ended, _, infos = envs.step(envs.action_space.sample())
    assert ended.all() and np.allclose(rewards, 2 * infos["accuracy"] - 1)


def test_torchrl_collects_rollouts(game_id, game_settings):
    from torchrl.envs.libs.pettingzoo import PettingZooWrapper

    env = PettingZooWrapper(pettingzoo.make("parallel", game_id, **game_settings(game_id)), seed=0)
    rollout = env.rollout(6, break_when_any_done=False)
    assert rollout["next", "done"].flatten().tolist() == [False, True] * 3
    assert rollout["listener", "observation", "turn"][..., 1].flatten().tolist() == [0, 1] * 3
    assert rollout["next", "speaker", "reward"].equal(rollout["next", "listener", "reward"])
