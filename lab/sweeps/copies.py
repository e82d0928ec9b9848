"""Copy a cell's run folder: to train it further, or from one machine to another."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from emcom.metrics.io.atomic import move_into_place, writing_to


def run_files(run: Path) -> list[Path]:
    """All but locks and scratch files. A folder that is gone has none."""
    return [path for path in run.rglob("*") if path.is_file() and not path.name.startswith(".")]


def place_run(run: Path, contents: Iterable[tuple[str, bytes]]) -> None:
    """Write a run folder whole or not at all, in place of any unfinished try at it."""
    scratch = run.with_name(f".{run.name}.arriving")
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        with writing_to(run):
            for name, content in contents:
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(content)
        shutil.rmtree(run, ignore_errors=True)
        move_into_place(scratch, run)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def copy_run(source: Path, run: Path) -> None:
    place_run(run, ((str(f.relative_to(source)), f.read_bytes()) for f in run_files(source)))
