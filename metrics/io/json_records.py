"""Read JSON Lines, or one JSON document, into a table."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..errors import InputError

ABSENT = object()  # a key that a JSON record lacks, as opposed to one that is null

_MAX_DEPTH = 50
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LIST_START = re.compile(r'\[\s*[-\d"\[\]{]')


def is_json(text: str, suffix: str) -> bool:
    start = text.lstrip()
    named = suffix in (".jsonl", ".ndjson", ".json")
    return named or start.startswith("{") or bool(suffix != ".csv" and _LIST_START.match(start))


def json_table(text: str, suffix: str, notes: list[str]) -> pd.DataFrame:
    """A row for each record. A record that is a list or a string is a message alone."""
    unit, items = "record", _document(text, suffix)
    if items is None:
        unit, items = "line", dict(_lines(text))
    if not items:
        raise InputError("the file has no records; give at least one")
    if _is_too_deep(list(items.values())):
        number = next(number for number, item in items.items() if _is_too_deep([item]))
        raise InputError(f"{unit} {number} is nested over {_MAX_DEPTH} deep; flatten it")
    named = isinstance(next(iter(items.values())), dict)
    may_have_halves = _ESCAPED_SURROGATE.search(text)
    records, halved = [], []
    for number, item in items.items():
        if not isinstance(item, dict if named else list | str | int):
            wanted = "a whole JSON object" if named else "a message, as the first one is"
            raise InputError(f"{unit} {number} is not {wanted}; write one on each line")
        if may_have_halves and _SURROGATE.search(spelled := json.dumps(item, ensure_ascii=False)):
            item = json.loads(_SURROGATE.sub("\ufffd", spelled))
            halved.append(number)
        records.append(dict(_fields(item)) if named else {"message": item})
    if not named and _are_pairs(list(items.values())):
        raise InputError(
            "its records seem to be pairs of a meaning and a message, which is no layout that is "
            'read; write objects such as {"meaning": ..., "message": ...}, or messages alone'
        )
    if halved:
        notes.append(
            f"{unit} {halved[0]} has half of a character (a lone surrogate), as when an emoji is "
            f"cut; every such half was read as U+FFFD, in {len(halved):,} of the rows"
        )
    names = dict.fromkeys(name for record in records for name in record)
    index = pd.Index(list(items), name=unit)
    columns = {
        name: pd.Series([record.get(name, ABSENT) for record in records], index, dtype=object)
        for name in names
    }
    return pd.DataFrame(columns, index)


def _are_pairs(records: list[Any]) -> bool:
    """Two symbols would be short, and some would be said again."""
    if not all(isinstance(record, list) and len(record) == 2 for record in records):
        return False
    if any(isinstance(first, list) != isinstance(second, list) for first, second in records):
        return True
    texts = [part for record in records for part in record if isinstance(part, str)]
    are_all_new = len(set(texts)) == 2 * len(records) > 4
    return are_all_new or any(" " in text.strip() for text in texts)


def _lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line := line.strip().removeprefix("\ufeff"):
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise InputError(
                    f"line {number} is not a whole JSON object or list ({_ends(line)!r}); "
                    "write one on each line, with no comments and no commas between them"
                ) from None


def _ends(line: str) -> str:
    return line if len(line) <= 40 else f"{line[:20]}...{line[-20:]}"


def _document(text: str, suffix: str) -> dict[int, Any] | None:
    """The records of a file that is one JSON value, in the forms that pandas and others write."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        # A first line that is a bracket alone starts a document, and no file of lines.
        if isinstance(error, json.JSONDecodeError) and re.match(r"\s*[\[{] *[\r\n]", text):
            raise InputError(f"line {error.lineno} is broken JSON ({error.msg}); mend it") from None
        return None
    if isinstance(document, dict):
        document = _rows_of_object(document) if suffix == ".json" else [document]
    elif not isinstance(document, list) or any(isinstance(item, int | float) for item in document):
        document = [document]
    return dict(enumerate(document, start=1))


def _rows_of_object(document: dict[str, Any]) -> list[Any]:
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list)]
    wrapped = [rows for rows in lists if rows and all(isinstance(row, dict) for row in rows)]
    if len(wrapped) == 1 and "message" not in document:  # {"rounds": [{...}, {...}]}
        return wrapped[0]
    if values and len(lists) == len(values):  # a list for each column
        if len({len(column) for column in lists}) > 1:
            raise InputError("its lists differ in length; give each column one entry for each row")
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    if values and all(isinstance(value, dict) for value in values):  # DataFrame.to_json
        rows = dict.fromkeys(row for column in values for row in column)
        return [{k: column[row] for k, column in document.items() if row in column} for row in rows]
    return [document]


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(_MAX_DEPTH):
        nested = [value for value in level if type(value) in (list, dict)]
        if not nested:
            return False
        level = [part for v in nested for part in (v.values() if isinstance(v, dict) else v)]
    return True


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
