"""The checks that users run on their own games and learners."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from gymnasium import spaces

from emcom.agents import LEARNERS, Learner, check_learner
from emcom.envs import GAMES, Game, Rounds, check_game
from emcom.metrics import InputError


class Coin(Game):
    @property
    def concept_names(self):
        return ["heads", "tails"]

    def view_spaces(self, role):
        return {"coin": spaces.Box(0, 1, (1,))} if role == "speaker" else {}

    def guess_space(self):
        return spaces.Discrete(2)

    def deal(self, rng, count, split="train"):
        sides = rng.integers(2, size=count)
        return Rounds(sides, sides, {"coin": sides[:, None].astype(np.float32)})


def dealing(change):
    return {"deal": lambda self, rng, count, split: change(Coin.deal(self, rng, count, split))}


@pytest.mark.parametrize("game_id", list(GAMES))
def test_a_built_in_game_passes(game_id, game_settings):
    assert check_game(game_id, **game_settings(game_id)) is None


@pytest.mark.parametrize(
    "members, words",
    [
        ({"guess_space": lambda self: spaces.Box(0, 1)}, "Discrete or MultiBinary"),
        ({"concept_names": property(lambda self: ["a", "a"])}, "a name twice"),
        ({"view_spaces": lambda self, role: {"turn": spaces.Discrete(2)}}, "rename yours"),
        ({"reward": lambda self, rounds, guesses: 1.0 * (guesses != rounds.answer)}, "is higher"),
        ({"meanings": lambda self, concepts: concepts}, "a row for each"),
        ({"deal": lambda self, _, n, split: Coin.deal(self, np.random.default_rng(), n)}, "`rng`"),
        (dealing(lambda rounds: rounds[:5]), "asked for 37 rounds"),
        (dealing(lambda rounds: replace(rounds, concept=rounds.concept + 1)), "from 0 to 1"),
        (dealing(lambda rounds: replace(rounds, answer=rounds.answer + 1)), "an action in"),
        (dealing(lambda rounds: replace(rounds, listener=rounds.speaker)), "the same keys"),
        (dealing(lambda r: replace(r, speaker={"coin": r.speaker["coin"] * 2})), "outside Box"),
    ],
)
def test_a_games_fault_is_named(members, words):
    check_game(Coin())
    with pytest.raises(InputError, match=words):
        check_game(type("Faulty", (Coin,), members | {"__module__": __name__})())


@pytest.mark.parametrize("name", list(LEARNERS))
def test_a_built_in_learner_passes(name):
    game_id = "SwitchRiddle-v0" if LEARNERS[name].settings.is_for_teams else "RefGame-v0"
    assert check_learner(name, game_id, hidden=8, batch_size=16) is None


class Counter(Learner):
    def build(self):
        self.count = np.zeros(1)

    def step(self, number):
        self.count += 1
        return {"count": float(self.count[0])}

    def speak(self, rounds, sample=False):
        return rounds.speaker["object"]

    def guess(self, rounds, messages):
        return messages[:, 0]


def count_in_a_plain_number(self, number):
    self.steps_done = getattr(self, "steps_done", 0) + 1
    return {"count": self.steps_done}


@pytest.mark.parametrize(
    "members, words",
    [
        ({"step": count_in_a_plain_number}, "some state is not saved"),
        ({"step": lambda self, number: {"x": np.random.default_rng().random()}}, "one seed differ"),
        ({"step": lambda self, number: {"x": np.ones(2)}}, "a finite number"),
        ({"guess": lambda self, rounds, messages: rounds.answer}, "only rounds.listener"),
        ({"speak": lambda self, r, sample: np.tile(r.concept % 4, (2, 1)).T}, "only rounds.speak"),
        ({"speak": lambda self, r, sample: self.rng.integers(4, size=(37, 2))}, "the likeliest"),
        ({"speak": lambda self, r, sample: r.speaker["object"] + 3}, "outside its space"),
    ],
)
def test_a_learners_fault_is_named(members, words):
    check_learner(Counter)
    with pytest.raises(InputError, match=words):
        check_learner(type("Faulty", (Counter,), members))


def test_the_command_checks_a_game_and_a_learner(emcom, root, monkeypatch):
    monkeypatch.syspath_prepend(root / "examples")
    assert emcom("check", "--learner", "new_learner:Tabular").out.count("passed") == 2
    assert check_learner(import_module("new_learner").Tabular) is None
    assert emcom("check", "--learner", "new_learner:TabularSettings").refused("not a subclass")
