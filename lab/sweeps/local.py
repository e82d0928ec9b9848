"""Run tasks in worker processes on this machine."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from .tasks import Record, Task

RETRIES = 2
DIED = f"its worker died {RETRIES + 1} times, perhaps for lack of memory"


def run_locally(tasks: list[Task], runs: Path, workers: int | None) -> Iterator[list[Record]]:
    """Yield each task's records as it ends.

    A standard pool would fail every task when one worker dies; here only its own is retried.
    """
    waiting = deque((task, 0) for task in tasks)
    processes: dict[Any, BaseProcess] = {}
    busy: dict[Any, tuple[Task, int]] = {}
    idle: list[Any] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < (workers or usable_cores()):
                pipe = idle.pop() if idle else _start_worker(runs, processes)
                busy[pipe] = waiting.popleft()
                with suppress(BrokenPipeError):  # The death shows below.
                    pipe.send(busy[pipe][0])
            ready: list[Any] = wait(list(busy))
            for pipe in ready:
                task, deaths = busy.pop(pipe)
                try:
                    records = pipe.recv()
                except (EOFError, OSError):
                    if deaths < RETRIES:
                        waiting.appendleft((task, deaths + 1))
                    else:
                        yield task.failed(DIED)
                else:
                    idle.append(pipe)
                    yield records
    finally:
        for process in processes.values():
            process.kill()
            process.join()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start_worker(runs: Path, processes: dict[Any, BaseProcess]) -> Any:
    context = multiprocessing.get_context("spawn")  # Forking a process with threads can hang.
    ours, theirs = context.Pipe()
    processes[ours] = context.Process(target=_serve, args=(theirs, runs), daemon=True)
    processes[ours].start()
    theirs.close()
    return ours


def _serve(pipe: Connection, runs: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The sweep handles Ctrl-C.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(pipe.recv().run(runs))


def _die_with_parent() -> None:
    """An orphan would keep its run folder locked against the restarted sweep."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
