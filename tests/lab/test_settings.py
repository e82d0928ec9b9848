"""How given settings become a config: unused ones, shared names, defaults and flags."""

import ast

import numpy as np
import pytest
import torch

from emcom.agents import SpeakerNetwork
from emcom.agents.learners.gumbel import Gumbel
from emcom.agents.settings.gumbel import GumbelSettings
from emcom.envs import GAMES, Game, ReconstructionGame
from emcom.envs.registry import GameSpec
from emcom.lab.commands.flags import parse_settings
from emcom.lab.runs.config import resolve, resolve_stored
from emcom.lab.runs.training.players import build_learner

OTHER_VALUES = {
    "activation": "sigmoid",
    "embedding": 5,
    "layer_norm": None,
    "skip_connection": None,
    "input_std": 0.7,
    "init_std": 0.7,
    "dropout": 0.5,
    "encoder_size": 5,
    "factored_guess": None,
    "match_objects": None,
    "self_supervision": 3.0,
    "image_pool": 2,
    "base_games": 50,
    "speaker_hidden": 5,
    "listener_learning_rate": 0.5,
    "label_credit": None,
    "clip": 0.01,
    "cost_delay": 1e-9,
}


def fingerprint(config):
    learner = build_learner(config)
    figures = [learner.step(number) for number in range(3)]
    agents = getattr(learner, "models", None)
    agents = [m.policy for m in agents.values()] if agents else [learner.speaker, learner.listener]
    return figures, [torch.nn.utils.parameters_to_vector(a.parameters()).tolist() for a in agents]


@pytest.mark.parametrize(
    "run",
    [
        {"env": "RefGame-v0"},
        {"env": "RefGame-v0", "learner": "sb3-ppo", "epochs": 3, "learning_rate": 0.1},
        {"env": "RefGame-v0", "learner": "gumbel", "network": "transformer", "candidates": 3},
        {"env": "RefGame-v0", "network": "lstm", "variable_length": True, "length_cost": 1},
        {"env": "SetRefGame-v0", "learner": "ratio-pg", "network": "mlp"},
        {"env": "SetRefGame-v0", "learner": "sb3-ppo", "epochs": 3, "learning_rate": 0.1},
    ],
    ids=lambda run: "-".join(map(str, run.values())),
)
def test_a_setting_is_called_unused_exactly_when_it_changes_nothing(run):
    run = {"hidden": 4, "batch_size": 16} | run
    plain = resolve(run)
    usual = fingerprint(plain)
    for name, value in OTHER_VALUES.items():
        if name in type(plain.learner).model_fields and (name, run.get("learner")) not in REFUSED:
            changed = resolve(run | {name: value or not getattr(plain.learner, name)})
            assert (name in changed.unused) == (fingerprint(changed) == usual), name


REFUSED = [("factored_guess", "sb3-ppo")]


class Dropping(SpeakerNetwork):
    def build(self):
        self.dropout = torch.nn.Dropout(self.settings.dropout)


class Declaring(Dropping):
    reads = ("dropout",)


def test_a_users_part_may_read_any_setting_unless_it_lists_them():
    given = {"env": "RefGame-v0", "dropout": 0.5, "encoder": "conv4", "speaker": "learn"}
    assert set(resolve(given).unused) == {"dropout", "encoder"}
    assert set(resolve(given | {"losses": "lazy", "scores": len}).unused) == {"dropout", "encoder"}
    assert not resolve(given | {"network": Dropping}).unused
    assert not resolve(given | {"hooks": lambda run: None, "network": Declaring}).unused
    assert set(resolve(given | {"network": Declaring}).unused) == {"encoder"}
    fixed = {"env": "RefGame-v0", "speaker": "scripted", "speaker_hidden": 3}
    assert "fixed partner" in resolve(fixed).unused["speaker_hidden"]


class Wired(ReconstructionGame):
    network: str = "ring"
    engine: int = 1
    sizes: tuple[int, ...] = (1,)


class Older(ReconstructionGame):
    length_cost: float = 0.5
    candidates: int = 1
    frequencies: str = "daily"


def test_a_games_own_field_does_not_switch_on_a_newer_rule_of_that_name():
    older, plain, rng = Older(frequencies="weekly"), ReconstructionGame(), np.random.default_rng
    rounds = older.deal(rng(0), 50)
    assert np.array_equal(rounds.answer, plain.deal(rng(0), 50).answer)
    assert (older.payoff(rounds, np.ones((50, 2), int), rounds.answer) == 1).all()


class CostlySettings(GumbelSettings):
    length_cost: float = 0.0


class Costly(Gumbel):
    Settings = CostlySettings


def test_a_users_setting_keeps_a_name_that_emcom_also_has(monkeypatch):
    monkeypatch.setitem(GAMES, "Wired-v0", GameSpec(Wired, "", {}))
    given = {"network": "star", "engine": 3, "learner_network": "gru", "length_cost": 0.5}
    config = resolve({"env": "Wired-v0", "learner": Costly} | given)
    assert (config.game.network, config.game.engine, config.game.length_cost) == ("star", 3, 0)
    assert (config.learner.network, config.learner.length_cost) == ("gru", 0.5)
    assert resolve_stored(config.values()).values() == config.values()


@pytest.mark.parametrize("words", [["4"], ["4,5"], ["4", "5"], ["(4,", "5)"], ["[4, 5]"]])
def test_a_flag_takes_its_type_from_the_setting(words, monkeypatch):
    monkeypatch.setitem(GAMES, "Wired-v0", GameSpec(Wired, "", {}))
    flags = parse_settings(["--env", "Wired-v0", "--sizes", *words, "--network", "[1,2]"])
    game = resolve(flags).game
    assert (game.sizes, game.network) == ((4,) if words == ["4"] else (4, 5), "[1,2]")


def test_a_stored_config_gets_defaults_and_not_presets():
    given = {"env": "RefGame-v0", "learner": "gumbel", "attributes": (9, 9)}
    assert resolve(given).learner.layer_norm
    assert resolve_stored(given).learner == GumbelSettings(
        select_on="all", max_memory_gb=0, garbled_gradient=True, encoder_projection=False
    )


@pytest.mark.parametrize(
    "given, learner",
    [
        ({}, "ratio-pg"),
        ({"attributes": (50, 50)}, "gumbel"),
        ({"attributes": (50, 50), "preset": "paper"}, "ratio-pg"),
        ({"attributes": (50, 50), "clip": 0.2}, "ratio-pg"),
        ({"attributes": (50, 50), "listener": "scripted"}, "ratio-pg"),
        ({"variable_length": True, "length_cost": 0.1}, "reinforce"),
    ],
)
def test_the_default_learner_suits_the_game_and_takes_the_given_settings(given, learner):
    assert resolve({"env": "RefGame-v0"} | given).run.learner == learner


def test_settings_are_listed_without_the_games_data(emcom):
    assert all(emcom("train", "--env", game_id, "--settings").code == 0 for game_id in GAMES)


def test_nothing_outside_envs_asks_for_a_games_class(root):
    def names(kind):
        return {kind.__name__}.union(*map(names, kind.__subclasses__()))

    classes, asking = names(Game) - {"Game"}, []
    for file in (file for part in ("agents", "lab") for file in (root / part).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            called = getattr(getattr(node, "func", None), "id", None)
            asks = called in ("isinstance", "issubclass") or isinstance(node, ast.Compare)
            if asks and classes & {getattr(part, "id", None) for part in ast.walk(node)}:
                asking.append(f"{file.name}:{node.lineno}")
    assert not asking


@pytest.mark.parametrize("learner", ["ratio-pg", "reinforce"])
@pytest.mark.parametrize("size, dealt", [(1, 4), (50, 52), (52, 52)])
def test_a_batch_is_rounded_up_to_whole_repeats(learner, size, dealt):
    given = {"env": "RefGame-v0", "attributes": [5, 5], "vocab_size": 6, "learner": learner}
    config = resolve(given | {"batch_size": size})
    objects = build_learner(config).deal_batch(0).concept.reshape(-1, 4)
    assert objects.size == dealt and (objects == objects[:, :1]).all()
    assert (config.learner.batch_size, bool(config.notes)) == (size, size != dealt)
