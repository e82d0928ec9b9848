"""Hooks: a user's code that sees a run between its steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from emcom.envs.parts import part_title
from emcom.metrics.errors import InputError

from ..settings.part_names import load_part, takes_one_argument
from .learner import LearnerBase
from .state import own_state, restore_state

Figures = dict[str, float]


@dataclass
class Training:
    """What a hook is shown of the run."""

    learner: Any
    """It holds the agents: as `speaker` and `listener`, or in a game of turns as `agents`."""
    folder: Path
    """Where the run is stored."""
    step: int = 0
    """Steps done so far."""
    figures: Figures = field(default_factory=dict)
    """Those of the last step, or in `after_validation` the new row of the history."""

    @property
    def settings(self) -> Any:
        """The learner's settings, and those that the hook declares in its `Settings`."""
        return self.learner.settings


class Hook:
    """Override any of the four methods. What `after_...` returns is logged in the history.

    Attributes that hold numbers, text, arrays, generators or modules, also in containers, go into
    the checkpoint, so that the hook goes on where it was after a kill.
    """

    unsaved: ClassVar[tuple[str, ...]] = ()
    """Attributes that checkpoints leave out."""

    def start(self, run: Training) -> None:
        """Before the first step, also of a resumed run, whose saved attributes come back next."""

    def after_step(self, run: Training) -> Figures | None:
        """After each step of training."""
        return None

    def after_validation(self, run: Training) -> Figures | None:
        """After each validation, and before its checkpoint is written."""
        return None

    def end(self, run: Training) -> None:
        """After the last step, and before the learner goes back to its best checkpoint."""

    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint keeps of the hook."""
        return own_state(self, borrowed=(LearnerBase, Training))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        restore_state(self, state, grows=True)


class Hooks:
    """The hooks of one run, called in the order given."""

    def __init__(self, names: Sequence[str], learner: LearnerBase, folder: Path) -> None:
        self._hooks = [_make(name) for name in names]
        self._titles = [part_title(name) for name in names]
        self._run = Training(learner, folder)

    def start(self, step: int, saved: Sequence[dict[str, Any]] = ()) -> None:
        """`saved` is the `state()` that a resumed run's checkpoint holds."""
        self._call("start", step, {})
        for hook, state in zip(self._hooks, saved, strict=False):
            hook.load_state_dict(state)

    def after_step(self, step: int, figures: Figures) -> Figures:
        return self._call("after_step", step, figures)

    def after_validation(self, step: int, row: Figures) -> Figures:
        return self._call("after_validation", step, row)

    def end(self, step: int) -> None:
        self._call("end", step, {})

    def state(self) -> list[dict[str, Any]]:
        return [hook.state_dict() for hook in self._hooks]

    def _call(self, method: str, step: int, figures: Figures) -> Figures:
        self._run.step, self._run.figures = step, dict(figures)
        logged: Figures = {}
        for title, hook in zip(self._titles, self._hooks, strict=True):
            result = getattr(hook, method)(self._run)
            try:
                logged |= {name: float(value) for name, value in (result or {}).items()}
            except (AttributeError, TypeError, ValueError, RuntimeError):
                raise InputError(
                    f"{title}.{method} returned {result!r}; return nothing, or a dict of numbers"
                ) from None
        return logged


class _AfterStep(Hook):
    def __init__(self, function: Callable[[Training], Figures | None]) -> None:
        self.function = function

    def after_step(self, run: Training) -> Figures | None:
        return self.function(run)


def _make(name: str) -> Hook:
    found = load_part(name, "hooks")
    if isinstance(found, Hook):
        return found
    if isinstance(found, type) and issubclass(found, Hook):
        return found()
    if takes_one_argument(found) and not isinstance(found, type):
        return _AfterStep(found)
    raise InputError(
        f"the hook {name} must be a subclass of emcom.agents.Hook, or a function that takes the run"
    )
