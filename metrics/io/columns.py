"""Give an outside table the standard columns of a log."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import pandas as pd

from ..encoding import parsing
from ..encoding.inputs import distinct_items, is_sequence
from ..errors import InputError, unknown_name
from .tables import ABSENT, fold

Names = str | Sequence[str] | None

_ROLES = ("message", "meaning", "concept", "guess", "answer", "split")
_MISSING_MARKS = {"na", "n/a", "nan", "null", "none", "<na>", "?", "-"}


def split_names(names: Names) -> list[str]:
    return [name for name in (names.split(",") if isinstance(names, str) else names or []) if name]


def find_column(columns: list[Any], name: str, flag: str) -> Any:
    matches = [column for column in columns if fold(column) == fold(name)]
    if len(matches) > 1 and matches.count(name) != 1:
        raise InputError(f"{len(matches)} columns are named {name!r}; rename all but one")
    if not matches:
        known = [" ".join(str(column).split()) for column in columns[:40] if column != ""]
        raise InputError(f"{unknown_name('column', name, known)} (name it with {flag})")
    return name if name in matches else matches[0]


def standardize(
    table: pd.DataFrame, named: dict[str, Names], eos: Any, chars: bool
) -> tuple[pd.DataFrame, str]:
    """The log, and what its guesses are: a "meaning", or an "index" that names the answer."""
    sources = _sources(table, named)
    if len(table) == 0:
        raise InputError("the log has a header and no rounds; add at least one row")
    log = {"message": _messages(table, sources["message"], eos, chars)}
    if "meaning" in sources:
        log["meaning"] = _attributes(table, sources["meaning"])
    for role in ("concept", "split"):
        if role in sources:
            log[role] = _labels(table, sources[role])
    if "concept" not in log:
        log["concept"] = [" ".join(map(str, meaning)) for meaning in log["meaning"]]
    kind = _add_guesses(log, table, sources) if "guess" in sources else "meaning"
    kept = table.loc[:, ~table.columns.duplicated()]
    extras = {
        name: [None if cell is ABSENT else cell for cell in kept[name]]
        for name in kept.columns
        if fold(name) not in (*_ROLES, "")
    }
    return pd.DataFrame(log | extras), kind


def _sources(table: pd.DataFrame, named: dict[str, Names]) -> dict[str, list[Any]]:
    """The table's columns for each role: those named, or else the one with the role's name."""
    columns, sources = list(table.columns), {}
    claimed = {fold(name) for names in named.values() for name in split_names(names)}
    unclaimed = {fold(column) for column in columns} - claimed
    for role in _ROLES:
        names = split_names(named.get(role))
        if names or role == "message":
            sources[role] = [find_column(columns, name, f"--{role}") for name in names or [role]]
        elif role in unclaimed and named.get(role) is None:
            column = find_column(columns, role, f"--{role}")
            if table[column].notna().any():
                sources[role] = [column]
    if len(table) and not {"meaning", "concept"} & sources.keys():
        listed = ", ".join(fold(column) for column in columns[:40])
        raise InputError(f"no column holds meanings; pass --meaning or --concept (found: {listed})")
    return sources


def _parse(table: pd.DataFrame, column: Any, read: Callable[[Any], Any]) -> list[Any]:
    """Read each distinct cell once, and name the first row of one that is wrong."""
    items, index = distinct_items(table[column], f"cells in column {column!r}")
    parsed = []
    for item, cell in enumerate(items):
        try:
            if cell is ABSENT:
                raise InputError("is absent; give it in every record")
            parsed.append(read(cell))
        except InputError as error:
            raise _at(table, int((index == item).argmax()), column, str(error)) from None
    return [parsed[item] for item in index.tolist()]


def _at(table: pd.DataFrame, row: int, column: Any, problem: str) -> InputError:
    return InputError(f"{table.index.name} {table.index[row]}: column {column!r} {problem}")


def _filled(cell: Any) -> Any:
    if parsing.is_blank(cell) or (is_sequence(cell) and len(cell) == 0):
        raise InputError("has a missing value; fill it in or remove the row")
    return cell


def _joined(table: pd.DataFrame, columns: list[Any], read: Callable[[Any], list]) -> list[list]:
    parts = [_parse(table, column, read) for column in columns]
    if len(parts) == 1:
        return parts[0]
    return [[value for part in row for value in part] for row in zip(*parts, strict=True)]


def _labels(table: pd.DataFrame, columns: list[Any]) -> list[str]:
    rows = _joined(table, columns, lambda cell: [parsing.label(_filled(cell))])
    return [" ".join(row) for row in rows]


def _messages(table: pd.DataFrame, columns: list[Any], eos: Any, chars: bool) -> list[Any]:
    def read(cell: Any) -> list[Any]:
        if chars and not is_sequence(cell):
            return list(parsing.label(cell))
        return [parsing.symbol(part) for part in parsing.split(cell) if not pd.isna(part)]

    messages = _joined(table, columns, read)
    if eos is None:
        return messages
    ends = {parsing.symbol(eos), parsing.label(eos)}
    return [list(takewhile(lambda symbol: symbol not in ends, said)) for said in messages]


def _values(cell: Any, whole: bool) -> list[Any]:
    parts = [cell] if whole and not is_sequence(cell) else parsing.split(cell)
    return [parsing.value(_filled(part)) for part in _filled(parts)]


def _attributes(table: pd.DataFrame, columns: list[Any]) -> list[Any]:
    """Several columns hold an attribute each; a single one holds a sequence of them."""
    rows = _joined(table, columns, partial(_values, whole=len(columns) > 1))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for row, values in enumerate(rows):
        if len(values) != width:
            problem = f"has {len(values)} attributes where most rows have {width}"
            raise _at(table, row, columns[0], f"{problem}; mend it, or use --concept for labels")
    for attribute, column in enumerate(zip(*rows, strict=True)):
        if (gap := gap_among_numbers(column)) is not None:
            problem = f"has {gap!r} among numbers, like a missing value; mend it or remove the row"
            raise _at(table, column.index(gap), columns[min(attribute, len(columns) - 1)], problem)
    return rows


def gap_among_numbers(column: tuple[Any, ...]) -> str | None:
    """Among numbers, "NA" or a lone word is a gap or a slip. Among words it may be a word."""
    counts = Counter(column)
    words = [v for v in counts if isinstance(v, str) and not (v.isascii() and v.isdigit())]
    if not words or len(words) == len(counts):
        return None
    marks = all(fold(word) in _MISSING_MARKS or word.startswith("#") for word in words)
    lone = len(words) == 1 and counts[words[0]] == 1 and len(column) > 4
    return words[0] if marks or lone else None


def _add_guesses(log: dict[str, list], table: pd.DataFrame, sources: dict[str, list[Any]]) -> str:
    guess, width = sources["guess"], len(log["meaning"][0]) if "meaning" in log else 0
    if "answer" in sources and len(guess) == 1:
        for role in ("guess", "answer"):
            log[role] = _joined(table, sources[role], partial(_values, whole=False))
        return "meaning" if log["answer"] == log.get("meaning") else "index"
    if "concept" in sources and len(guess) == len(sources["concept"]):
        labels = _labels(table, guess)
        names_concepts = not set(labels).isdisjoint(log["concept"])
        spelled = [" ".join(map(str, meaning)) for meaning in log.get("meaning", [])]
        if not width or (names_concepts and set(labels).isdisjoint(spelled)):
            log["guess"], log["answer"] = [[x] for x in labels], [[x] for x in log["concept"]]
            return "index"
    log["guess"] = _attributes(table, guess)
    if len(log["guess"][0]) == width:
        log["answer"] = log["meaning"]
        return "meaning"
    if len(guess) > 1:
        raise InputError(
            f"guesses have {len(log['guess'][0])} attributes and meanings {width}; "
            "give --guess a column for each one in --meaning"
        )
    return "index"
