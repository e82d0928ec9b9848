"""Train many independent pairs on the reconstruction game."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from emcom.agents.settings.ratio_pg import RatioSettings
from emcom.agents.settings.sizes import check_batch
from emcom.envs import ReconstructionGame, Rounds, ScriptedPair
from emcom.envs.rounds import ROLES, Role
from emcom.metrics.errors import InputError

from . import loop
from .agents import AgentMaker
from .layout import AT_TARGET, BEST, WEIGHTS, Network
from .network import forget, look_up
from .stretches import Training
from .support import why_not_compiled
from .update import Method

_BASELINES = {"none": loop.NO_BASELINE, "running": loop.RUNNING, "repeats": loop.REPEATS}

Weights = dict[Role, dict[str, np.ndarray]]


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
    weights: Weights = field(default_factory=dict, repr=False)
    """For each agent that learned, the `state_dict` of its torch network."""
    last_weights: Weights = field(default_factory=dict, repr=False)
    """The same at the last step, if that was not the best."""
    streak: int = 0
    """Validations in a row at the target, at the end."""
    at_target: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    """The two tables at the first validation that met the target, where patience 1 would stop."""

    @property
    def diverged(self) -> bool:
        """Whether its numbers went out of range. Its tables are then NaN."""
        return not (np.isfinite(self.speaker).all() and np.isfinite(self.listener).all())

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
        check_batch(game, settings)
        if reason := why_not_compiled(game, settings):
            raise InputError(f"{reason}; use emcom.lab.train")
        self.game, self.settings = game, settings
        self.objects = game.rounds_about(np.arange(game.object_count))
        self.messages = np.array(list(np.ndindex(*[game.vocab_size] * game.message_length)))
        self.tables = self._tabulate(partners or {})
        meanings = self.objects.speaker["object"]
        self.makers = [AgentMaker(game, settings, role, meanings, self.messages) for role in ROLES]
        self.learning = [role for role in ROLES if role not in (partners or {})]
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
        with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
            return list(pool.map(self.train, seeds))

    def networks(self, rng: np.random.Generator) -> tuple[Network, Network]:
        """An untrained speaker and listener."""
        return self.makers[0].make(rng), self.makers[1].make(rng)

    def train(self, seed: int, file: Path | None = None) -> TrainedPair:
        """A long run saves itself to `file` twice a minute, and goes on from there after a kill."""
        rng = np.random.default_rng(seed)
        networks = self.networks(rng)
        training = Training(networks, self.tables, self.recipe, self.settings.rounds_a_batch, rng)
        training.run(
            file, f"{seed} {self.game.model_dump_json()} {self.settings.model_dump_json()}"
        )
        end, accuracies = training.progress, training.accuracies[: training.progress.checks]
        last = self._weights(networks) if end.best_step < end.steps else {}
        if np.isnan(accuracies[-1]):
            for net in networks:
                net.store[BEST] = np.nan
        met = (
            self._policies(networks, AT_TARGET) if end.best >= self.recipe.target_accuracy else None
        )
        says, guesses = self._policies(networks, BEST)
        result = (end.steps, end.best_step, accuracies, self.messages, says, guesses, rng)
        return TrainedPair(*result, self._weights(networks), last, end.streak, met)

    def _policies(
        self, networks: tuple[Network, Network], kept: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Put kept weights back, and tabulate both seats."""
        tables, length = self.tables, self.game.message_length
        for net in networks:
            net.store[WEIGHTS] = net.store[kept]
        heads = _policy(networks[0]).reshape(len(self.objects), length, -1)
        says = heads[:, np.arange(length), self.messages].prod(axis=2)
        guesses = _policy(networks[1])
        if len(tables.fixed_messages):
            says = (tables.fixed_messages.T[:, None] == self.messages).all(axis=2).astype(float)
        if len(tables.fixed_guesses):
            guesses = np.eye(len(self.objects))[tables.fixed_guesses[0]]
        return says, guesses

    def _weights(self, networks: tuple[Network, Network]) -> Weights:
        return {
            maker.role: {name: array.copy() for name, array in maker.state_dict(net).items()}
            for maker, net in zip(self.makers, networks, strict=True)
            if maker.role in self.learning
        }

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


def _policy(net: Network) -> np.ndarray:
    """Each input's probabilities."""
    forget(net)
    inputs = np.arange(len(net.inputs))
    rows = np.empty_like(inputs)
    look_up(net, inputs, rows)
    return np.exp(net.log_probs[rows].astype(float))
