"""One run's life: its progress, its checkpoints, its hooks, when it stops, and its summary.

The steps are taken by the loop, and all that is played between them by the run's `Task`.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from emcom.agents.plugins.hooks import Hooks
from emcom.agents.plugins.learner import LearnerBase
from emcom.agents.society.roster import Roster
from emcom.agents.tensors.generators import Stream, global_generators, set_global_generators
from emcom.metrics.errors import InputError

from ...storage.checkpoints import copy_of, load_checkpoint, save_checkpoint
from ...storage.spreadsheets import write_csv
from ..config import Config
from ..folder.run_folder import RunFolder
from ..tasks.advice import against_divergence
from ..tasks.one_message import OneMessageTask
from ..tasks.several_turns import SeveralTurnsTask
from ..tasks.task import Progress, Task
from .board import Board
from .snapshots import Snapshots
from .society import build_roster, timeline

_HOOK = "hook/"
_LIBRARIES = ["emcom", "torch", "numpy", "gymnasium", "pettingzoo", "stable-baselines3"]

Curves = Mapping[str, tuple[Sequence[int], Sequence[float]]]
"""For each figure, the steps that gave it, and its values."""


class Trainer:
    def __init__(
        self, config: Config, folder: RunFolder, learner: LearnerBase, engine: str = "single"
    ) -> None:
        self.config, self.folder, self.learner, self.engine = config, folder, learner, engine
        self.output = folder
        """Where training writes: the run's folder, or its `further`."""
        self.roster = build_roster(config, learner)
        """All the run's agents, unless there is only ever one pair."""
        self.progress = Progress()
        self.best: dict[str, Any] = {}
        """The learner's state at `progress.best_step`."""
        self.error: Exception | None = None
        """What ended this run's training."""
        self.stream: Stream | None = None
        """Its share of the global generators, where other runs train in the same process."""
        self.board: Board | None = None
        self._saved_step: int | None = None
        self._clock = time.monotonic()

    @cached_property
    def task(self) -> Task:
        return (SeveralTurnsTask if self.config.has_turns else OneMessageTask)(self.config)

    @cached_property
    def hooks(self) -> Hooks:
        return Hooks(self.config.run.hooks, self.learner, self.folder.path)

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.folder, self.config.run.snapshot_every, self.task, self.learner)

    @property
    def has_work(self) -> bool:
        # Another process may have finished `further` and moved it into place.
        is_settled = self.output != self.folder and not self.output.config_file.exists()
        return not (self.output.finished or is_settled)

    @property
    def is_done(self) -> bool:
        settings, progress = self.config.learner, self.progress
        return progress.step >= settings.steps or 0 < settings.patience <= progress.streak

    def validates_at(self, step: int) -> bool:
        """Each generation ends on a validation, and so does the run."""
        settings = self.config.learner
        done, total = settings.place(step - 1)
        return step % settings.eval_every == 0 or done + 1 == total

    def begin(self) -> None:
        """Take up the last checkpoint, if there is one, and get ready for the next step."""
        sources = [each for each in (self.output, self.folder) if each.checkpoint_file.exists()]
        state = load_checkpoint(sources[0].checkpoint_file) if sources else {}
        if state:
            self.progress, self.best = Progress(**state["progress"]), state["best"]
            restore(self.learner, state["learner"], self.folder)
            if self.roster:
                restore(self.roster, state.get("roster", {}), self.folder)
        if not self.has_work:
            return
        self.snapshots.start(self.progress.step)
        self.hooks.start(self.progress.step, state.get("hooks", ()))
        if state:  # Last, since a hook may draw random numbers as it starts.
            set_global_generators(state["generators"], self.learner.device)

    def attempt(self, work: Callable[..., object], *arguments: Any) -> None:
        """Do some of this run's work. Its time counts, and a failure ends this run and no other."""
        self._clock = time.monotonic()
        try:
            with self.stream.drawing() if self.stream else nullcontext():
                work(*arguments)
        except Exception as error:
            self.error = error
        self._count_time()

    def catch_up(self, step: int, curves: Curves, seconds: float) -> None:
        """Note the steps that were taken up to `step`, and do what is due there."""
        progress = self.progress
        progress.seconds += seconds
        faults = [
            next((n, f"{name} is {v}") for n, v in zip(*curve, strict=True) if not math.isfinite(v))
            for name, curve in curves.items()
            if not all(map(math.isfinite, curve[1]))
        ]
        if faults:
            progress.step, symptom = min(faults, key=lambda fault: fault[0])
            raise self.diverged(symptom)
        progress.step = step
        for name, (_, values) in curves.items():
            progress.unlogged.setdefault(name, []).extend(values)
        latest = {name: values[-1] for name, (_, values) in curves.items()}
        for name, value in self.hooks.after_step(step, latest).items():
            progress.unlogged.setdefault(_HOOK + name, []).append(value)
        if self.validates_at(step):
            self._validate()
        self.snapshots.after_step(step)

    def diverged(self, symptom: str) -> InputError:
        remedy = against_divergence(self.config)
        return InputError(f"training diverged: {symptom} at step {self.progress.step}; {remedy}")

    def save(self) -> None:
        if self._saved_step == self.progress.step:
            return
        self._count_time()
        state = {
            "progress": asdict(self.progress),
            "learner": self.learner.state_dict(),
            "best": self.best,
            "hooks": self.hooks.state(),
            "generators": global_generators(self.learner.device),
        }
        if self.roster:
            state["roster"] = self.roster.state_dict()
        save_checkpoint(self.output.checkpoint_file, state)
        self._saved_step = self.progress.step

    def finish(self) -> None:
        """Go back to the checkpoint that is to be tested, test it, and write the result."""
        if self.has_work:
            self.save()
            if self.board:
                self.board.close()
            self.snapshots.after_step(self.progress.step, is_last=True)
            self.hooks.end(self.progress.step)
            self.learner.load_state_dict(self.best)
            result = self.task.test(
                self.learner, self.roster, self.progress, self.output.episodes_file
            )
            write_csv(self.output.history_file, pd.DataFrame(self.progress.history))
            self.output.write_summary(self._summary(result))
        self.folder.settle()

    def _validate(self) -> None:
        progress, task = self.progress, self.task
        standing, figures = task.validate(self.learner, self.roster)
        merit, record = task.merit(standing), task.merit(progress.best)
        # Accuracy can be perfect long before the messages have stopped getting shorter.
        is_settled = task.is_converged(standing) and not (standing.payoff and merit > record)
        progress.streak = progress.streak + 1 if is_settled else 0
        if merit >= record or self.config.learner.select_on == "last":
            progress.best_step = progress.step
            progress.best_accuracy, progress.best_payoff = standing
            self.best = copy_of(self.learner.state_dict())

        row = {
            name if name.startswith(_HOOK) else f"train/{name}": float(np.mean(values))
            for name, values in progress.unlogged.items()
        }
        row |= figures
        row |= {_HOOK + k: v for k, v in self.hooks.after_validation(progress.step, row).items()}
        if self.board:
            self.board.add(row, progress.step)
        progress.history.append({"step": progress.step} | row)
        progress.unlogged = {}

    def _summary(self, result: dict[str, Any]) -> dict[str, Any]:
        progress = self.progress
        self._count_time()
        summary = {
            **self.config.run.model_dump(include={"env", "learner", "preset", "seed"}),
            "steps": progress.step,
            "best_step": progress.best_step,
            **result,
            **timeline(self.config, progress.history),
            "engine": self.engine,
            "unused": self.folder.record().get("unused", {}),
            "device": self.learner.device.type,
            "versions": dict(_versions()),
            "wall_time": round(progress.seconds, 2),
        }
        if self.output != self.folder:
            earlier = self.folder.summary()
            ends = [*earlier.get("extended_from", []), earlier["steps"]]
            summary["extended_from"] = [end for end in ends if end < progress.step]
        return summary

    def _count_time(self) -> None:
        then, self._clock = self._clock, time.monotonic()
        self.progress.seconds += self._clock - then


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def restore(learner: LearnerBase | Roster, state: dict[str, Any], folder: RunFolder) -> None:
    try:
        learner.load_state_dict(state)
    except (RuntimeError, ValueError, KeyError, AttributeError):
        raise InputError(
            f"the checkpoint in {folder.path} does not fit the networks that its config.toml and "
            "this game call for; undo any edit to that file, or use the run's own game"
        ) from None
