"""The training loop: step, validate, checkpoint, and at the end test the best checkpoint."""

import copy
import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from torch.utils.tensorboard import SummaryWriter

from emcom.agents import Learner
from emcom.agents.engines.single import OneLearner
from emcom.agents.plugins.hooks import Hooks
from emcom.agents.society.steps import Society
from emcom.agents.tensors.generators import global_generators, set_global_generators, torch_threads
from emcom.envs.log import episode_log
from emcom.metrics import write_episodes
from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import writing_to

from ...storage.checkpoints import load_checkpoint, save_checkpoint
from ...storage.spreadsheets import write_csv
from ..config.resolving import Config, resolve
from ..folder import inputs
from ..folder.keeping import create_run
from ..folder.novelty import warn_if_partner_knows_more
from ..folder.resuming import plan_resumption
from ..folder.run_folder import RunFolder, locked
from ..tasks import playing
from ..tasks.advice import advise, against_divergence
from ..tasks.population import Population, build_roster, timeline
from ..tasks.summary import accuracies, language_scores, sampled_accuracy, score_functions, versions
from ..tasks.validation import Validation
from .board import open_board
from .players import build_learner, restore
from .snapshots import Snapshots
from .warm_start import start_from_init, warn_of_seats_without_weights

_SECONDS_BETWEEN_CHECKPOINTS = 120
_TORCH_ON_DIVERGENCE = re.compile(r"(?s)without overflow|invalid values.*\bnan\b")
_HOOK = "hook/"


@dataclass
class Progress:
    """All that the loop itself remembers; a checkpoint holds it."""

    step: int = 0
    seconds: float = 0.0
    streak: int = 0
    best_step: int = 0
    best_accuracy: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    unlogged: dict[str, list[float]] = field(default_factory=dict)
    best_payoff: dict[str, float] | None = None


Watcher = Callable[[Progress], None]


def train(out: str | PathLike[str] | None = None, **settings: Any) -> dict[str, Any]:
    """Train a new run, and return its summary. The settings are those of `emcom train`."""
    config = resolve(settings)
    return Trainer.start(config, RunFolder.for_new_run(Path(out) if out else None, config)).run()


def resume(
    run: str | PathLike[str], steps: int | None = None, patience: int | None = None, **moved: Any
) -> dict[str, Any]:
    """Finish a run from its last checkpoint, and return its summary.

    Args:
        steps: train until this many steps in all, even if the run has finished. Its result is
            replaced only once the new one is complete.
        patience: by default the run's own, or 0 for a run that has already stopped early.
        moved: `device`, where files of the run now lie, such as `data_dir`, or parts that its
            config cannot find by name, such as a notebook's `network`.
    """
    return Trainer.reopen(RunFolder(Path(run)), steps, patience, **moved).run()


class Trainer:
    engine = "single"

    def __init__(self, config: Config, folder: RunFolder) -> None:
        if folder.config_file.exists():
            config = inputs.checked(folder, config)
            inputs.check_weights(folder, config)
            inputs.warn_of_unchecked(folder, config)
        self.config = config
        self.folder = folder
        self.output = folder
        """Where training writes: the run's folder, or its `further`."""
        self.learner: Learner = build_learner(config)
        self.roster = build_roster(config, self.learner)
        """The agents who take turns in the learner's seats, unless there is only ever one pair."""
        self.progress = Progress()
        self.best: dict[str, Any] = {}
        self._hooks: Hooks | None = None
        config.game.warn_if_channel_is_narrow()

    @classmethod
    def start(cls, config: Config, folder: RunFolder) -> Self:
        """The folder is made only once the learner has accepted the settings."""
        folder.check_free()
        if config.run.engine not in ("auto", cls.engine):
            raise InputError(
                f"the {config.run.engine} engine trains many seeds at once; it is for sweeps, so "
                "give engine single here"
            )
        trainer = cls(config, folder)
        start_from_init(config, trainer.learner)  # To refuse a misfit before anything is written.
        warn_of_seats_without_weights(config)
        trainer._hooks = Hooks(config.run.hooks, trainer.learner, folder.path)
        score_functions(config)
        config.warn_of_unused()
        run = config.run.model_copy(update={"device": trainer.learner.device.type})
        warn_if_partner_knows_more(config)
        trainer.config = create_run(folder, replace(config, run=run))
        if trainer.config.run != run:  # Train with the very partners that the run keeps.
            trainer.learner, trainer._hooks = build_learner(trainer.config), None
            trainer.roster = build_roster(trainer.config, trainer.learner)
        return trainer

    @classmethod
    def reopen(
        cls, folder: RunFolder, steps: int | None = None, patience: int | None = None, **moved: Any
    ) -> Self:
        """A trainer that goes on with a run. The arguments are those of `resume`."""
        plan = plan_resumption(folder, steps, patience, moved)
        trainer = cls(plan.config, folder)
        if not plan.output.finished:
            trainer._hooks = Hooks(plan.config.run.hooks, trainer.learner, folder.path)
        plan.write()
        trainer.output = plan.output
        return trainer

    @property
    def hooks(self) -> Hooks:
        self._hooks = self._hooks or Hooks(self.config.run.hooks, self.learner, self.folder.path)
        return self._hooks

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

    def run(self, watch: Watcher = lambda progress: None) -> dict[str, Any]:
        folder = self.folder
        with locked(folder.path), torch_threads(self.config.run.threads):
            sources = [each for each in (self.output, folder) if each.checkpoint_file.exists()]
            state = self._load(sources[0]) if sources else {}
            if self.has_work:
                self._started = time.monotonic() - self.progress.seconds
                with writing_to(folder.path):
                    self._prepare(state)
                    del state  # It holds a copy of the weights and of the optimisers.
                    self._train(watch)
                    self._snapshots.after_step(self.learner, self.progress.step, is_last=True)
                    self.hooks.end(self.progress.step)
                    self._finish()
            folder.settle()
            return folder.summary()

    def _prepare(self, state: dict[str, Any]) -> None:
        self._scores = score_functions(self.config)
        self._validation = Validation(self.config, self._scores)
        if not state:
            start_from_init(self.config, self.learner)
        exam = self._validation.exam + self._validation.held_out
        self._snapshots = Snapshots(self.config, self.folder, exam)
        self._snapshots.start(self.learner, self.progress.step)
        self.hooks.start(self.progress.step, state.get("hooks", ()))
        if state:  # Last, since a hook may draw random numbers as it starts.
            set_global_generators(state["generators"], self.learner.device)

    def _train(self, watch: Watcher) -> None:
        progress, saved_at = self.progress, time.monotonic()
        roster, take_step = self.roster, self.learner.step
        if roster:
            take_step = Society(OneLearner(roster.learner), [roster]).step
        # `purge_step` hides what a killed run logged after its last checkpoint.
        with open_board(self.output.path, purge_step=progress.step + 1) as board:
            while not self.is_done:
                self._step(take_step)
                if validates := self.validates_at(progress.step):
                    self._validate(board)
                self._snapshots.after_step(self.learner, progress.step)
                if validates or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
                    saved_at = time.monotonic()
                watch(progress)

    def _step(self, take_step: Callable[[int], dict[str, float]]) -> None:
        progress = self.progress
        try:
            figures = take_step(progress.step) or {}
        except (ValueError, RuntimeError) as error:
            if isinstance(error, InputError) or not _TORCH_ON_DIVERGENCE.search(str(error)):
                raise
            raise self._diverged("the weights are out of range") from error
        figures = {name: float(value) for name, value in figures.items()}
        for name, value in figures.items():
            if not np.isfinite(value):
                raise self._diverged(f"{name} is {value}")
            progress.unlogged.setdefault(name, []).append(value)
        progress.step += 1
        for name, value in self.hooks.after_step(progress.step, figures).items():
            progress.unlogged.setdefault(_HOOK + name, []).append(value)

    def _diverged(self, symptom: str) -> InputError:
        remedy = against_divergence(self.config)
        return InputError(f"training diverged: {symptom} at step {self.progress.step}; {remedy}")

    def _validate(self, board: SummaryWriter | None = None) -> None:
        progress, validation = self.progress, self._validation
        accuracy, payoff, scores = validation.play(self.learner.pair, progress.step)
        merit = validation.merit(accuracy, payoff)
        record = validation.merit(progress.best_accuracy, progress.best_payoff)
        # Accuracy can be perfect long before the messages have stopped getting shorter.
        is_settled = validation.is_converged(accuracy) and not (payoff and merit > record)
        progress.streak = progress.streak + 1 if is_settled else 0
        if merit >= record or self.roster:  # An earlier checkpoint would undo what came after it.
            progress.best_step, progress.best_accuracy = progress.step, accuracy
            progress.best_payoff = payoff
            self.best = copy.deepcopy(self.learner.state_dict())

        row = {
            name if name.startswith(_HOOK) else f"train/{name}": float(np.mean(values))
            for name, values in progress.unlogged.items()
        }
        row |= {f"accuracy/{group}": share for group, share in accuracy.items()}
        row |= {f"language/{name}": score for name, score in scores.items()}
        row |= self._population().curve_row(validation.exam)
        row |= {_HOOK + k: v for k, v in self.hooks.after_validation(progress.step, row).items()}
        if board:
            for name, value in row.items():
                board.add_scalar(name, value, progress.step)
            board.flush()
        progress.history.append({"step": progress.step} | row)
        progress.unlogged = {}

    def _finish(self) -> None:
        config, game, progress = self.config, self.config.game, self.progress
        self.learner.load_state_dict(self.best)
        exam = playing.deal_test(game, config.learner.test_rounds, playing.by_attribute(config))
        played = playing.play(game, self.learner.pair, exam)
        log = episode_log(game, config.run.env, played, progress.best_step)
        write_episodes(self.output.episodes_file, log)
        write_csv(self.output.history_file, pd.DataFrame(progress.history))
        summary = {
            **config.run.model_dump(include={"env", "learner", "preset", "seed"}),
            "converged": self._validation.is_converged(progress.best_accuracy),
            "steps": progress.step,
            "best_step": progress.best_step,
            **accuracies(game, played),
            "validation_accuracy": progress.best_accuracy,
            "validation": self._validation.rules(),
            "metrics": language_scores(log, self._scores),
            "engine": self.engine,
            "unused": self.folder.record().get("unused", {}),
            "device": self.learner.device.type,
            "versions": versions(),
            "wall_time": round(time.monotonic() - self._started, 2),
        }
        summary |= timeline(config, progress.history)
        if config.society.is_population:
            found = self._population().summary(self._validation.exam, exam, self._scores)
            least = {"seen": found["least_validation_accuracy"]}
            summary |= {"population": found, "converged": self._validation.is_converged(least)}
        if game.declare().objects:  # The figures published for set games are of sampled messages.
            pair, device = self.learner.pair, self.learner.device.type
            summary["sampled_accuracy"] = sampled_accuracy(game, pair, exam, device)
        if self.output != self.folder:
            summary["extended_from"] = self._earlier_ends()
        summary["advice"] = advise(config, summary, progress.history, played)
        self.output.write_summary(summary)

    def _population(self) -> Population:
        return Population.of(self.config, self.learner, self.roster)

    def _earlier_ends(self) -> list[int]:
        earlier = self.folder.summary()
        ends = [*earlier.get("extended_from", []), earlier["steps"]]
        return [end for end in ends if end < self.progress.step]

    def _save(self) -> None:
        self.progress.seconds = time.monotonic() - self._started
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

    def _load(self, source: RunFolder) -> dict[str, Any]:
        state = load_checkpoint(source.checkpoint_file)
        self.progress, self.best = Progress(**state["progress"]), state["best"]
        restore(self.learner, state["learner"], self.folder)
        if self.roster:
            restore(self.roster, state.get("roster", {}), self.folder)
        return state
