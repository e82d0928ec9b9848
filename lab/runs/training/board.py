"""TensorBoard's writer, without its traceback when the disk is full."""

import threading
from functools import cache
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from emcom.metrics.errors import lack_of_room


class Board:
    """It writes no file until there is something to show."""

    def __init__(self, folder: Path, steps_done: int) -> None:
        self._folder, self._steps_done = folder, steps_done
        self._writer: SummaryWriter | None = None

    def add(self, figures: dict[str, float], step: int) -> None:
        if self._writer is None:
            _hush_writer_thread()
            # `purge_step` hides what a killed run logged after its last checkpoint.
            self._writer = SummaryWriter(self._folder, purge_step=self._steps_done + 1)
        for name, value in figures.items():
            self._writer.add_scalar(name, value, step)
        self._writer.flush()

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()


@cache
def _hush_writer_thread() -> None:
    """The writer raises its thread's error again in ours, where it becomes one clear line."""
    show = threading.excepthook

    def show_others(failure: threading.ExceptHookArgs) -> None:
        is_writer = type(failure.thread).__module__.startswith("tensorboard.")
        error = failure.exc_value
        if not (is_writer and isinstance(error, OSError) and lack_of_room(error)):
            show(failure)

    threading.excepthook = show_others
