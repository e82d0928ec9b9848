"""The games of several turns, against scripted teams whose returns are known."""

import itertools

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

from emcom.envs import GAMES, Move, RecordEpisodes, Seat, TeamGame, make_game, rollout
from emcom.envs.teams.rollout import play_out
from emcom.envs.teams.survey import random_players
from emcom.envs.teams.turn_log import turn_log
from emcom.metrics import InputError, read_episodes, score_episodes

IDS = [game_id for game_id, spec in GAMES.items() if issubclass(spec.rules, TeamGame)]
OURS = [game_id for game_id in IDS if not game_id.startswith("Mpe")]
TASKS = np.array(list(itertools.permutations(range(3), 2)))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def questioner(seen, first):
    asked, heard = TASKS[seen.view], seen.messages[:, 0, 0]
    if seen.turn < 4:
        return Move(message=asked[:, seen.turn // 2], memory=heard)
    return Move(action=4 * asked + np.stack([first, heard], axis=1) % 4)


def answerer(seen, memory):
    assert memory is None
    return Move(message=seen.view[np.arange(len(seen.view)), seen.messages[:, 0, 0] % 3], memory=1)


def counting_prisoner(seen, has_come):
    """Of three: the bit says that two have come."""
    is_new = seen.present & ~(np.zeros_like(seen.present) if has_come is None else has_come)
    bit = seen.messages[:, 0, 0] == 1
    memory = seen.present if has_come is None else has_come | seen.present
    return Move(is_new & bit, bit | (is_new & (seen.turn > 0)), memory)


def guide(seen, memory):
    down, right = (seen.view[:, :2] - seen.view[:, 2:]).T
    return Move(message=np.select([down < 0, down > 0, right < 0, right > 0], [1, 2, 3, 4]))


def walker(seen, memory):
    return Move(seen.messages[:, 0, 0] % 5)


TALKERS = {"questioner": questioner, "answerer": answerer}
WALKERS = {"guide": guide, "walker": walker}


@pytest.mark.parametrize("game_id", IDS)
def test_pettingzoos_own_tests_pass(game_id):
    parallel_api_test(pettingzoo.make("parallel", game_id), 60)
    parallel_seed_test(lambda: pettingzoo.make("parallel", game_id), 30)
    api_test(pettingzoo.make("aec", game_id), 60)


@pytest.mark.parametrize("game_id", IDS)
def test_torchrl_collects_from_it(game_id):
    from torchrl.envs import PettingZooWrapper

    env = PettingZooWrapper(pettingzoo.make("parallel", game_id), categorical_actions=True)
    assert env.rollout(30, break_when_any_done=False)["next", "done"].any()


def test_task_and_talk_has_its_known_values():
    game = make_game("TaskTalk-v0")
    played = rollout(game, TALKERS)
    assert (len(played), played.outcome["unseen"].sum(), played.mean_return) == (384, 78, 1)
    muted = rollout(game, TALKERS, messages="muted")
    assert muted.outcome["won"].mean() == 1 / 16
    assert muted.mean_return == pytest.approx(1 / 16 - 10 * 15 / 16)
    assert rollout(game, TALKERS, messages="shuffled").outcome["won"].mean() < 0.15
    for split in ("train", "val"):
        dealt = game.start(np.random.default_rng(0), 5_000, split)["object"]
        assert len(np.unique(dealt, axis=0)) == 51
    other = make_game("TaskTalk-v0", data_seed=1)
    assert other.held_out.sum() == 13 and (other.held_out != game.held_out).any()


def test_an_answerer_remembers_only_if_the_game_lets_it():
    with pytest.raises(AssertionError):
        rollout(make_game("TaskTalk-v0", answerer_memory=True), TALKERS)


@pytest.mark.parametrize("players, oracle, silent", [(3, 0.74074, 0.481), (4, 0.78060, 0.561)])
def test_the_switch_riddle_has_its_known_values(players, oracle, silent):
    game = make_game("SwitchRiddle-v0", players=players)
    assert game.oracle_return() == pytest.approx(oracle, abs=5e-6)

    def last_day(seen, memory):
        return Move(seen.view[:, 1] == 4 * players - 7, 0 * seen.present)

    played = rollout(game, dict.fromkeys(game.seats, last_day), 20_000)
    assert played.mean_return == pytest.approx(silent, abs=5e-4 if players == 3 else 0.02)


def test_one_bit_is_enough_for_three_prisoners_and_does_not_say_who_left_it():
    game = make_game("SwitchRiddle-v0")
    team = dict.fromkeys(game.seats, counting_prisoner)
    played = rollout(game, team)
    assert len(played) == 3**6 and played.mean_return == pytest.approx(540 / 729)
    assert rollout(game, team, messages="muted").mean_return == 0
    for part in played.turns[3].parts.values():
        assert part.heard.shape == (729, 1, 1)
        assert ((part.heard[:, 0, 0] == game.silence) == ~part.cue.present).all()


@pytest.mark.parametrize("size", [2, 7])
def test_a_guided_walker_always_arrives_and_an_unguided_one_never_moves(size):
    game = make_game("Guide-v0", size=size)
    played = rollout(game, WALKERS, 5_000)
    assert len(played) == size**2 * (size**2 - 1) and played.outcome["won"].all()
    assert played.mean_return == 1 and len(played.turns) == game.turns
    assert rollout(game, WALKERS, messages="muted").mean_return == 0


def steering(seen, goal):
    """Towards a landmark, or for -1 their middle, and braking in time."""
    marks = seen.view[:, 2:8].reshape(-1, 3, 2)
    marks = np.concatenate([marks, marks.mean(axis=1, keepdims=True)], axis=1)
    wish = marks[np.arange(len(goal)), goal] - 0.28 * seen.view[:, :2]
    pushes = np.stack([0 * wish[:, 0] + 0.05, -wish[:, 0], wish[:, 0], -wish[:, 1], wish[:, 1]], 1)
    return pushes.argmax(axis=1)


@pytest.mark.parametrize(
    "game_id, perfect, wordless",
    [("MpeSpeakerListener-v0", -7.8, -15.9), ("MpeReference-v0", -8.2, -17.7)],
)
def test_scripted_teams_get_mpes_known_returns(game_id, perfect, wordless):
    game = make_game(game_id)

    def player(seen, memory):
        heard = seen.messages[:, 0, 0]
        action = steering(seen, np.where(heard < 3, heard, -1)) if seen.acts.any() else None
        return Move(action, seen.view[:, -3:].argmax(axis=1))

    team = dict.fromkeys(game.seats, player)
    # Over 256 episodes a mean has a standard error of up to 0.7.
    assert rollout(game, team, 256).mean_return == pytest.approx(perfect, abs=1.2)
    assert rollout(game, team, 256, messages="muted").mean_return == pytest.approx(
        wordless, abs=1.8
    )


@pytest.mark.parametrize("game_id", ["MpeSpeakerListener-v0", "MpeReference-v0"])
def test_a_rollout_shows_and_pays_what_mpe2_itself_does(game_id):
    game = make_game(game_id)
    copies = game.begin(np.random.default_rng(3), 1, "train")
    played = play_out(game, copies, random_players(game, np.random.default_rng(0)))
    env = pettingzoo.make("parallel", game_id)
    shown, _ = env.reset(seed=int(np.random.default_rng(3).integers(2**31, size=1)[0]))
    for turn in played.turns:
        actions = {}
        for agent, (cue, heard, move) in turn.parts.items():
            word = np.eye(game.silence + 1)[heard[0, 0, 0], :-1] if game.seats[agent].hears else []
            assert np.array_equal(shown[agent], [*cue.view[0], *word])
            moved, said = (move.action[0] if cue.acts[0] else 0), move.message[0, 0] * cue.speaks[0]
            actions[agent] = int(moved + 5 * said if cue.acts[0] else said)
        shown, rewards, *_ = env.step(actions)
        assert rewards == {agent: paid[0] for agent, paid in turn.rewards.items()}
    assert not env.agents


@pytest.mark.parametrize("game_id", OURS)
@pytest.mark.parametrize("seed", range(4))
def test_the_face_plays_and_logs_an_episode_as_a_rollout_does(game_id, seed, tmp_path):
    game = make_game(game_id)
    copies = game.begin(np.random.default_rng(seed), 1, "train")
    played = play_out(game, copies, random_players(game, np.random.default_rng(seed)))
    with RecordEpisodes(pettingzoo.make("parallel", game_id), tmp_path / "log.parquet") as env:
        shown, _ = env.reset(seed=seed)
        for turn in played.turns:
            assert {agent for agent in shown if shown[agent]["turn"]} == turn.parts.keys()
            actions = {}
            for agent, (cue, heard, move) in turn.parts.items():
                assert np.array_equal(shown[agent]["observation"], cue.view[0])
                assert np.array_equal(shown[agent]["messages"], heard[0])
                actions[agent] = {"message": move.message[0]}
                actions[agent] |= {"action": move.action[0]} if cue.acts[0] else {}
            shown, rewards, *_ = env.step(actions)
            assert rewards == {agent: paid[0] for agent, paid in turn.rewards.items()}
        assert not env.agents
    recorded, made = read_episodes(tmp_path / "log.parquet"), turn_log(game, game_id, [played])
    for name in ("episode", "turn", "sender", "message", "receivers", "replies", "return"):
        assert [np.ravel(c).tolist() for c in recorded[name]] == [
            np.ravel(c).tolist() for c in made[name]
        ]
    assert recorded["action"].fillna("").tolist() == made["action"].fillna("").tolist()


def test_a_log_pairs_each_message_with_the_move_that_it_asked_for():
    game = make_game("Guide-v0")
    log = turn_log(game, "Guide-v0", [rollout(game, WALKERS, 300)])
    assert [[str(said[0])] for said in log["message"]] == log["replies"].tolist()
    scores = score_episodes(log, only=["instantaneous_coordination", "message_entropy"])
    assert scores["instantaneous_coordination"] == pytest.approx(scores["message_entropy"])


def test_shuffling_keeps_each_turns_messages_and_moves_them():
    game = make_game("Guide-v0")
    played = rollout(game, WALKERS, 300, messages="shuffled")
    for said, heard in zip(played.turns[::2], played.turns[1::2], strict=True):
        sent = said.parts["guide"].move.message[said.live, 0]
        got = heard.parts["walker"].heard[said.live, 0, 0]
        assert sorted(sent) == sorted(got) and (sent != got).mean() > 0.4


@pytest.mark.parametrize("game_id", OURS)
def test_an_episode_renders_as_text_and_as_frames_of_one_size(game_id):
    for mode in ("ansi", "rgb_array"):
        env = pettingzoo.make("parallel", game_id, render_mode=mode)
        env.reset(seed=1)
        frames = [env.render()]
        while env.agents:
            env.step({agent: env.action_space(agent).sample() for agent in env.agents})
            frames.append(env.render())
        assert len({np.shape(frame) for frame in frames}) == 1
        assert not np.array_equal(frames[0], frames[1])


@pytest.mark.parametrize(
    "player, words",
    [
        (lambda seen, memory: 3, "return a Move"),
        (lambda seen, memory: Move(message=5 + 0 * seen.present), "outside 0 to 4"),
        (lambda seen, memory: Move(message=0.5 + seen.present), "outside 0 to 4"),
        (lambda seen, memory: Move(), "give numbers"),
    ],
)
def test_a_players_slip_is_named(player, words):
    with pytest.raises(InputError, match=words):
        rollout(make_game("Guide-v0"), WALKERS | {"guide": player}, 5)


def test_shuffling_breaks_a_bit_that_only_says_who_left_it():
    def prisoner(seen, memory):
        is_first = seen.view[:, 0] == 0
        return Move((seen.messages[:, 0, 0] == 1) & ~is_first & (seen.turn > 3), is_first)

    game = make_game("SwitchRiddle-v0")
    team = dict.fromkeys(game.seats, prisoner)
    assert (
        rollout(game, team).mean_return
        > rollout(game, team, messages="shuffled").mean_return + 0.03
    )


def test_the_face_shows_an_absent_agent_nothing():
    env = pettingzoo.make("parallel", "TaskTalk-v0")
    assert not any(env.reset(seed=seed)[0]["answerer"]["observation"].any() for seed in range(5))


def test_a_real_action_starts_inside_its_bounds():
    box = spaces.Box(np.float32([5, -np.inf, -np.inf, 0]), np.float32([np.inf, 5, np.inf, 10]))
    actions = Seat(box, box).action_of(np.array([[0.0] * 4, [-9.0] * 4]))
    assert actions.tolist() == [[6, 4, 0, 5], [5, -5, -9, 0]]
