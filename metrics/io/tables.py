"""Read delimited text or JSON Lines into a table of untouched cells, indexed by line number."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .text_files import read_text

MAX_TEXT_BYTES = 1_000_000_000
_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 50

ABSENT = object()  # a key that a JSON record lacks, as opposed to one that is null


def fold(name: Any) -> str:
    """A column's name without regard to letter case or stray spaces."""
    return " ".join(str(name).split()).casefold()


def read_text_table(path: Path, expected: list[str]) -> pd.DataFrame:
    """`expected` names columns that may be there, by which the header is told from a title."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"text logs are read up to {MAX_TEXT_BYTES:,} bytes; save it as Parquet")
    text = read_text(path)
    if not text.strip():
        raise InputError("the file is empty; give a header and at least one row")
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith("{"):
        return _json_lines(text)
    return _delimited(text, {fold(name) for name in expected})


def _json_lines(text: str) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"line {number} is not a whole JSON object; write one on each line")
        records[number] = record
    names = dict.fromkeys(name for record in records.values() for name in record)
    columns = {name: [record.get(name, ABSENT) for record in records.values()] for name in names}
    return pd.DataFrame(columns, index=pd.Index(list(records), name="line"), dtype=object)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start} is broken ({error}); check its quotes") from None


def _find_header(text: str, expected: set[str]) -> tuple[str, int]:
    """The delimiter and line that give the most expected names or, failing that, most cells."""
    candidates = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text[:1_000_000], newline=""), delimiter=delimiter)
        try:
            for row in islice(reader, _HEADER_SEARCH_ROWS):
                names = {fold(cell).strip('"') for cell in row} - {""}
                fit = len(names & expected), len(names) > 1, -reader.line_num, len(names)
                candidates.append((fit, delimiter, reader.line_num))
        except csv.Error:
            continue
    if not candidates:
        raise InputError("no header was found; start the file with a row of column names")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _delimited(text: str, expected: set[str]) -> pd.DataFrame:
    delimiter, header_line = _find_header(text, expected)
    # Blanking the title keeps the line numbers, and keeps its quotes from the parser.
    lines = io.StringIO(text, newline="")
    title = "".join(islice(lines, header_line - 1))
    records = _records("\n" * (header_line - 1) + text[len(title) :], delimiter)
    _, full_header = next(records, (0, []))
    header = [name.strip() for name in full_header]
    while header and not header[-1]:
        header.pop()
    numbers, rows = [], []
    for number, row in records:
        if row == full_header:  # logs that were joined end to end
            continue
        if len(row) < len(header) or "".join(row[len(header) :]).strip():
            remedy = "it may be cut off" if len(row) < len(header) else "quote cells with commas"
            raise InputError(
                f"line {number} has {len(row)} cells and the header has {len(header)}; "
                f"mend or remove it ({remedy})"
            )
        numbers.append(number)
        rows.append(row[: len(header)])
    return pd.DataFrame(rows, pd.Index(numbers, name="line"), columns=header, dtype=object)
