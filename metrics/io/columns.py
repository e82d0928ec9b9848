"""Give an outside table the standard columns of a log."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..encoding import parsing
from ..encoding.layouts import WHOLE
from ..errors import InputError
from .cells import Column, filled, is_empty, joined, read_labels
from .doubts import quoted
from .guess_columns import read_correct, read_guesses
from .json_records import ABSENT
from .meaning_columns import read_meanings
from .message_columns import read_messages
from .moves import read_moves
from .names import Names, find_column, fold, listed, nested_columns, split_names
from .reading import Reading
from .turns import Turns, game_columns, repetitions, turns_doubt

_FOUND_BY_NAME = ("message", "meaning", "concept", "guess", "answer", "split")
_ONLY_IF_NAMED = ("correct", "generation", "chain", "episode", "sender", "action")
_OF_A_ROUND = ("meaning", "concept", "guess", "answer", "correct")
_NUMBER_IN_A_NAME = re.compile(r"\D*?(\d{1,9})")


def standardize(
    table: pd.DataFrame, kept: np.ndarray, reading: Reading
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The log of the `kept` rows, and its info."""
    names = _columns_by_role(table, reading.named)
    if len(table) == 0:
        raise InputError("the log has a header and no rounds; add at least one row")
    of_turns: dict[str, np.ndarray] = {}
    if "sender" in names:
        kept, of_turns = read_moves(table, kept, names, reading)
        names = {role: of for role, of in names.items() if role not in of_turns}
    elif "action" in names:
        raise InputError("--action needs --sender, the column that says who moved")
    spoken = table if kept.all() else table[kept]
    messages, info = read_messages([Column.of(spoken, n) for n in names["message"]], reading)
    keys = names.pop("episode", None)
    if of_turns:
        table, info = spoken, info | {"turns": True}
    elif keys:
        turns = Turns.of(table, kept, keys, reading)
        judged = [name for role in _OF_A_ROUND for name in names.get(role, [])]
        table = turns.rounds([*judged, *game_columns(table)], reading)
        messages, info = turns.joined(messages), info | {"dialogue": True}
        reading.notes.append(f"{len(spoken):,} turns were joined into {len(table):,} rounds")
        if silent := turns.round.max() + 1 - turns.count:
            reading.notes.append(f"{silent:,} more rounds have no turn that is kept")
    else:
        table, about = spoken, [*names.get("meaning", []), *names.get("concept", [])]
        reading.doubts += filter(None, [turns_doubt(table, names["message"], about)])

    del names["message"]
    sources = {role: [Column.of(table, name) for name in of] for role, of in names.items()}
    log = {"message": messages.rows()} | _round_columns(sources, reading, info) | of_turns
    if "concept" not in log and len(table.columns) > 1 and not of_turns:
        reading.notes.append(
            "no column holds meanings, so only the messages are scored; pass --meaning or "
            f"--concept to name one of {', '.join(listed(list(table.columns)))}"
        )
    reading.refuse_doubts()
    others = table.loc[:, ~table.columns.duplicated()]
    taken = {*_FOUND_BY_NAME, *log, ""}
    log |= {
        name: _without_absent(c.to_numpy()) for name, c in others.items() if fold(name) not in taken
    }
    if keys and "concept" in log and "repetition" not in map(fold, log):
        log["repetition"] = repetitions(
            others, [key for key in keys if key not in judged], log["concept"]
        )
    return pd.DataFrame(log), info


def _round_columns(
    sources: dict[str, list[Column]], reading: Reading, info: dict[str, Any]
) -> dict[Any, np.ndarray]:
    """All but the message. What there is to say about them is added to `info`."""
    log, meanings = {}, None
    if "meaning" in sources:
        meanings, found = read_meanings(sources["meaning"], reading)
        log["meaning"] = meanings.cells.rows()
        info |= found
    elif reading.circular:
        raise InputError("--circular names an attribute, so it needs --meaning")
    for role in ("concept", "split", "chain"):
        if role in sources:
            log[role] = joined(read_labels(sources[role], reading)).rows()
    if "concept" not in log and meanings:
        mark = meanings.layout.mark
        log["concept"] = joined(meanings.cells, " " if mark in (None, WHOLE) else str(mark)).rows()
    if "guess" in sources:
        guesses, info["guess"] = read_guesses(sources, meanings, reading)
        log |= guesses
    if "correct" in sources:
        log["correct"], info["correct"] = read_correct(sources["correct"][0]), True
    if "generation" in sources:
        log["generation"] = sources["generation"][0].read(_generation).rows().astype(int)
        info["chains"] = True
    return log


def _columns_by_role(table: pd.DataFrame, named: dict[str, Names]) -> dict[str, list[Any]]:
    """The table's columns for each role: those named, or else the one with the role's name."""
    columns, found = list(table.columns), {}

    def find(name: str, role: str) -> list[Any]:
        unnamed = role == "message" and not named.get(role)
        flag = f"--{role}" + ", and pass --no-header if no row names the columns" * unnamed
        return nested_columns(columns, name) or [find_column(columns, name, flag)]

    for role in (*_FOUND_BY_NAME, *_ONLY_IF_NAMED):
        if names := split_names(named.get(role)):
            found[role] = [column for name in names for column in find(name, role)]
    claimed = {c for role, of in found.items() if role in _FOUND_BY_NAME for c in of}
    if "message" not in found:
        found["message"] = find("message", "message")
    is_chained = "chain" in found or "generation" in found
    for role in (*_FOUND_BY_NAME, *(("generation", "chain") if is_chained else ())):
        is_there = role in map(fold, columns) or nested_columns(columns, role)
        if role not in found and named.get(role) is None and is_there:
            own = [column for column in find(role, role) if column not in claimed]
            if not all(all(map(is_empty, table[column])) for column in own):
                found[role] = own
    if is_chained and "generation" not in found:
        raise InputError("a chain needs its generations; name their column with --generation")
    if many := [role for role in ("correct", "generation") if len(found.get(role, [])) > 1]:
        raise InputError(f"--{many[0]} takes one column; name only that")
    return found


def _generation(cell: Any) -> int:
    """Its number, also from a name such as G3."""
    if not (found := _NUMBER_IN_A_NAME.fullmatch(text := parsing.label(filled(cell)))):
        raise InputError(f"has {quoted(cell)}; number the generations 0, 1, 2 and so on")
    return int(text if text == f"-{found[1]}" else found[1])


def _without_absent(cells: np.ndarray) -> np.ndarray:
    if cells.dtype != object:
        return cells
    return np.fromiter((None if cell is ABSENT else cell for cell in cells), object, len(cells))
