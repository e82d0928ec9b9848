"""Read CSV and its kin into a table of text, indexed by line number."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from ..errors import InputError
from .names import fold

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_RULE = re.compile(r"(:?-{3,}:?)?\s*")  # as under the header of a Markdown table


def delimited_table(text: str, expected: set[str]) -> pd.DataFrame:
    """`expected` holds the folded names by which the header is told from a title."""
    # The limit belongs to the whole process, so it is put back.
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        return _table(text, expected)
    finally:
        csv.field_size_limit(limit)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for row in reader:
            # In a table of one column, "" is an empty cell and not a blank row.
            if row == [""] or "".join(row).strip():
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


def _table(text: str, expected: set[str]) -> pd.DataFrame:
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
        if len(header) > 1 and (row == [""] or all(map(_RULE.fullmatch, row))):
            continue
        # Logs that were joined end to end repeat their header.
        if row[1:] == full_header[1:] and row[0].removeprefix("\ufeff") == full_header[0]:
            continue
        if len(row) < len(header) or "".join(row[len(header) :]).strip():
            remedy = "it may be cut off" if len(row) < len(header) else "quote cells with commas"
            raise InputError(
                f"line {number} has {len(row)} cells and the header has {len(header)}; "
                f"mend or remove it ({remedy}): {delimiter.join(row)[:40]!r}"
            )
        numbers.append(number)
        rows.append(row[: len(header)])
    return pd.DataFrame(rows, pd.Index(numbers, name="line"), columns=header, dtype=object)
