"""Check that a learner keeps the contract of `Learner`, and say what to mend where it does not."""

import copy
import math
import random
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import torch

from emcom.envs import Game, Rounds, make_game
from emcom.envs.actions import checked_actions
from emcom.envs.teams.rollout import rollout
from emcom.metrics.errors import require

from .learner import Learner, LearnerBase, TeamLearner
from .registry import learner_class, preset_of

_STEPS = 4
_ROUNDS, _EPISODES = 37, 7


def check_learner(learner: Any, game: Game | str = "RefGame-v0", **settings: Any) -> None:
    """Raise an `InputError` that names the first fault of a learner: a class, or its name."""
    kind, rules = learner_class(learner), make_game(game) if isinstance(game, str) else game
    chosen = kind.Settings(**preset_of(kind.Settings, "fast", [rules], settings) | settings)
    check_built(lambda: kind(rules, chosen))


def check_built(build: Callable[[], LearnerBase]) -> None:
    """The same, for a function that builds the learner anew, from one seed, at each call."""
    learner = build()
    figures = _train(learner, 0)
    saved = copy.deepcopy(learner.state_dict())
    generators = torch.get_rng_state(), np.random.get_state(), random.getstate()
    later = _train(learner, _STEPS)
    moves = _moves(learner)

    require(
        _train(build(), 0) == figures,
        "two runs from one seed differ; draw all chance from self.rng or from the global "
        "generators, and keep no state outside the learner",
    )
    resumed = build()
    resumed.load_state_dict(saved)
    torch.set_rng_state(generators[0])
    np.random.set_state(generators[1])
    random.setstate(generators[2])
    require(
        _train(resumed, _STEPS) == later and _same(_moves(resumed), moves),
        "a run that is resumed from state_dict goes on differently, so some state is not saved: "
        "keep it in arrays, tensors or modules, or override state_dict and load_state_dict",
    )


def _train(learner: LearnerBase, start: int) -> list[dict[str, float]]:
    steps = [learner.step(number) or {} for number in range(start, start + _STEPS)]
    for figures in steps:
        require(isinstance(figures, dict), f"step returned {figures!r}; return a dict of numbers")
        for name, value in figures.items():
            require(
                isinstance(value, Real) and math.isfinite(value),
                f"step returned {value!r} for {name}; return a finite number, as float() gives",
            )
    return steps


def _moves(learner: Any) -> list[np.ndarray]:
    if not isinstance(learner, TeamLearner):
        return _check_moves(learner, learner.game.deal(np.random.default_rng(0), _ROUNDS))
    rollout(learner.game, learner.players(np.random.default_rng(0)), _EPISODES)
    first, second = (rollout(learner.game, learner.players(), _EPISODES).returns for _ in range(2))
    require(
        _same([*first.values()], [*second.values()]),
        "the players played the same episodes in two ways; without `rng`, take the likeliest moves",
    )
    return list(first.values())


def _check_moves(learner: Learner, rounds: Rounds) -> list[np.ndarray]:
    game, pair = learner.game, learner.pair

    def speak(dealt: Rounds, sample: bool = False) -> np.ndarray:
        said = pair.speak(dealt, sample)
        return checked_actions(said, game.action_space("speaker"), "speaker", _ROUNDS)

    def guess(dealt: Rounds) -> np.ndarray:
        return checked_actions(pair.guess(dealt, messages), game.guess_space(), "listener", _ROUNDS)

    messages = speak(rounds)
    guesses, other = guess(rounds), rounds[np.roll(np.arange(_ROUNDS), 1)]
    require(
        _same([speak(rounds), guess(rounds)], [messages, guesses]),
        "speak or guess gave two results for the same rounds; without `sample`, take the likeliest",
    )
    speak(rounds, sample=True)
    # A scripted partner rightly reads the concept.
    if "speaker" in learner.learning_roles:
        require(
            np.array_equal(speak(replace(other, speaker=rounds.speaker)), messages),
            "speak depends on more than the speaker's view; read only rounds.speaker",
        )
    if "listener" in learner.learning_roles:
        require(
            np.array_equal(guess(replace(other, listener=rounds.listener)), guesses),
            "guess depends on more than the listener may see; read only rounds.listener and the "
            "messages",
        )
    return [messages, guesses]


def _same(one: list[np.ndarray], other: list[np.ndarray]) -> bool:
    return all(map(np.array_equal, one, other))
