"""The training loop of the batched engine. Only the steps are shared: each seed is a usual run."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch

from emcom.agents.engines.batched.dealing import next_pause
from emcom.agents.engines.batched.learners import StackedLearners
from emcom.agents.society.steps import Society
from emcom.agents.tensors.generators import Stream, torch_threads
from emcom.envs import Game

from ..config.resolving import Config
from ..folder.run_folder import RunFolder
from .trainer import Trainer

SECONDS_BETWEEN_CHECKPOINTS = 60

Curves = dict[str, tuple[list[int], np.ndarray]]
"""For each figure, the steps that gave it, and its values."""

# A game loads its own data, of which a batch needs only one copy.
_GAMES: WeakValueDictionary[tuple[str, str], Game] = WeakValueDictionary()


class SeedTrainer(Trainer):
    engine = "batched"

    def __init__(self, config: Config, folder: RunFolder) -> None:
        game = _GAMES.setdefault((config.run.env, config.game.model_dump_json()), config.game)
        super().__init__(replace(config, game=game), folder)
        self.error: Exception | None = None
        """What ended this seed's training, and no other's."""

    def begin(self) -> None:
        """Right after the trainer is made, while the global generators are still this seed's."""
        sources = [each for each in (self.output, self.folder) if each.checkpoint_file.exists()]
        state = self._load(sources[0]) if sources else {}
        if self.has_work:
            self._prepare(state)
        self.stream = Stream(self.learner.device)

    def catch_up(self, step: int, curves: Curves, seconds: float) -> None:
        """Note the steps that were taken for this seed, which took that share of the time."""
        progress = self.progress
        progress.seconds += seconds
        faults = [
            (numbers[at], f"{name} is {values[at]}")
            for name, (numbers, values) in curves.items()
            for at in np.flatnonzero(~np.isfinite(values))[:1]
        ]
        if faults:
            progress.step, symptom = min(faults, key=lambda fault: fault[0])
            raise self._diverged(symptom)
        progress.step = step
        for name, (_, values) in curves.items():
            progress.unlogged.setdefault(name, []).extend(values.tolist())
        if self.validates_at(step):
            self._validate()

    def take_snapshot(self, step: int) -> None:
        self._snapshots.after_step(self.learner, step)

    def save(self) -> None:
        self._started = time.monotonic() - self.progress.seconds
        self._save()

    def end(self) -> None:
        if self.has_work:
            self.save()
            self._snapshots.after_step(self.learner, self.progress.step, is_last=True)
            self._finish()
        self.folder.settle()

    def attempt(self, work: Any, *arguments: Any) -> None:
        try:
            with self.stream.drawing():
                work(*arguments)
        except Exception as error:  # The other seeds go on.
            self.error = error


def train_together(
    trainers: list[SeedTrainer], deadline: float = math.inf
) -> Iterator[SeedTrainer]:
    """Yield each trainer as it ends or fails. Past the `deadline` the rest are saved, and left."""
    stack, saved_at = None, time.monotonic()
    with torch_threads(trainers[0].config.run.threads):
        trainers = yield from _let_go(trainers)
        while trainers:
            # A kill among the checkpoints leaves some seeds behind, and those go first.
            step = min(trainer.progress.step for trainer in trainers)
            group = [trainer for trainer in trainers if trainer.progress.step == step]
            learners: list[Any] = [trainer.learner for trainer in group]
            if stack is None or stack.learners != learners:
                stack = StackedLearners(learners, [trainer.stream for trainer in group])
                rosters = [trainer.roster for trainer in group if trainer.roster]
                take_step = (Society(stack, rosters) if rosters else stack).step
            due = min(saved_at + SECONDS_BETWEEN_CHECKPOINTS, deadline)
            _advance(group, stack, take_step, due)
            if (now := time.monotonic()) > due:
                for trainer in trainers:
                    if not (trainer.error or trainer.is_done):
                        trainer.attempt(trainer.save)
                saved_at = time.monotonic()
            trainers = yield from _let_go(trainers)
            if now > deadline:
                return


def _let_go(trainers: list[SeedTrainer]) -> Generator[SeedTrainer, None, list[SeedTrainer]]:
    """Yield those that have ended, and return the rest."""
    staying = []
    for trainer in trainers:
        if not trainer.error and (trainer.is_done or not trainer.has_work):
            trainer.attempt(trainer.end)
            yield trainer
        elif trainer.error:
            yield trainer
        else:
            staying.append(trainer)
    return staying


def _advance(
    group: list[SeedTrainer], stack: StackedLearners, take_step: Callable[[int], Any], due: float
) -> None:
    """Train up to the next validation or checkpoint. Only then is anything read from the device."""
    started, config, step = time.monotonic(), group[0].config, group[0].progress.step
    logged: dict[str, dict[int, torch.Tensor]] = defaultdict(dict)
    while True:
        for number in range(step, step := next_pause(stack.learners[0], step)):
            figures = take_step(number)
            for name, values in figures.items():
                logged[name][number] = values
            if config.run.snapshot_every:
                for trainer in group:
                    trainer.take_snapshot(number + 1)
        if group[0].validates_at(step) or time.monotonic() > due:
            break
    stack.hand_back()
    tables = {k: torch.stack([*by.values()], dim=1).cpu().numpy() for k, by in logged.items()}
    steps = {name: list(by_step) for name, by_step in logged.items()}
    seconds = (time.monotonic() - started) / len(group)
    for row, trainer in enumerate(group):
        curves = {name: (steps[name], table[row]) for name, table in tables.items()}
        trainer.attempt(trainer.catch_up, step, curves, seconds)
