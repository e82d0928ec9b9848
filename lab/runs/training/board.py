"""TensorBoard's writer, without its traceback when the disk is full."""

import threading
from functools import cache
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from emcom.metrics.errors import lack_of_room


def open_board(folder: Path, purge_step: int) -> SummaryWriter:
    _hush_writer_thread()
    return SummaryWriter(folder, purge_step=purge_step)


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
