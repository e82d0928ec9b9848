"""Scores that take the agents themselves: teach a new listener, or force messages on one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emcom import metrics
from emcom.agents import learner_class
from emcom.agents.plugins.registry import learner_settings, preset_of
from emcom.agents.tensors.generators import own_generators, torch_threads
from emcom.envs import Game, Pair, Rounds
from emcom.envs.log import Played
from emcom.metrics.errors import InputError

from ..config import Config
from ..folder.run_folder import RunFolder
from ..tasks import playing
from ..training.players import load_pair

TEACHING_STEPS = 300
_LISTENERS, _CHECKS, _CHECK_ROUNDS = 3, 20, 1_000
# Every run's language is taught in one way, so that the figures can be compared.
_TEACHER = "reinforce"
_KEPT_SETTINGS = ("encoder", "encoder_projection", "resnet_weights")
_MOST_WORDS = 100_000
_FORCED_MESSAGES, _CONTEXTS = 64, 100


class Probe(NamedTuple):
    key: str
    value: float
    chance: float
    note: str


def add_to(result: dict[str, Any], probe: Probe) -> None:
    scores = result.setdefault("metrics", {})
    scores |= {probe.key: probe.value, f"{probe.key}_chance": probe.chance}
    scores.setdefault("notes", {})[probe.key] = probe.note


def ease_of_teaching(
    config: Config, game: Game, speaker: Pair, device: str, steps: int = TEACHING_STEPS
) -> Probe:
    """New listeners' mean accuracy as they learn from `speaker`, and from its messages redealt."""
    curve = _teaching(config, game, device, steps)
    seeds, corpus = range(_LISTENERS), _corpus(game, speaker)
    redealt = [curve(_Redealt(game, *corpus, seed), seed) for seed in seeds]
    taught = [curve(speaker, seed) for seed in seeds]
    note = f"the mean accuracy of {_LISTENERS} new listeners over their first {steps:,} steps"
    return Probe(
        "ease_of_teaching",
        metrics.ease_of_teaching(taught),
        metrics.ease_of_teaching(redealt),
        note,
    )


def speed_of_teaching(run: Path, steps: int) -> float:
    """`ease_of_teaching` from one new listener and with no chance level, for many runs."""
    config = RunFolder(run).config()
    with own_generators(), torch_threads(config.run.threads):
        curve = _teaching(config, config.game, "cpu", steps)(load_pair(run), 0)
    return metrics.ease_of_teaching([curve])


def positive_listening(game: Game, listener: Pair, played: list[Played]) -> Probe:
    """Force each of some messages that were said on each of some rounds, and compare guesses."""
    if game.declare().answer.kind == "values":
        raise InputError("positive_listening counts different guesses, and real values all differ")
    rng = np.random.default_rng(0)
    said = np.unique(game.channel.trim(np.concatenate([b.messages for b in played])), axis=0)
    forced = rng.permutation(said)[:_FORCED_MESSAGES]
    rounds = played[0].rounds[: _CONTEXTS if played[0].rounds.listener else 1]
    guesses = np.concatenate(
        [listener.guess(rounds, np.tile(message, (len(rounds), 1))) for message in forced]
    )
    _, kinds = np.unique(guesses.reshape(len(guesses), -1), axis=0, return_inverse=True)
    messages, contexts = np.divmod(np.arange(len(guesses)), len(rounds))
    value = metrics.positive_listening(messages[:, None], kinds, contexts)
    note = f"in nats, over {len(forced)} forced messages, so at most {np.log(len(forced)):.3f}"
    return Probe("positive_listening", value, 0.0, note)


def _teaching(
    config: Config, game: Game, device: str, steps: int
) -> Callable[[Pair, int], list[float]]:
    """A function from a speaker and a seed to the learning curve of a new listener."""
    if steps < 1:
        raise InputError(f"teaching_steps cannot be {steps}; give 1 or more")
    if game.declare().answer.kind == "values":
        raise InputError("ease_of_teaching counts right guesses, and this listener gives values")
    kind, own = learner_settings(_TEACHER), config.learner.model_dump()
    given = {name: own[name] for name in _KEPT_SETTINGS if name in own and game.declare().world}
    given |= {"steps": steps, "decay_share": 0.0}
    # A listener that knows objects only by number learns any one-to-one language about as fast.
    given["factored_guess"] = by_attribute = game.declare().answer.kind == "attributes"
    settings = kind(**preset_of(kind, "fast", [game], given) | given)
    exam = playing.deal_exam(game, "val", _CHECK_ROUNDS, by_attribute)
    exam = playing.only_groups(exam, {"seen"})
    checks = set(np.linspace(0, steps, _CHECKS + 1)[1:].round().clip(1).astype(int).tolist())

    def curve(teacher: Pair, seed: int) -> list[float]:
        pupil = learner_class(_TEACHER)(game, settings, seed, device, {"speaker": teacher})
        said, accuracies = [teacher.speak(rounds) for rounds in exam], []
        for step in range(steps):
            pupil.step(step)
            if step + 1 in checks:
                played = playing.listen(game, pupil, exam, said)
                accuracies.append(float(playing.round_accuracies(game, played).mean()))
        return accuracies

    return curve


def _corpus(game: Game, speaker: Pair) -> tuple[np.ndarray, np.ndarray]:
    """The concepts and the messages of training rounds, in the order of the concepts."""
    count = int(np.clip(len(game.concept_names), 2 * _CHECK_ROUNDS, _MOST_WORDS))
    exam = playing.deal_exam(game, "train", count, by_attribute=True)
    concepts = np.concatenate([rounds.concept for rounds in exam])
    order = np.argsort(concepts, kind="stable")
    return concepts[order], np.concatenate([speaker.speak(rounds) for rounds in exam])[order]


class _Redealt:
    """Says for each concept what a speaker said for another."""

    def __init__(self, game: Game, concepts: np.ndarray, messages: np.ndarray, seed: int) -> None:
        self.rng, self.messages = np.random.default_rng(seed), messages
        known, self.starts, self.counts = np.unique(concepts, return_index=True, return_counts=True)
        self.stand_in = self.rng.integers(len(known), size=len(game.concept_names))
        self.stand_in[known] = self.rng.permutation(len(known))

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        other = self.stand_in[rounds.concept]
        return self.messages[self.starts[other] + self.rng.integers(self.counts[other])]

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        raise InputError("redealt messages can only fill the speaker's seat")
