"""Work out how a run goes on: for how long, with its files where, and writing to which folder."""

from dataclasses import dataclass
from typing import Any

from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import write_text

from ...storage.checkpoints import load_checkpoint
from ..config import Config
from . import inputs
from .run_folder import RunFolder, locked


@dataclass(frozen=True)
class Resumption:
    folder: RunFolder
    output: RunFolder
    config: Config
    length: dict[str, Any]
    """`steps` and `patience`, where they differ from the folder's config.toml."""
    places: dict[str, Any]
    """Where the run's files now lie, if that is worth remembering."""

    def write(self) -> None:
        """Store the changes, so that a plain `--resume` goes on with them after a kill."""
        folder, output = self.folder, self.output
        with locked(folder.path):
            if self.places:
                write_text(folder.config_file, folder.changed_config(self.places))
            if self.length:
                output.path.mkdir(exist_ok=True)
                write_text(output.config_file, folder.changed_config(self.length))


def plan_resumption(
    folder: RunFolder, steps: int | None, patience: int | None, moved: dict[str, Any]
) -> Resumption:
    if folder.is_snapshot:
        raise InputError(f"{folder.path} is a snapshot; resume its run, or give it as --init")
    inputs.refuse_other_changes(folder, {k: v for k, v in moved.items() if k != "device"})
    with locked(folder.path):
        folder.settle()
    # A user's game may have a `steps` of its own.
    flags = (config := folder.config(**moved)).flags["learner"]

    def flagged(length: dict[str, Any]) -> dict[str, Any]:
        return {flags[name]: value for name, value in length.items() if value is not None}

    wanted = own = _length(config)
    if folder.further.config_file.exists():
        wanted = {name: folder.further.settings().get(flags[name], own[name]) for name in own}
    planned, given = wanted, flagged({"steps": steps, "patience": patience})
    wanted = _length(folder.config(**moved | flagged(planned) | given))
    if steps is not None and wanted["steps"] == own["steps"] and patience is None:
        wanted = own  # That is the result which the folder holds.

    output = folder.further if folder.finished and wanted != own else folder
    if wanted["steps"] != own["steps"] and config.society.generations > 1:
        raise InputError(
            f"the generations of {folder.path} share its {own['steps']:,} steps, so other steps "
            f"would move them all; start a new run from its last pair with --init {folder.path}"
        )
    if wanted != own:
        done, streak = _progress(folder, output)
        # A kill may come after the last step, with only the test left to play.
        is_under_way = planned != own and planned["steps"] == wanted["steps"]
        if wanted["steps"] <= done and not is_under_way:
            raise InputError(
                f"with its own settings {folder.path} has trained for {done:,} steps already; give "
                f"more --steps than that, or start a shorter run with --config {folder.config_file}"
            )
        has_stopped = folder.finished and 0 < own["patience"] <= streak
        if has_stopped and patience is None and not output.config_file.exists():
            wanted["patience"] = 0
    config = folder.config(**moved | flagged(wanted))
    length = flagged({name: value for name, value in wanted.items() if value != own[name]})
    return Resumption(folder, output, config, length, _places(folder, config, moved))


def _length(config: Config) -> dict[str, Any]:
    return {"steps": config.learner.steps, "patience": config.learner.patience}


def _progress(folder: RunFolder, output: RunFolder) -> tuple[int, int]:
    """The steps done, and the converged validations in a row."""
    if not (folder.finished or folder.checkpoint_file.exists()):
        return 0, 0
    source = output if output.checkpoint_file.exists() else folder
    progress = load_checkpoint(source.checkpoint())["progress"]
    return progress["step"], progress["streak"]


def _places(folder: RunFolder, config: Config, moved: dict[str, Any]) -> dict[str, Any]:
    """A new place is remembered only where a fingerprint shows that the same files lie there."""
    if "fingerprint" not in folder.record():
        return {}
    now, then = config.values(), folder.settings()
    names = (moved.keys() & inputs.locations(folder)) - folder.kept().keys()
    return {
        name: now[name]
        for name in names
        if isinstance(now.get(name), str) and now[name] != then.get(name)
    }
