"""Read a user's table, in any of the usual formats, with its cells untouched."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .delimited import delimited_grid
from .header import table_in
from .json_records import is_json, json_table
from .parquet import is_parquet, read_parquet
from .saved_as import SavedAs
from .signatures import refuse_other_formats
from .text_files import read_text
from .workbooks import arff_table, is_arff, is_workbook, workbook_grid

MAX_TEXT_BYTES = 1_000_000_000


def read_table(
    path: str | os.PathLike[str],
    expected: Iterable[str] = (),
    encoding: str | None = None,
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    literal: bool = False,
) -> pd.DataFrame:
    """Read delimited text, a workbook, or a JSON, JSON Lines, ARFF or Parquet file.

    The index holds each row's number for messages, and is named "line", "record" or "row". A
    key that a JSON record lacks is `ABSENT`, and a nested one is a column "outer.inner". What
    the user should be told of the reading is in `attrs["emcom"]["notes"]`.

    Args:
        expected: columns that may be there, by which the header is told from a title.
        encoding: of a text file that is not UTF-8, UTF-16 or UTF-32.
        header: whether a row names the columns. With False they are "1", "2" and so on.
        delimiter: between the cells of a text file: a character, "tab", "space" or "none".
        literal: keep a row that looks like a second header, or like a row of totals.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}; check the path")
    try:
        return table_at(path, SavedAs(tuple(expected), encoding, header, delimiter, literal))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def table_at(path: Path, saved: SavedAs) -> pd.DataFrame:
    """As `read_table`, with errors that leave the path to the caller."""
    notes: list[str] = []
    delimiter = None
    if is_parquet(path):
        table = read_parquet(path)[0]
    elif is_workbook(path):
        grid = workbook_grid(path)
        table, notes = table_in(grid, saved), grid.attrs["notes"]
    elif is_json(text := _text(path, saved.encoding), suffix := path.suffix.lower()):
        table = json_table(text, suffix, notes)
    elif is_arff(text):
        table = arff_table(text)
    else:
        grid = delimited_grid(text, suffix, saved)
        table = table_in(grid, replace(saved, header=False) if grid.attrs["is_word2vec"] else saved)
        if grid.attrs["is_word2vec"]:  # Even numbers there only name the rows, as an index does.
            table = table.rename(columns={"1": ""})
        delimiter = grid.attrs["delimiter"]
    table.attrs = {"emcom": {"notes": notes}, "delimiter": delimiter}
    return table


def _text(path: Path, encoding: str | None) -> str:
    refuse_other_formats(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"text files are read up to {MAX_TEXT_BYTES:,} bytes; save it as Parquet")
    remedy = "save it as UTF-8, or name its encoding, as in --encoding cp1252"
    text = read_text(path, encoding, remedy).removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(f"it is not a text file, or has NUL characters; {remedy}")
    if not text.strip():
        raise InputError("the file is empty; give at least one row")
    return text
