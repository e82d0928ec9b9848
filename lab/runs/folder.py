"""The files of one training run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from emcom.metrics.atomic import write_text
from emcom.metrics.errors import InputError

from ..storage.formats import SUMMARY_FORMAT
from ..storage.json_files import read_json, write_json
from .config import Config, resolve
from .config_files import read_config


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.toml"

    @property
    def checkpoint_file(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def episodes_file(self) -> Path:
        return self.path / "episodes.parquet"

    @property
    def history_file(self) -> Path:
        return self.path / "history.csv"

    @property
    def summary_file(self) -> Path:
        """Written last, so that it marks the run as finished."""
        return self.path / "summary.json"

    @property
    def finished(self) -> bool:
        return self.summary_file.exists()

    @classmethod
    def for_new_run(cls, path: str | Path | None, config: Config) -> "RunFolder":
        """`path` if it is free, or a new name under `runs/`. Nothing is written yet."""
        if path is not None:
            folder = cls(Path(path))
            folder._check_free()
            return folder
        run = config.run
        name = f"{run.env}_{run.learner}_seed{run.seed}".replace(":", "-").replace("/", "-")
        paths = (Path("runs", f"{name}_{n}" if n > 1 else name) for n in count(1))
        return cls(next(path for path in paths if not path.exists()))

    def create(self, config: Config) -> None:
        with locked(self.path):
            self._check_free()
            write_text(self.config_file, config.to_toml())

    def settings(self) -> dict[str, Any]:
        if not self.config_file.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no config.toml")
        return read_config(self.config_file)[0]

    def config(self, **overrides: Any) -> Config:
        return resolve(self.settings() | overrides)

    def summary(self) -> dict[str, Any]:
        if not self.finished:
            raise InputError(f"{self.path} is not finished; run `emcom train --resume` on it")
        return read_json(self.summary_file, SUMMARY_FORMAT)

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_json(self.summary_file, summary, SUMMARY_FORMAT)

    def _check_free(self) -> None:
        if not is_free(self.path):
            raise InputError(
                f"{self.path} exists already and is never overwritten; choose another --out, "
                "or go on with it by --resume"
            )


def is_free(path: Path) -> bool:
    """Whether writing a new folder here would lose nothing."""
    if path.is_dir():
        return all(entry.name.startswith(".") for entry in path.iterdir())
    return not path.exists()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other processes from writing to it."""
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another process is writing to {folder}; wait for it to end") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}); choose another") from None
    try:
        yield
    finally:
        lock.release()
