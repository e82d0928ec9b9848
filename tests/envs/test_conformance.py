import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test
from pettingzoo.utils.conversions import aec_to_parallel, parallel_to_aec
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from emcom.envs import GAMES, FlatSpaces, RecordEpisodes, ScriptedPair, TeamGame
from emcom.metrics import read_episodes

ONE_MESSAGE = [game_id for game_id, spec in GAMES.items() if not issubclass(spec.rules, TeamGame)]

VARIANTS = {
    "variable_length": {"variable_length": True},
    "length_cost": {"variable_length": True, "length_cost": 0.125, "message_length": 3},
    "frequencies": {"frequencies": "zipf", "holdout": 0.2},
    "partial_reward": {"partial_reward": True},
    "candidates": {"candidates": 4, "holdout": 0.2},
}
CASES = [pytest.param(game_id, {}, id=game_id) for game_id in ONE_MESSAGE]
CASES += [pytest.param("RefGame-v0", variant, id=name) for name, variant in VARIANTS.items()]
CASES += [pytest.param("ConceptGame-v0", {"length_cost": 0.125}, id="set-length_cost")]
pytestmark = [
    pytest.mark.parametrize("game_id, variant", CASES),
    # The checkers advise on style, such as the names of agents and the use of Dict spaces.
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
ROLES = ["speaker", "listener"]


@pytest.fixture
def settings(game_id, variant, game_settings):
    return game_settings(game_id) | variant


def due(variant, info, message, guess):
    """A round's pay, worked out apart from the game."""
    if np.asarray(guess).dtype.kind == "f":
        return -np.mean((guess - info["answer"]) ** 2)
    share = info["accuracy"]
    if variant.get("partial_reward"):
        share = np.mean(np.equal(divmod(guess, 3), divmod(info["answer"], 3)))
    return 2 * share - 1 - variant.get("length_cost", 0) * [*message, 0].index(0)


def test_parallel_face(game_id, settings):
    def make():
        return pettingzoo.make("parallel", game_id, **settings)

    parallel_api_test(make(), num_cycles=5)
    parallel_seed_test(make, num_cycles=5)


def test_aec_face(game_id, settings):
    def make():
        return pettingzoo.make("aec", game_id, **settings)

    api_test(make(), num_cycles=5)
    seed_test(make, num_cycles=5)


@pytest.mark.parametrize("role", ROLES)
def test_one_seat_face(game_id, role, settings):
    env = gymnasium.make(f"emcom.envs:{game_id}", role=role, **settings)
    check_env(env.unwrapped)
    sb3_check_env(env.unwrapped)


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_a_round_is_two_steps_with_every_observation_in_its_space(
    game_id, variant, split, settings
):
    env = pettingzoo.make("parallel", game_id, split=split, noise=0.2, **settings)
    for seed in range(3):
        seen, infos = env.reset(seed=seed)
        actions = {role: env.action_space(role).sample() for role in ROLES}
        for role in [*ROLES, None]:
            for agent in ROLES:
                assert env.observation_space(agent).contains(seen[agent])
                assert seen[agent]["turn"] == (agent == role)
            if role:
                assert infos == dict.fromkeys(ROLES, {"concept": ""} if role == "listener" else {})
                seen, rewards, ended, _, infos = env.step({role: actions[role]})
        assert all(ended.values()) and not env.agents
        assert rewards["speaker"] == rewards["listener"]
        assert rewards["speaker"] == pytest.approx(
            due(variant, infos["listener"], *actions.values())
        )


def test_the_scripted_pair_is_always_right(game_id, settings):
    is_reconstruction = game_id == "TableReconstruct-v0"
    if is_reconstruction:  # With a label it would name only the class.
        settings = settings | {"ignore": settings["label"], "label": None}
    game = pettingzoo.make("parallel", game_id, **settings).unwrapped.game
    rounds, pair = game.deal(np.random.default_rng(0), 500, "test"), ScriptedPair(game)
    assert (
        game.reward(rounds, pair.guess(rounds, pair.speak(rounds)))
        == (0 if is_reconstruction else 1)
    ).all()


def test_rendering_shows_the_message_and_the_guess(game_id, settings):
    frames = {}
    for mode in ("ansi", "rgb_array"):
        env = pettingzoo.make("parallel", game_id, render_mode=mode, **settings)
        env.reset(seed=0)
        frames[mode] = [env.render()]
        env.step({"speaker": np.full(env.action_space("speaker").shape, 3)})
        frames[mode].append(env.render())
        env.step({"listener": env.action_space("listener").sample()})
        frames[mode].append(env.render())
    said = "message: " + " ".join("3" * env.action_space("speaker").shape[0])
    assert said in frames["ansi"][1] and "% right" in frames["ansi"][2]
    assert len({frame.tobytes() for frame in frames["rgb_array"]}) == 3
    assert len({frame.shape for frame in frames["rgb_array"]}) == 1


@pytest.mark.parametrize("role", ROLES)
def test_vector_copies_differ_and_one_seed_repeats_them_all(game_id, role, settings):
    envs = gymnasium.make_vec(game_id, 4, role=role, **settings)
    first, again = envs.reset(seed=1)[0], envs.reset(seed=1)[0]
    assert envs.observation_space.contains(first)
    assert all(np.array_equal(first[key], again[key]) for key in first)
    copies = {b"".join(first[key][copy].tobytes() for key in first) for copy in range(4)}
    assert len(copies) > 1


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_the_gymnasium_faces_pay_what_is_due(game_id, variant, role, mode, settings):
    envs = gymnasium.make_vec(game_id, 3, mode, role=role, **settings)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    _, rewards, ended, _, infos = envs.step(envs.action_space.sample())
    seats = [env.unwrapped.seat for env in (envs.envs if mode == "sync" else [envs])]
    messages = np.concatenate([seat.messages for seat in seats])
    guesses = np.concatenate([seat.guesses for seat in seats])
    for copy in range(3):
        info = {key: values[copy] for key, values in infos.items()}
        assert rewards[copy] == pytest.approx(due(variant, info, messages[copy], guesses[copy]))
    assert ended.all()


def test_the_aec_face_and_the_log_pay_what_is_due(game_id, variant, settings, tmp_path):
    turns = pettingzoo.make("aec", game_id, **settings)
    message = np.full(turns.action_space("speaker").shape, 1)
    guess = turns.action_space("listener").sample()
    turns.reset(seed=0)
    turns.step(message)
    turns.step(guess)
    _, reward, _, _, info = turns.last()
    assert reward == pytest.approx(due(variant, info, message, guess))
    with RecordEpisodes(aec_to_parallel(turns), tmp_path / "log.parquet") as env:
        env.reset(seed=0)
        env.step({"speaker": message})
        env.step({"listener": guess})
    assert read_episodes(tmp_path / "log.parquet")["reward"].tolist() == pytest.approx([reward])


def test_state_and_conversions(game_id, settings):
    turns, parallel = (pettingzoo.make(face, game_id, **settings) for face in ("aec", "parallel"))
    state_test(turns, parallel, num_cycles=2)
    parallel_api_test(aec_to_parallel(turns), num_cycles=3)
    api_test(parallel_to_aec(parallel), num_cycles=3)


def test_supersuit_pads_and_vectorises(game_id, settings):
    supersuit = pytest.importorskip("supersuit")
    env = FlatSpaces(pettingzoo.make("parallel", game_id, **settings), "continuous")
    env = supersuit.pad_action_space_v0(supersuit.pad_observations_v0(env))
    envs = supersuit.pettingzoo_env_to_vec_env_v1(env)
    envs.reset(seed=0)
    for is_last in (False, True, False):
        seen, _, ended, _, _ = envs.step(np.stack([envs.action_space.sample() for _ in ROLES]))
        assert all(map(envs.observation_space.contains, seen)) and (ended == is_last).all()


def test_torchrl_collects_rollouts(game_id, settings):
    from torchrl.envs.libs.pettingzoo import PettingZooWrapper

    env = PettingZooWrapper(pettingzoo.make("parallel", game_id, **settings), seed=0)
    rollout = env.rollout(6, break_when_any_done=False)
    assert rollout["next", "done"].flatten().tolist() == [False, True] * 3
    assert rollout["listener", "observation", "turn"][..., 1].flatten().tolist() == [0, 1] * 3
    assert rollout["next", "speaker", "reward"].equal(rollout["next", "listener", "reward"])
