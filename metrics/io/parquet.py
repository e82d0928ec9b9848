"""Parquet files, which carry emcom's facts about a log in their metadata."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from .atomic import atomic_path
from .formats import check_format

FORMAT_VERSION = 1
MAX_ROWS = 50_000_000
_METADATA_KEY = b"emcom"


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"


def write_parquet(path: str | os.PathLike[str], frame: pd.DataFrame, info: dict[str, Any]) -> None:
    try:
        metadata = json.dumps({"format": FORMAT_VERSION, "info": info}, allow_nan=False)
        # A new frame has no attrs, which would be copied for each column and stored twice.
        bare = pd.DataFrame(frame, copy=False)
        table = pa.Table.from_pandas(bare, preserve_index=False, nthreads=1)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"the log cannot be saved ({_one_line(error)}); "
            "keep one type in each column, and only JSON values in info"
        ) from None
    with atomic_path(path) as scratch:
        pq.write_table(table.replace_schema_metadata({_METADATA_KEY: metadata}), scratch)


def read_parquet(path: Path) -> tuple[pd.DataFrame, dict[str, Any] | None]:
    """The table, with its rows numbered from 1, and its info if `write_parquet` made it."""
    try:
        with pq.ParquetFile(path) as file:
            if (rows := file.metadata.num_rows) > MAX_ROWS:
                raise InputError(
                    f"it has {rows:,} rows, and the limit is {MAX_ROWS:,}; take a part"
                )
            stored = (file.schema_arrow.metadata or {}).get(_METADATA_KEY)
            header = json.loads(stored or "{}")
            if stored:
                check_format(header["format"], FORMAT_VERSION, "the log")
            columns = file.read() if stored else file.read().flatten()
            table = columns.to_pandas(ignore_metadata=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"damaged Parquet ({_one_line(error)}); write it again") from None
    table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    return table, header.get("info")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
