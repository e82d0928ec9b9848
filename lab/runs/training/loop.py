"""The training loop. It trains one run, or many whose steps the batched engine takes together."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing
from typing import Any, ClassVar, Protocol

import torch

from emcom.agents.engines.batched.learners import StackedLearners
from emcom.agents.engines.batched.teams import StackedTeams
from emcom.agents.society.steps import Society
from emcom.agents.tensors.generators import torch_threads
from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import writing_to

from ..folder.run_folder import locked
from ..tasks.task import Progress
from .board import Board
from .trainer import Curves, Trainer

SECONDS_BETWEEN_CHECKPOINTS = 60
_TORCH_ON_DIVERGENCE = re.compile(r"(?s)without overflow|invalid values.*\bnan\b")

Watcher = Callable[[Progress], None]


class Stepper(Protocol):
    """Takes the steps of some runs that are all at the same step."""

    saves_at_validation: ClassVar[bool]

    def __init__(self, trainers: list[Trainer]) -> None: ...

    def advance(self, start: int, due: float) -> tuple[int, list[Curves]]:
        """Go at most to the next validation, or just past `due`. Returns the step and figures."""


def train_alone(trainer: Trainer, watch: Watcher = lambda progress: None) -> dict[str, Any]:
    """Train one run to its end, and return its summary."""
    folder = trainer.folder
    with locked(folder.path), torch_threads(trainer.config.run.threads), writing_to(folder.path):
        trainer.begin()
        trainer.board = Board(trainer.output.path, trainer.progress.step)
        with closing(trainer.board):
            list(train_all([trainer], OneByOne, watch))
        if trainer.error:
            raise trainer.error
        return folder.summary()


def train_all(
    trainers: list[Trainer],
    engine: type[Stepper],
    watch: Watcher = lambda progress: None,
    deadline: float = math.inf,
) -> Iterator[Trainer]:
    """Yield each trainer as it ends or fails. Past the `deadline` the rest are saved, and left."""
    group: list[Trainer] = []
    saved_at = time.monotonic()
    idle = [trainer for trainer in trainers if not trainer.has_work]
    trainers = yield from _let_go(trainers, idle)
    while trainers:
        # A kill among the checkpoints leaves some seeds behind, and those go first.
        step = min(trainer.progress.step for trainer in trainers)
        if (level := [each for each in trainers if each.progress.step == step]) != group:
            group, stepper = level, engine(level)
        due, started = min(saved_at + SECONDS_BETWEEN_CHECKPOINTS, deadline), time.monotonic()
        step, curves = stepper.advance(step, due)
        seconds = (time.monotonic() - started) / len(group)
        for trainer, own in zip(group, curves, strict=True):
            trainer.attempt(trainer.catch_up, step, own, seconds)

        now = time.monotonic()
        if now > due or (engine.saves_at_validation and group[0].validates_at(step)):
            for trainer in trainers:
                if not trainer.error:
                    trainer.attempt(trainer.save)
            saved_at = time.monotonic()
        watch(group[0].progress)
        trainers = yield from _let_go(trainers)
        if now > deadline:
            return


def _let_go(
    trainers: list[Trainer], idle: Collection[Trainer] = ()
) -> Generator[Trainer, None, list[Trainer]]:
    """Finish and yield those that have ended or are `idle`, and return the rest."""
    staying = []
    for trainer in trainers:
        if not (trainer.error or trainer.is_done or trainer in idle):
            staying.append(trainer)
            continue
        if not trainer.error:
            trainer.attempt(trainer.finish)
        yield trainer
    return staying


class OneByOne:
    """The single engine: any learner's own step, and one at a time, so that hooks see each."""

    saves_at_validation: ClassVar[bool] = True

    def __init__(self, trainers: list[Trainer]) -> None:
        (self._trainer,) = trainers
        roster = self._trainer.roster
        self._step = (Society(roster.learner, [roster]) if roster else self._trainer.learner).step

    def advance(self, start: int, due: float) -> tuple[int, list[Curves]]:
        try:
            figures = self._step(start) or {}
        except (ValueError, RuntimeError) as error:
            if isinstance(error, InputError) or not _TORCH_ON_DIVERGENCE.search(str(error)):
                raise
            raise self._trainer.diverged("the weights are out of range") from error
        return start + 1, [{name: ([start], [float(value)]) for name, value in figures.items()}]


class Together:
    """The batched engine. Nothing is read from the device until it stops."""

    # Saving a small pair takes as long as many of its steps.
    saves_at_validation: ClassVar[bool] = False

    def __init__(self, trainers: list[Trainer]) -> None:
        """Each trainer has its own `stream`."""
        learners: list[Any] = [trainer.learner for trainer in trainers]
        streams = [trainer.stream for trainer in trainers if trainer.stream]
        has_turns = trainers[0].config.has_turns
        stack: Any = StackedTeams(learners) if has_turns else StackedLearners(learners, streams)
        self._trainers, self._stack = trainers, stack
        rosters = [trainer.roster for trainer in trainers if trainer.roster]
        self._step = (Society(stack, rosters) if rosters else stack).step

    def advance(self, start: int, due: float) -> tuple[int, list[Curves]]:
        lead, step = self._trainers[0], start
        logged: dict[str, dict[int, torch.Tensor]] = defaultdict(dict)
        while step == start or not (lead.validates_at(step) or time.monotonic() > due):
            for number in range(step, step := self._stack.next_pause(step)):
                for name, values in self._step(number).items():
                    logged[name][number] = values
                for trainer in self._trainers if lead.config.run.snapshot_every else ():
                    trainer.snapshots.after_step(number + 1)
        self._stack.hand_back()
        tables = {name: torch.stack([*by.values()], dim=1).tolist() for name, by in logged.items()}
        steps = {name: list(by_step) for name, by_step in logged.items()}
        rows = range(len(self._trainers))
        return step, [{name: (steps[name], tables[name][row]) for name in tables} for row in rows]
