"""Write and read episode logs: a row for each round, with facts about the game alongside."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..atomic import atomic_path
from ..errors import InputError
from .columns import Names, split_names, standardize
from .egg import from_interaction, is_interaction
from .formats import check_format
from .tables import read_text_table

FORMAT_VERSION = 1
EPISODES_FILE = "episodes.parquet"
_METADATA_KEY = b"emcom"


def write_episodes(
    path: str | os.PathLike[str], frame: pd.DataFrame, info: dict[str, Any] | None = None
) -> None:
    """Save a log as Parquet, atomically. `info` defaults to `frame.attrs["emcom"]`."""
    if "message" not in frame:
        raise InputError("a log needs a message column; add one before writing it")
    info = frame.attrs.get("emcom", {}) if info is None else info
    try:
        metadata = json.dumps({"format": FORMAT_VERSION, "info": info}, allow_nan=False)
        # A new frame has no attrs, which would be copied for each column and stored twice.
        table = pa.Table.from_pandas(pd.DataFrame(frame, copy=False), preserve_index=False)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"the log cannot be saved ({_one_line(error)}); "
            "keep one type in each column, and only JSON values in info"
        ) from None
    with atomic_path(path) as scratch:
        pq.write_table(table.replace_schema_metadata({_METADATA_KEY: metadata}), scratch)


def read_episodes(
    source: Any,
    *,
    meaning: Names = None,
    message: Names = None,
    guess: Names = None,
    concept: Names = None,
    eos: Any = None,
    chars: bool = False,
) -> pd.DataFrame:
    """Load a log under the standard column names, with its info in `attrs["emcom"]`.

    Args:
        source: a run folder; a CSV, TSV, JSON Lines or Parquet file; a DataFrame; or an EGG
            Interaction.
        meaning, message, guess, concept: the columns that hold each, as a list or "a,b".
            A column that has the standard name is found without being named; "" ignores it.
        eos: the end symbol, which is dropped with all that follows it.
        chars: a message is a word, and its characters are the symbols.
    """
    if is_interaction(source):
        return from_interaction(source, eos=eos)
    named = {"meaning": meaning, "message": message, "guess": guess, "concept": concept}
    if isinstance(source, pd.DataFrame):
        table = pd.DataFrame(source, copy=False).rename_axis(index="row")
        return _as_log(table, source.attrs.get("emcom"), named, eos, chars)
    path = _log_file(Path(source))
    try:
        if not _is_parquet(path):
            expected = [name for role in named for name in split_names(named[role]) or [role]]
            return _as_log(read_text_table(path, expected), None, named, eos, chars)
        table, info = _read_parquet(path)
        if (
            info is None
            or eos is not None
            or chars
            or any(names is not None for names in named.values())
        ):
            table.index = pd.RangeIndex(1, len(table) + 1, name="row")
            return _as_log(table, info, named, eos, chars)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    table.attrs["emcom"] = info
    return table


def _as_log(
    table: pd.DataFrame, info: dict | None, named: dict[str, Names], eos: Any, chars: bool
) -> pd.DataFrame:
    log, kind = standardize(table, named, eos, chars)
    stored = info or {}
    log.attrs["emcom"] = stored | {"guess": kind} if named["guess"] else {"guess": kind} | stored
    return log


def _log_file(path: Path) -> Path:
    if path.is_dir():
        if not (path / EPISODES_FILE).is_file():
            raise InputError(f"{path} has no {EPISODES_FILE}; give a finished run or a log file")
        return path / EPISODES_FILE
    if not path.is_file():
        raise InputError(f"there is no file {path}; give a run folder or a log file")
    return path


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"


def _read_parquet(path: Path) -> tuple[pd.DataFrame, dict[str, Any] | None]:
    """The table, and its info if `write_episodes` made it."""
    try:
        with pq.ParquetFile(path) as file:
            stored = (file.schema_arrow.metadata or {}).get(_METADATA_KEY)
            header = json.loads(stored or "{}")
            if stored:
                check_format(header["format"], FORMAT_VERSION, "the log")
            return file.read().to_pandas(ignore_metadata=True), header.get("info")
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"damaged Parquet ({_one_line(error)}); write it again") from None


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
