"""Run jobs on Ray. Results and run folders come back through Ray, so no disk is shared."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from emcom.metrics.errors import InputError

from ..runs.folder.run_folder import RunFolder
from .copies import place_run, run_files
from .jobs import Job
from .local import DIED, RETRIES
from .planning import spread
from .records import Record

Files = dict[str, dict[str, bytes]]
"""By cell and by name."""

SECONDS_A_TURN = 60


def run_on_ray(
    jobs: list[Job], runs: Path, workers: int | None, address: str | None
) -> Iterator[list[Record]]:
    with _connection(address, workers) as ray:
        has_gpus = bool(ray.cluster_resources().get("GPU"))
        common = {"num_cpus": 1, "max_retries": RETRIES}
        # Ray does not hide the GPUs from a job that asks for none, and `auto` would take one.
        hidden = {"runtime_env": {"env_vars": {"CUDA_VISIBLE_DEVICES": ""}}} if has_gpus else {}
        on_cpu = ray.remote(**common, **hidden)(_run_and_pack)
        # Only a worker's end frees its GPU memory. `options` cannot set `max_calls`.
        on_gpu = ray.remote(**common, num_gpus=1, max_calls=1)(_run_on_gpu)
        pending = {}

        def submit(job: Job) -> None:
            names = [c.earlier for c in job.cells if c.earlier]
            if job.batched:  # It comes back at intervals, so that a kill loses little.
                job = replace(job, seconds=SECONDS_A_TURN)
                names += [c.id for c in job.cells]
            begun = {name: _contents(runs / name) for name in names}
            pending[(on_gpu if has_gpus and job.is_on_gpu else on_cpu).remote(job, begun)] = job

        cores = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
        for job in spread(jobs, max(1, sum(cores)), max(1, *cores)):
            submit(job)
        while pending:
            (done,), _ = ray.wait(list(pending))
            job = pending.pop(done)
            try:
                records, files = ray.get(done)
            except ray.exceptions.WorkerCrashedError:
                records, files = job.failed(DIED), {}
            except ray.exceptions.RayError as error:
                records, files = job.failed(f"{type(error).__name__}: {error}"), {}
            _unpack(files, runs)
            if job.batched and (rest := job.without(records)).cells:
                submit(rest)
            yield records


@contextmanager
def private_ray() -> Iterator[Any]:
    """Import Ray so that a cluster started in this block keeps to this machine.

    Even with usage statistics off, the process that serves Ray's dashboard asks cloud metadata
    addresses where it is. Ray has no switch for that, and a sweep does not need the process.
    """
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with mock.patch.dict(os.environ, settings):
        ray = _import_ray()
        with (
            mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
            mock.patch("ray._private.node.Node.start_api_server"),
        ):
            yield ray


@contextmanager
def _connection(address: str | None, workers: int | None) -> Iterator[Any]:
    ray = _import_ray()
    if ray.is_initialized():  # The caller's own connection stays open.
        yield ray
        return
    quiet = {"log_to_driver": False, "logging_level": "error"}
    if address is None:
        with private_ray():
            ray.init("local", num_cpus=workers, include_dashboard=False, **quiet)
    else:
        _check_reachable(address)
        try:
            ray.init(address, **quiet)
        except ConnectionError as error:
            raise InputError(
                f"cannot join the Ray cluster at {address} ({str(error).splitlines()[0]}); check "
                "that it runs, and that this machine has the token of its head in ~/.ray/auth_token"
            ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise InputError(
            "Ray is not installed; install emcom with its extra: `pip install '.[ray]'`"
        ) from None
    return ray


def _check_reachable(address: str) -> None:
    """Ray itself would retry for minutes."""
    if address == "auto":
        return
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, ValueError, OverflowError):
        raise InputError(
            f"nothing answers at {address}; give the HOST:PORT that `ray start --head` printed"
        ) from None


def _run_on_gpu(job: Job, earlier: Files) -> tuple[list[Record], Files]:
    """Ray keeps `max_calls` by a function's name, so this needs a name of its own."""
    return _run_and_pack(job, earlier)


def _run_and_pack(job: Job, earlier: Files) -> tuple[list[Record], Files]:
    # Windows cannot delete a file that a learner has left open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        runs = Path(scratch, "runs")
        _unpack(earlier, runs)
        records = job.run(runs)
        own = (runs / cell.id for cell in job.cells)
        kept = (run for run in own if job.batched or job.compiled or RunFolder(run).finished)
        return records, {run.name: _contents(run) for run in kept}


def _contents(folder: Path) -> dict[str, bytes]:
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in run_files(folder)}


def _unpack(files: Files, runs: Path) -> None:
    for cell, contents in files.items():
        if contents:
            place_run(runs / cell, contents.items())
