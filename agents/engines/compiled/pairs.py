"""Train many independent pairs on the reconstruction game."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import blas  # noqa: F401  Numba calls this BLAS; load it so it can be limited.
from threadpoolctl import threadpool_limits

from emcom.agents.learners.ratio_settings import RatioSettings
from emcom.agents.memory import check_size
from emcom.envs import ReconstructionGame, Rounds, ScriptedPair
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError

from . import arithmetic, loop
from .network import BEST, WEIGHTS, Network, forget, look_up, make_network
from .support import why_not_compiled
from .update import Method

_ACTIVATIONS = {"tanh": arithmetic.TANH, "relu": arithmetic.RELU, "sigmoid": arithmetic.SIGMOID}
_BASELINES = {"none": loop.NO_BASELINE, "running": loop.RUNNING, "repeats": loop.REPEATS}


@dataclass(frozen=True)
class TrainedPair:
    """A pair at its best validation, as tables. It plays like any other `Pair`."""

    steps: int
    best_step: int
    accuracies: np.ndarray
    """Greedy accuracy on the seen objects at each validation."""
    messages: np.ndarray
    """Every message, in the order of the two tables."""
    speaker: np.ndarray
    """P(message | object)"""
    listener: np.ndarray
    """P(guess | message)"""
    rng: np.random.Generator = field(default_factory=np.random.default_rng, repr=False)
    """For sampled messages."""

    def speak(self, rounds: Rounds, sample: bool = False) -> np.ndarray:
        if not sample:
            return self.messages[self.speaker.argmax(axis=1)[rounds.concept]]
        ends = self.speaker.cumsum(axis=1)[rounds.concept]
        draws = self.rng.random((len(rounds), 1)) * ends[:, -1:]
        return self.messages[(ends <= draws).sum(axis=1)]

    def guess(self, rounds: Rounds, messages: np.ndarray) -> np.ndarray:
        numbers = np.ravel_multi_index(tuple(messages.T), self.messages[-1] + 1)
        return self.listener.argmax(axis=1)[numbers]


class PairTrainer:
    """Tabulates one game and one recipe, and then trains a pair for any seed."""

    def __init__(
        self,
        game: ReconstructionGame,
        settings: RatioSettings,
        partners: dict[Role, ScriptedPair] | None = None,
    ) -> None:
        check_size(game, settings)
        if reason := why_not_compiled(game, settings):
            raise InputError(f"{reason}; use emcom.lab.train")
        self.game, self.settings = game, settings
        self.objects = game.rounds_about(np.arange(game.object_count))
        self.messages = np.array(list(np.ndindex(*[game.vocab_size] * game.message_length)))
        self.tables = self._tabulate(partners or {})
        self.recipe = loop.Recipe(
            settings.learning_rates(np.arange(settings.steps)),
            settings.eval_every,
            float(settings.target_accuracy),
            settings.patience,
            settings.turn_length,
            _BASELINES[settings.baseline],
            settings.repeats,
            float(settings.speaker_entropy),
            float(settings.listener_entropy),
            Method(
                settings.updates_per_batch,
                float(settings.clip),
                settings.optimizer == "adam",
                float(settings.weight_decay),
                float(settings.max_grad_norm),
            ),
        )

    def train_many(self, seeds: Iterable[int], threads: int | None = None) -> list[TrainedPair]:
        """A pair shares nothing with the others, so its result depends on its seed alone."""
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads or os.cpu_count()) as pool:
            return list(pool.map(self._train, seeds))

    def networks(self, rng: np.random.Generator) -> tuple[Network, Network]:
        game, hidden = self.game, self.settings.hidden
        activation = _ACTIVATIONS[self.settings.activation]
        seen = _one_hots(self.objects.speaker["object"], game.attributes)
        heard = _one_hots(self.messages, [game.vocab_size] * game.message_length)
        readout = seen.T if self.settings.factored_guess else None
        return (
            make_network(seen, hidden, game.message_length, game.vocab_size, activation, None, rng),
            make_network(heard, hidden, 1, game.object_count, activation, readout, rng),
        )

    def _train(self, seed: int) -> TrainedPair:
        settings, tables, length = self.settings, self.tables, self.game.message_length
        rng = np.random.default_rng(seed)
        speaker, listener = self.networks(rng)
        batch = loop.make_batch(settings.batch_size, length)
        exam = loop.make_batch(len(tables.objects), length)
        exam.objects[:] = tables.objects
        counter = rng.integers(2**64, size=1, dtype=np.uint64)
        accuracies = np.zeros(-(-settings.steps // settings.eval_every))
        steps, best_step, checks = loop.train(
            speaker, listener, tables, self.recipe, batch, exam, counter, accuracies
        )
        heads = _policy(speaker).reshape(len(self.objects), length, -1)
        says = heads[:, np.arange(length), self.messages].prod(axis=2)
        guesses = _policy(listener)
        if len(tables.fixed_messages):
            says = (tables.fixed_messages.T[:, None] == self.messages).all(axis=2).astype(float)
        if len(tables.fixed_guesses):
            guesses = np.eye(len(self.objects))[tables.fixed_guesses[0]]
        return TrainedPair(steps, best_step, accuracies[:checks], self.messages, says, guesses, rng)

    def _tabulate(self, partners: dict[Role, ScriptedPair]) -> loop.Tables:
        game, count = self.game, len(self.objects)
        objects, guesses = np.divmod(np.arange(count * count), count)
        rewards = game.reward(game.rounds_about(objects), guesses).reshape(count, count)
        said = guessed = np.empty((0, 0), dtype=np.int64)
        if "speaker" in partners:
            said = np.ascontiguousarray(partners["speaker"].speak(self.objects).T)
        if "listener" in partners:
            # A listener of this game sees nothing but the message, so any rounds will do.
            anything = self.objects[np.zeros(len(self.messages), dtype=np.int64)]
            guessed = partners["listener"].guess(anything, self.messages)[None]
        noise = float(game.noise)
        return loop.Tables(game.seen_objects, rewards.astype(np.float32), noise, said, guessed)


def _one_hots(values: np.ndarray, sizes: Iterable[int]) -> np.ndarray:
    return np.hstack([np.eye(size)[column] for column, size in zip(values.T, sizes, strict=True)])


def _policy(net: Network) -> np.ndarray:
    """Each input's probabilities under the best weights."""
    net.store[WEIGHTS] = net.store[BEST]
    forget(net)
    inputs = np.arange(len(net.inputs))
    rows = np.empty_like(inputs)
    look_up(net, inputs, rows)
    return np.exp(net.log_probs[rows].astype(float))
