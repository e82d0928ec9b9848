"""What PettingZoo, SuperSuit and Gymnasium promise their users, beyond their own checkers."""

import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.utils.conversions import aec_to_parallel

import emcom.envs
from emcom.metrics import InputError


def parallel(game_id="RefGame-v0", **settings):
    return pettingzoo.make("parallel", game_id, **settings)


def test_the_state_is_both_observations_as_one_hots():
    env = parallel(attributes=(2, 3), vocab_size=3)
    env.reset(options={"round": env.game.rounds_about(np.array([5]))})
    env.step({"speaker": [2, 0]})
    speaker, listener = [0, 1, 0, 0, 1, 1, 0], [0, 0, 1, 1, 0, 0, 0, 1]
    assert env.state().tolist() == speaker + listener
    assert env.state_space.shape == (15,)


def test_a_game_too_large_for_a_state_still_converts():
    env = parallel(vocab_size=100_000, message_length=1_000)
    assert not hasattr(pettingzoo.utils.parallel_to_aec(env), "state_space")


@pytest.mark.parametrize("max_cycles", [1, 2, 25])
def test_max_cycles_cuts_an_episode_short_and_never_lengthens_it(max_cycles):
    env = parallel(max_cycles=max_cycles)
    env.reset(seed=0)
    steps = 0
    while env.agents:
        _, _, ended, cut, _ = env.step({"speaker": [0, 0], "listener": 0})
        steps += 1
    assert steps == min(max_cycles, 2)
    assert (ended["listener"], cut["listener"]) == (max_cycles > 1, max_cycles == 1)

    turns = pettingzoo.make("aec", "RefGame-v0", max_cycles=max_cycles)
    turns.reset(seed=0)
    turns.step([0, 0])
    turns.step(0)
    assert all(turns.terminations.values()) and not any(turns.truncations.values())
    with pytest.raises(InputError, match="max_cycles cannot be 0"):
        parallel(max_cycles=0)


def test_after_aec_to_parallel_the_listener_hears_before_it_guesses():
    env = aec_to_parallel(pettingzoo.make("aec", "RefGame-v0"))
    for seed in range(9):
        seen, _ = env.reset(seed=seed)
        seen, *_ = env.step({"speaker": seen["speaker"]["object"], "listener": 0})
        guess = seen["listener"]["message"] @ [3, 1]
        assert env.step({"speaker": [0, 0], "listener": guess})[1]["listener"] == 1


def test_the_aec_face_passes_attributes_on_and_pickles():
    env = pettingzoo.make("aec", "RefGame-v0", holdout=0.2)
    assert env.unwrapped.game is env.game and env.agents == [] and env.render() is None
    with pytest.raises(InputError, match="reset"):
        env.step([0, 0])
    env.split = "test"
    env.reset(seed=0)
    assert env.round.concept[0] in env.game.unseen_objects
    env.step([1, 2])
    assert pickle.loads(pickle.dumps(env)).last()[0]["message"].tolist() == [1, 2]


def test_flat_actions_stand_for_messages_and_guesses():
    env = emcom.envs.FlatSpaces(
        parallel("ConceptGame-v0", message_length=3, targets=1, distractors=2)
    )
    env.reset(seed=0)
    env.step({"speaker": 3 * 15**2 + 1 * 15 + 14})
    env.step({"listener": 0b110})
    assert (env.message.tolist(), env.guess.tolist()) == ([[3, 1, 14]], [[1, 1, 0]])

    env = emcom.envs.FlatSpaces(parallel(vocab_size=3), "continuous")
    env.reset(seed=0)
    env.step({"speaker": [0.1, 0.2, 0.9, 0.5, 0.6, 0]})
    with pytest.raises(InputError, match="listener's action"):
        env.step({"listener": np.full(9, np.nan)})
    env.step({"listener": np.eye(9)[7]})
    assert (env.message.tolist(), env.guess.tolist()) == ([[2, 1]], [7])
    with pytest.raises(InputError, match="continuous"):
        emcom.envs.FlatSpaces(parallel(message_length=1_000))


def through_supersuit(copies, **settings):
    supersuit = pytest.importorskip("supersuit")
    env = supersuit.flatten_v0(emcom.envs.FlatSpaces(parallel(**settings)))
    env = supersuit.pad_action_space_v0(supersuit.pad_observations_v0(env))
    envs = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.agent_indicator_v0(env))
    return supersuit.concat_vec_envs_v1(envs, copies, base_class="stable_baselines3")


def test_supersuits_unseeded_copies_deal_different_rounds():
    speakers = through_supersuit(4, attributes=(100, 100), vocab_size=100).reset()[::2]
    assert len(np.unique(speakers, axis=0)) > 1


def test_stock_ppo_learns_both_seats_through_supersuit():
    from stable_baselines3 import PPO
    from stable_baselines3.common.utils import set_random_seed

    envs = through_supersuit(8, attributes=(2,), vocab_size=2, message_length=1)
    envs.venv.reset(seed=0)  # SuperSuit's adapter fails on PPO's own `seed`.
    set_random_seed(0)
    options = {"n_steps": 16, "batch_size": 256, "learning_rate": 0.005, "device": "cpu"}
    model = PPO("MlpPolicy", envs, **options).learn(4_000)
    seen, rewards = envs.reset(), []
    for _ in range(10):
        seen, reward, ended, _ = envs.step(model.predict(seen, deterministic=True)[0])
        rewards += reward[ended.astype(bool)].tolist()
    assert rewards == [1] * 80


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("role", ["speaker", "listener"])
@pytest.mark.parametrize("game_id", ["RefGame-v0", "ConceptGame-v0"])
def test_with_a_list_of_seeds_the_vector_face_equals_gymnasiums_own(game_id, role, mode):
    settings = {"role": role, "noise": 0.3}
    ours = gymnasium.make_vec(game_id, 5, autoreset_mode=mode, **settings)
    theirs = gymnasium.make_vec(game_id, 5, "sync", {"autoreset_mode": mode}, **settings)
    rng = np.random.default_rng(0)

    def reset(seed, mask=None):
        options = {} if mask is None else {"reset_mask": mask}
        results = (envs.reset(seed=seed, options=dict(options)) for envs in (ours, theirs))
        assert data_equivalence(*results)

    reset([3, 1, 4, 1, 5])
    for _ in range(12):
        actions = ours.action_space.sample()
        (*found, infos), (*due, due_infos) = ours.step(actions), theirs.step(actions)
        assert data_equivalence(found, due)
        infos, due_infos = (part.get("final_info", part) for part in (infos, due_infos))
        assert infos.keys() == due_infos.keys()
        for key in infos:
            played = infos["_accuracy"]
            assert (infos[key][played] == due_infos[key][played]).all()
            assert (played == due_infos["_accuracy"]).all()
        mask = rng.permutation([True, False, *(rng.random(3) < 0.5)])
        reset([None, 7, None, None, 8], mask)
        if mode == "Disabled":
            reset(None, ~mask)


def test_reset_mask_leaves_the_other_copies_rounds_alone():
    settings = {"attributes": (99, 99), "vocab_size": 99, "autoreset_mode": "Disabled"}
    envs = gymnasium.make_vec("RefGame-v0", 6, render_mode="ansi", **settings)
    mask = np.arange(6) % 2 == 0
    before = envs.reset(seed=0)[0]["message"]
    after = envs.reset(options={"reset_mask": mask})[0]["message"]
    assert ((before != after).any(axis=1) == mask).all()
    assert all(
        f"message: {a} {b}" in text for (a, b), text in zip(after, envs.render(), strict=True)
    )
    assert (envs.step(after @ [99, 1])[1] == 1).all()
    envs.reset(options={"reset_mask": mask})
    with pytest.raises(InputError, match="call reset"):
        envs.step(after @ [99, 1])
    with pytest.raises(InputError, match="6 booleans"):
        envs.reset(options={"reset_mask": [0, 2]})
    with pytest.raises(InputError, match="2 seeds for 6"):
        envs.reset(seed=[0, 2])


@pytest.mark.parametrize("limit", [1, 5])
def test_max_episode_steps_truncates_as_gymnasiums_wrapper_does(limit):
    for mode in ("sync", "vector_entry_point"):
        envs = gymnasium.make_vec("RefGame-v0", 2, mode, max_episode_steps=limit)
        envs.reset(seed=0)
        assert envs.step([0, 0])[3].tolist() == [limit == 1] * 2


@pytest.mark.parametrize(
    "copies, settings",
    [
        (20_000_000, {}),
        (1_000_000, {"role": "speaker", "message_length": 1_000}),
        (
            1_000_000,
            {"role": "speaker", "attributes": (40, 40), "vocab_size": 40, "candidates": 999},
        ),
        (2.5, {}),
    ],
)
def test_too_many_copies_are_refused_before_any_is_made(copies, settings, monkeypatch):
    monkeypatch.setattr("emcom.envs.faces.vector.batch_space", None)
    with pytest.raises(InputError, match="copies of this game"):
        gymnasium.make_vec("RefGame-v0", copies, **settings)


def test_the_adapter_for_stable_baselines3_pays_for_length():
    from emcom.agents.learners.sb3.vec_env import SeatVecEnv
    from emcom.envs.faces.seat import Seat

    game = emcom.envs.make_game("RefGame-v0", variable_length=True, length_cost=0.25)
    envs = SeatVecEnv(Seat(game, "speaker"), 3, np.random.default_rng(0))
    assert envs.step(envs.reset()["object"] + 1)[1].tolist() == [0.5] * 3
