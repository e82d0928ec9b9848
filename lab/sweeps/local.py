"""Run jobs in worker processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from unittest import mock

from .jobs import Job
from .records import Record

RETRIES = 2
DIED = f"its worker died {RETRIES + 1} times, perhaps for lack of memory"
_DID_NOT_START = (
    "its worker ended with an error as it started; a script that calls sweep or reproduce must do "
    'so under `if __name__ == "__main__":`'
)
_MOST_HANDLES = 60  # Windows waits on at most 63 at once.
_ENVIRONMENT = {
    # NumPy would start a thread for each core in each worker, and they spin while they wait.
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would give memory back after each step on images, and fault it in again at the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


def run_locally(jobs: list[Job], runs: Path, workers: int | None) -> Iterator[list[Record]]:
    """Yield each job's records as it ends, and a batch's as each of its cells does.

    A standard pool would fail every job when one worker dies; here only its own is retried.
    """
    waiting = deque((job, 0) for job in jobs)
    processes: dict[Any, BaseProcess] = {}
    busy: dict[Any, tuple[Job, int]] = {}
    idle: list[Any] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < (workers or usable_cores()):
                pipe = idle.pop() if idle else _start_worker(runs, processes)
                busy[pipe] = waiting.popleft()
                with suppress(OSError):  # The death shows below.
                    pipe.send(busy[pipe][0])
            for pipe in _wait_for_any(list(busy)):
                job, deaths = busy.pop(pipe)
                try:
                    records = pipe.recv()
                except (EOFError, OSError):
                    if deaths < RETRIES and job.cells:
                        waiting.appendleft((job, deaths + 1))
                    else:
                        processes[pipe].join(timeout=5)
                        yield job.failed(_DID_NOT_START if processes[pipe].exitcode == 1 else DIED)
                else:
                    if isinstance(records, dict):  # One cell of a batch, which goes on.
                        records = [records]
                        busy[pipe] = job.without(records), deaths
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


def _wait_for_any(pipes: list[Any]) -> list[Any]:
    groups = [pipes[at : at + _MOST_HANDLES] for at in range(0, len(pipes), _MOST_HANDLES)]
    while True:
        if ready := [pipe for group in groups for pipe in wait(group, timeout=0.05)]:
            return ready


def _start_worker(runs: Path, processes: dict[Any, BaseProcess]) -> Any:
    context = multiprocessing.get_context("spawn")  # Forking a process with threads can hang.
    ours, theirs = context.Pipe()
    # No daemon, since those cannot start a `DataLoader`'s workers. It dies with its parent anyway.
    process = context.Process(target=_serve, args=(theirs, runs))
    # A worker first runs the main script again, which it cannot if that was piped in.
    main = sys.modules["__main__"]
    is_piped = getattr(main, "__file__", None) == "<stdin>"
    with (
        mock.patch.object(main, "__file__", None) if is_piped else nullcontext(),
        mock.patch.dict(os.environ, _ENVIRONMENT | os.environ),
    ):
        process.start()
    processes[ours] = process
    theirs.close()
    return ours


def _serve(pipe: Connection, runs: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The sweep handles Ctrl-C.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            job = pipe.recv()
            pipe.send(_run_batch(job, runs, pipe) if job.batched else job.run(runs))


def _run_batch(job: Job, runs: Path, pipe: Connection) -> list[Record]:
    """Send each record as it comes, and return the rest."""
    sent: list[Record] = []

    def send(record: Record) -> None:
        pipe.send(record)
        sent.append(record)

    return job.run(runs, send)[len(sent) :]


def _die_with_parent() -> None:
    """An orphan would keep its run folder locked against the restarted sweep."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
