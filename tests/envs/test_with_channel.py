"""`with_channel`, and PettingZoo's environments as games."""

import runpy
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from mpe2 import simple_spread_v4
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils.wrappers import BaseParallelWrapper

from emcom.envs import Move, RecordEpisodes, check_game, make_game, rollout, with_channel
from emcom.envs.parts import name_of
from emcom.metrics import InputError, read_episodes, score_episodes

EXAMPLES = Path(__file__).parents[2] / "examples"
Doors = runpy.run_path(str(EXAMPLES / "any_env.py"))["Doors"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def spread(**options):
    return with_channel(simple_spread_v4.parallel_env(max_cycles=4), 3, **options)


def doors():
    return with_channel(Doors(), 4)


def game_of(function, **settings):
    return make_game(name_of(function), **settings)


def test_pettingzoos_own_tests_pass_with_masks_and_agents_that_leave():
    parallel_api_test(doors(), 20)
    parallel_api_test(spread(message_length=2), 10)
    parallel_seed_test(spread, 10)


def test_torchrl_collects_from_it():
    from torchrl.envs import PettingZooWrapper

    steps = PettingZooWrapper(spread(), categorical_actions=True).rollout(4)
    said, heard = steps["agent", "action", "message"], steps["next", "agent", "observation"]
    assert (heard["messages"][:, 0, 1].argmax(-1) == said[:, 2]).all()  # It makes one-hots.


def test_a_message_reaches_those_who_hear_it_for_one_step():
    env = spread(message_length=2, hears={"agent_0": ["agent_2", "agent_1"], "agent_1": "agent_2"})

    def heard(observations):
        assert all(env.observation_space(a).contains(seen) for a, seen in observations.items())
        return [seen["messages"].tolist() for seen in observations.values()]

    silence = [[[3, 3], [3, 3]], [[3, 3]], [[3, 3]]]
    assert heard(env.reset(seed=0)[0]) == silence
    actions = {agent: {"action": 0, "message": [n, 0]} for n, agent in enumerate(env.agents)}
    assert heard(env.step(actions)[0]) == [[[1, 0], [2, 0]], [[2, 0]], [[3, 3]]]
    assert heard(env.step({agent: {"action": 0} for agent in env.agents})[0]) == silence


@pytest.mark.parametrize(
    "attempt, words",
    [
        (lambda: with_channel(simple_spread_v4.env(), 3), "AEC"),
        (lambda: with_channel("doors", 3), "no PettingZoo"),
        (lambda: with_channel(doors(), 3), "only once"),
        (lambda: with_channel(Doors(), 0), "vocab_size"),
        (lambda: with_channel(Doors(), 3, hears={"runner": ["scot"]}), "names 'scot'"),
        (lambda: started().step({"runner": 1}), "'action': ..., 'message'"),
        (lambda: started().step({"scout": {"action": 0, "message": 4}}), "outside its space"),
    ],
)
def test_a_misuse_is_refused_with_its_cause(attempt, words):
    with pytest.raises(InputError, match=words):
        attempt()


def started():
    env = doors()
    env.reset(seed=0)
    return env


def scout(seen, memory):
    return Move(0 * seen.view, seen.view)


def runner(seen, memory):
    word, rows = seen.messages[:, 0, 0] % 4, np.arange(len(seen.mask))
    return Move(np.where(seen.mask[rows, word], word, seen.mask.argmax(axis=1)), 0 * word)


@pytest.mark.parametrize("function, settings", [(doors, {}), (Doors, {"vocab_size": 4})])
def test_a_team_plays_an_outside_environment_through_its_channel(function, settings):
    game, team = game_of(function, **settings), {"scout": scout, "runner": runner}
    check_game(game)
    played = rollout(game, team, 120)
    assert [list(turn.parts) for turn in played.turns] == [["scout", "runner"], ["runner"]]
    assert (played.returns["runner"] == 1).all() and not played.returns["scout"].any()
    assert 0.2 < rollout(game, team, 120, messages="shuffled").returns["runner"].mean() < 0.5


def test_an_episode_is_cut_short_only_by_the_games_own_limit():
    for max_turns, turns in {2: 2, 9: 4}.items():
        game = game_of(spread, max_turns=max_turns)
        idle = dict.fromkeys(game.seats, lambda seen, _: Move(0 * seen.acts, 0 * seen.acts))
        played = rollout(game, idle, 2)
        assert len(played.turns) == turns and played.outcome["cut_short"].all() == (max_turns == 2)


def test_a_users_own_loop_is_logged(tmp_path):
    with RecordEpisodes(doors(), tmp_path / "log.parquet", keep_last=200) as env:
        for seed in range(250):
            seen, _ = env.reset(seed=seed)
            safe = seen["scout"]["observation"]
            seen, *_ = env.step(
                {"scout": {"action": 0, "message": safe}, "runner": {"action": safe}}
            )
            env.step({"runner": {"action": seen["runner"]["messages"][0, 0]}})
        env.reset()
    log = read_episodes(tmp_path / "log.parquet")
    assert log["episode"].tolist() == list(range(50, 250)) and set(log["sender"]) == {"scout"}
    scores = score_episodes(log)
    assert scores["instantaneous_coordination"] == pytest.approx(np.log(4), abs=0.03)
    assert scores["speaker_consistency"] == 0


def test_mpe2s_own_environment_is_logged(tmp_path):
    with RecordEpisodes(
        pettingzoo.make("parallel", "MpeReference-v0"), tmp_path / "a.parquet"
    ) as env:
        env.reset(seed=0)
        while env.agents:
            env.step({"agent_0": 2 + 5 * 7, "agent_1": 4 + 5 * 9})
    first = read_episodes(tmp_path / "a.parquet").iloc[0]
    assert (first["message"].tolist(), first["action"], first["replies"].tolist()) == (
        [7],
        "2",
        ["4"],
    )


def changed(**members):
    return type("Changed", (Doors,), members | {"__module__": __name__})


def after_step(change):
    return changed(step=lambda self, actions: change(self, *Doors.step(self, actions)))


class Garbling(BaseParallelWrapper):
    def step(self, actions):
        seen, *rest = super().step(actions)
        return {a: own | {"messages": 3 - own["messages"] % 4} for a, own in seen.items()}, *rest


ONLY_ONE = Doors()


@pytest.mark.parametrize(
    "function, words",
    [
        (lambda size: Doors(), "need no arguments"),
        (changed(observation_space=lambda _, a: spaces.Box(0, 1, (0,))), "an empty part"),
        (
            changed(observe=lambda self, agents: Doors.observe(self, agents) | {"scout": 4}),
            "not fit",
        ),
        (
            changed(reset=lambda self, seed: Doors.reset(self, seed)[0]),
            "observations and the infos",
        ),
        (
            after_step(lambda _, seen, paid, *rest: (seen, {"runner": [1, 2]}, *rest)),
            "give a number",
        ),
        (lambda: ONLY_ONE, "one environment twice"),
        (lambda: pettingzoo.make("parallel", "Guide-v0"), "give its id"),
        (lambda: Garbling(doors()), "changes the messages"),
        (changed(observation_space=lambda self, agent: spaces.Text(9)), "numbers of a fixed size"),
        (changed(observation_space=lambda _, a: spaces.Box(0, 1, (300, 300))), "past the limit"),
        (changed(observation_space=lambda _, a: spaces.Box(0, 1, (3,))), "does not fit its space"),
        (changed(action_space=lambda _, a: spaces.Dict(a=spaces.Discrete(2))), "use one Discrete"),
        (changed(action_space=lambda _, a: spaces.Discrete(7)), "a value for each option"),
        (changed(reset=lambda self, seed: Doors.reset(self)), "two plays from one seed differ"),
        (
            after_step(lambda _, seen, paid, *rest: (seen, {"runner": np.nan}, *rest)),
            "not a finite",
        ),
        (after_step(lambda _, seen, *rest: ({}, *rest)), "got no observation"),
        (
            after_step(lambda _, s, p, ends, *rest: (s, p, {"runner": True}, *rest)),
            "still lists it",
        ),
    ],
)
def test_what_cannot_be_handled_is_refused_with_the_reason(function, words):
    with pytest.raises(InputError, match=words):
        check_game(game_of(function))


def relay(**members):
    text = (EXAMPLES / "new_team_game.py").read_text("utf-8").partition("register_game(")[0]
    exec(text, found := {"__name__": __name__})
    return type("Faulty", (found["Relay"],), members | {"__module__": __name__})()


def mutating(self, state, turn, actions):
    state["guess"] += 1
    return state, 0.0, False


@pytest.mark.parametrize(
    "members, words",
    [
        ({"view": lambda self, state, turn, agent: state["number"] + 9}, "is outside Discrete"),
        ({"view": lambda self, state, turn, agent: state["number"][:2]}, "a row for each episode"),
        ({"start": lambda self, rng, count, split: {"number": np.zeros(3, int)}}, "of shape"),
        ({"advance": mutating}, "changed the state"),
        ({"advance": lambda self, state, turn, actions: state}, "must return the next states"),
        ({"advance": lambda self, state, *_: (state, np.ones(2), False)}, "rewards of shape"),
        (
            {
                "advance": lambda _, s, *more: (
                    s | {"guess": s["number"][::-1] + len(s["guess"])},
                    0,
                    False,
                )
            },
            "alone",
        ),
        ({"won": lambda self, state: 1.0 * state["number"]}, "a bool for each"),
        ({"is_unseen": lambda self, state: state["number"] == 0}, "training deals"),
        ({"answer": lambda self, state, turn, agent: state["number"] + 9}, "answer gave no action"),
    ],
)
def test_a_fault_in_a_users_game_is_named(members, words):
    check_game(relay())
    with pytest.raises(InputError, match=words):
        check_game(relay(**members))


def test_an_agent_with_no_legal_action_gives_its_first_whatever_its_neighbours_do():
    taken = []

    def observe(self, agents):
        seen = Doors.observe(self, agents)
        seen["runner"]["action_mask"] = np.full(4, self.safe % 2, np.int8)
        return seen

    def step(self, actions):
        taken.append((self.safe % 2, actions["runner"]))
        return Doors.step(self, {"runner": self.safe})

    team = {
        "scout": lambda seen, _: Move(0 * seen.view),
        "runner": lambda seen, _: Move(3 + 0 * seen.acts),
    }
    rollout(game_of(changed(observe=observe, step=step)), team)
    assert set(taken) == {(0, 0), (1, 3)}


def test_episodes_that_a_loop_breaks_off_are_logged(tmp_path):
    with RecordEpisodes(spread(), tmp_path / "log.parquet") as env:
        for _ in range(2):
            env.reset()
            env.step({agent: {"action": 1, "message": (2,)} for agent in env.agents})
    assert read_episodes(tmp_path / "log.parquet")["episode"].tolist() == [0, 0, 0, 1, 1, 1]
