"""Gather runs from folders, sweeps and data frames, as their settings and their scores."""

import glob
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from emcom.metrics.errors import InputError

from ..runs.folder.run_folder import RunFolder
from ..runs.training.packed import open_run
from ..storage.migration import as_it_was_tested
from ..sweeps.folder import BROUGHT_ALONG, SweepFolder
from ..sweeps.records import score_columns

_BOOKKEEPING = ("cell", "error", "run", "engine", "extended_from")


@dataclass(frozen=True)
class Trained:
    place: str
    """What tells this run from every other."""
    values: dict[str, Any]
    scores: dict[str, Any]
    chosen: frozenset[str] | None
    """The settings that the user gave, where that is known."""

    @cached_property
    def settings(self) -> dict[str, str]:
        return {name: as_text(value) for name, value in self.values.items()}


@dataclass
class Gathered:
    runs: list[Trained] = field(default_factory=list)
    axes: dict[str, list[str]] = field(default_factory=dict)
    """The settings that each axis of a sweep varies."""
    unused: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def gather(source: Any, by: Iterable[str] = ()) -> Gathered:
    """`by` names the columns of a data frame that are settings, though they hold numbers."""
    found = Gathered()
    if isinstance(source, pd.DataFrame):
        found.runs += _from_frame(source, list(by))
    else:
        for path in _folders(source):
            if SweepFolder(path).sweep_file.is_file():
                _add_sweep(found, SweepFolder(path))
            else:
                _add_run(found, RunFolder(path))
    if not found.runs:
        name = "the data frame" if isinstance(source, pd.DataFrame) else source
        raise InputError(f"{name} holds no finished run; finish some, or give other runs")
    return found


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _folders(source: Any) -> Iterator[Path]:
    if not isinstance(source, str | PathLike):
        if isinstance(source, dict | bytes) or not isinstance(source, Iterable):
            raise InputError(
                f"cannot compare this {type(source).__name__}; give run folders, a sweep's "
                "folder, or a data frame with a row for each run"
            )
        for each in source:
            yield from _folders(each)
        return
    path = Path(source).expanduser()
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))
    found: list[Path] = []
    for match in matches:
        found += [match] if _is_result(match) else filter(_is_result, sorted(match.glob("[!.]*")))
    if not found:
        raise InputError(
            f"found no run at {source}; give a run, a folder of runs, a sweep, or a pattern in "
            "quotes such as 'runs/small-*'"
        )
    yield from found


def _is_result(path: Path) -> bool:
    return open_run(path).config_file.is_file() or SweepFolder(path).sweep_file.is_file()


def _add_run(found: Gathered, folder: RunFolder) -> None:
    if not (folder.finished or folder.is_snapshot):
        found.notes.append(f"{folder.path} is not finished, and is left out.")
        return
    summary = folder.summary()
    found.unused |= summary["unused"].keys()
    place, chosen = str(folder.path.resolve()), folder.record().get("chosen")
    settings, scores = as_it_was_tested(folder.settings()), score_columns(summary)
    found.runs.append(Trained(place, settings, scores, chosen and frozenset(chosen)))


def _add_sweep(found: Gathered, folder: SweepFolder) -> None:
    sweep, records = folder.sweep(), folder.records()
    cells = [cell for case in sweep.cells() for cell in case]
    done = [cell for cell in cells if "results" in records.get(cell.id, {})]
    if len(done) < len(cells):
        found.notes.append(
            f"{len(cells) - len(done):,} of the {len(cells):,} cells of {folder.path} failed or "
            "are not finished, and are left out; the rest may be no fair sample."
        )
    for name, axis in sweep.grid.items():
        keys = (key for value in axis for key in (value if isinstance(value, dict) else [name]))
        found.axes[name] = list(dict.fromkeys(key.replace("-", "_") for key in keys))
    found.unused |= set(folder.unused())
    for cell in done:
        record = records[cell.id]
        # The given settings come first, and keep the spelling of the sweep's file.
        settings = as_it_was_tested(cell.settings | record.get("settings", {}) | cell.settings)
        scores = {k: v for k, v in record["results"].items() if k not in _BOOKKEEPING}
        place = str((folder.runs / cell.id).resolve())
        found.runs.append(Trained(place, settings, scores, frozenset(cell.settings)))


def _from_frame(frame: pd.DataFrame, by: list[str]) -> Iterator[Trained]:
    """A sweep's table has its settings first, up to the seed. In another, text is a setting."""
    names = list(map(str, frame.columns))
    is_sweep = {"cell", "seed", "error"} <= set(names)
    texts = [
        str(n) for n, cells in frame.items() if infer_dtype(cells) in ("string", "categorical")
    ]
    settings = {*by, "seed", *(names[: names.index("seed")] if is_sweep else texts)}
    rows = frame[frame["error"].isna()] if is_sweep else frame
    for row in rows.set_axis(names, axis=1).to_dict("records"):
        given = {name: row[name] for name in names if name in settings}
        scores = {name: row[name] for name in names if name not in (*settings, *_BOOKKEEPING)}
        yield Trained("", given, scores, frozenset(given) - {*frame.attrs.get(BROUGHT_ALONG, ())})
