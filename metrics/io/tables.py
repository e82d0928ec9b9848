"""Read a user's table, in any of the usual formats, with its cells untouched."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .delimited import delimited_table
from .json_records import is_json, json_table
from .names import fold
from .parquet import is_parquet, read_parquet
from .signatures import refuse_other_formats
from .text_files import read_noted_text

MAX_TEXT_BYTES = 1_000_000_000


def read_table(
    path: str | os.PathLike[str], expected: Iterable[str] = (), encoding: str | None = None
) -> pd.DataFrame:
    """Read a CSV, TSV, JSON, JSON Lines or Parquet file.

    The index holds each row's number for messages, and is named "line", "record" or "row". A
    key that a JSON record lacks is `ABSENT`, and a nested one is a column "outer.inner". What
    the user should be told of the reading is in `attrs["emcom"]["notes"]`.

    Args:
        expected: columns that may be there, by which the header is told from a title.
        encoding: of a text file. By default it is UTF-8 or, with a note, UTF-16 or Windows-1252.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}; check the path")
    try:
        if not is_parquet(path):
            return read_text_table(path, list(expected), encoding)
        table = read_parquet(path)[0]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    table.attrs["emcom"] = {"notes": []}
    return table


def read_text_table(path: Path, expected: list[str], encoding: str | None = None) -> pd.DataFrame:
    """As `read_table`, for text alone. Its errors leave the path to the caller."""
    refuse_other_formats(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"text files are read up to {MAX_TEXT_BYTES:,} bytes; save it as Parquet")
    text, notes = read_noted_text(path, encoding)
    if not text.strip():
        raise InputError("the file is empty; give a header and at least one row")
    if is_json(text, path.suffix.lower()):
        table = json_table(text, path.suffix.lower(), notes)
    else:
        table = delimited_table(text, {fold(name) for name in expected})
    table.attrs["emcom"] = {"notes": notes}
    return table
