import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest

from emcom.envs import Channel, RecordEpisodes, make_game
from emcom.envs.rendering import render_text
from emcom.metrics import read_episodes, score_episodes


def test_lengths_stop_at_the_end_symbol():
    messages = np.array([[1, 2, 3], [1, 2, 0], [0, 0, 0], [1, 0, 2]])
    channel = Channel(3, 3, has_end=True)
    assert channel.lengths(messages).tolist() == [3, 2, 0, 1]
    assert channel.deliver(messages, np.random.default_rng(0))[3].tolist() == [1, 0, 0]


@pytest.mark.parametrize("game_id", ["RefGame-v0", "SetRefGame-v0"])
def test_a_length_of_one_carries_one_content_symbol(game_id):
    with pytest.warns(UserWarning, match="messages for"):
        env = pettingzoo.make("parallel", game_id, message_length=1)
    env.reset(seed=0)
    assert env.step({"speaker": [3]})[0]["listener"]["message"].tolist() == [3]


def test_noise_redraws_its_share_of_the_symbols():
    heard = Channel(4, 2, noise=0.4).deliver(np.zeros((20_000, 2), int), np.random.default_rng(0))
    assert (heard != 0).mean() == pytest.approx(0.4 * 3 / 4, abs=0.01)


def test_the_guess_is_the_row_major_index():
    env = pettingzoo.make("parallel", "RefGame-v0", attributes=(2, 3, 4), message_length=3)
    for seed in range(20):
        right = np.ravel_multi_index(env.reset(seed=seed)[0]["speaker"]["object"], (2, 3, 4))
        env.step({"speaker": [0, 0, 0]})
        assert env.step({"listener": (right + seed % 2) % 24})[1]["speaker"] == (1, -1)[seed % 2]


def test_held_out_objects_are_dealt_only_for_the_test():
    game, rng = make_game("RefGame-v0", attributes=(4, 4), holdout=0.25), np.random.default_rng(0)
    train, test = (set(game.deal(rng, 1000, split).concept) for split in ("train", "test"))
    assert (len(train), len(test), train & test) == (12, 4, set())


@pytest.mark.parametrize("action", [[4, 0], [-1, 0], [0], [0.5, 1], "ab", None])
def test_an_action_outside_its_space_names_the_agent(action):
    env = pettingzoo.make("parallel", "RefGame-v0")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="speaker"):
        env.step({"speaker": action})


def test_the_aec_face_asks_each_agent_to_act_once():
    env, turns = pettingzoo.make("aec", "RefGame-v0"), []
    for seed in range(100):
        env.reset(seed=seed)
        for agent in env.agent_iter():
            ended = env.last()[2]
            turns += [] if ended else [agent]
            env.step(None if ended else env.action_space(agent).sample())
    assert turns == ["speaker", "listener"] * 100


def test_a_function_can_fill_the_other_seat():
    env = gymnasium.make("RefGame-v0", role="listener", partner=lambda seen: seen["object"][::-1])
    second, first = env.reset(seed=3)[0]["message"]
    assert env.step(3 * first + second)[1] == 1


def test_an_outside_loop_is_logged_for_scoring(tmp_path):
    path = tmp_path / "log.parquet"
    with RecordEpisodes(pettingzoo.make("parallel", "RefGame-v0"), path, keep_last=150) as env:
        for seed in range(200):
            first, second = env.reset(seed=seed)[0]["speaker"]["object"]
            env.step({"speaker": [first, second]})
            env.step({"listener": 3 * first + second})
    log = read_episodes(path)
    assert log["step"].tolist() == list(range(50, 200))
    assert score_episodes(log)["topsim"] == pytest.approx(1)
    with pytest.raises(ValueError, match="exists"):
        RecordEpisodes(pettingzoo.make("parallel", "RefGame-v0"), path)


@pytest.mark.parametrize(
    "code, absent",
    [
        (
            "import emcom.envs, pettingzoo; pettingzoo.make('aec', 'ShapeWorldRef-v0').reset()",
            "torch",
        ),
        ("from emcom.metrics import *", "torch gymnasium pettingzoo"),
        ("from emcom.lab.cli import main; main([]); main(['list'])", "torch"),
    ],
)
def test_light_imports(code, absent):
    check = f"; import sys; assert not set({absent.split()}) & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code + check], check=True)


def test_rendering_lists_the_candidates_that_a_guess_refers_to():
    game = make_game("RefGame-v0", candidates=3)
    round_ = game.deal(np.random.default_rng(0), 1)
    text = render_text(game, round_, None, round_.answer)
    assert f"candidate {round_.answer[0]}: {tuple(round_.speaker['object'][0].tolist())}" in text
