"""Give an outside table the standard columns of a log."""

from typing import Any

import pandas as pd

from ..encoding.layouts import CHARACTERS, WHOLE, Layout, are_numbers
from ..encoding.parsing import is_blank
from ..errors import InputError
from .cells import Column, labels, loosely, quoted, spelling_notes
from .json_records import ABSENT
from .meaning_columns import (
    Attributes,
    choose_layout,
    meaning_notes,
    read_attributes,
    refuse_gaps,
)
from .message_columns import read_messages
from .names import Names, find_column, fold, listed, nested_columns, split_names

_ROLES = ("message", "meaning", "concept", "guess", "answer", "split")

Sources = dict[str, list[Column]]


def standardize(
    table: pd.DataFrame,
    named: dict[str, Names],
    eos: Any,
    chars: bool,
    *,
    decimal: str | None = None,
    meaning_separator: str | None = None,
) -> tuple[pd.DataFrame, str]:
    """The log, and what its guesses are: a "meaning", or an "index" that names the answer.

    The log's `attrs["emcom"]` has the notes and facts that came of reading it.
    """
    sources = _sources(table, named)
    messages, info = read_messages(sources["message"], eos, chars, decimal)
    log: dict[str, list[Any]] = {"message": messages}
    meanings = None
    if columns := sources.get("meaning"):
        meanings = read_attributes(columns, choose_layout(columns, meaning_separator, decimal))
        refuse_gaps(meanings)
        log["meaning"] = meanings.rows
        info["notes"] += meaning_notes(meanings, meaning_separator, decimal)
        if len(columns) > 1 and set(meanings.widths) == {len(columns)}:
            info["meaning_columns"] = [str(column.name) for column in columns]
        guessed_codes = meanings.layout.mark == CHARACTERS and meaning_separator is None
        if guessed_codes and are_numbers(columns[0].texts()):
            info["digit_codes"] = True
    for role in ("concept", "split"):
        if role in sources:
            log[role] = labels(sources[role])
            info["notes"] += spelling_notes(log[role])
    if "concept" not in log and meanings:
        mark = " " if meanings.layout.mark in (None, WHOLE) else meanings.layout.mark
        log["concept"] = [str(mark).join(map(str, meaning)) for meaning in meanings.rows]
    if "concept" not in log and len(table.columns) > len(sources["message"]):
        info["notes"].append(
            "no column holds meanings, so only the messages are scored; pass --meaning or "
            f"--concept to name one of {', '.join(listed(list(table.columns)))}"
        )
    kind = _add_guesses(log, sources, meanings) if "guess" in sources else "meaning"
    if "answer" in log:
        info["notes"] += _guess_slips(log["guess"], log["answer"])
    kept = table.loc[:, ~table.columns.duplicated()]
    extras = {
        name: [None if cell is ABSENT else cell for cell in kept[name]]
        for name in kept.columns
        if fold(name) not in (*_ROLES, "")
    }
    frame = pd.DataFrame(log | extras)
    frame.attrs["emcom"] = info
    return frame, kind


def _sources(table: pd.DataFrame, named: dict[str, Names]) -> Sources:
    """The table's columns for each role: those named, or else the one with the role's name."""
    columns, sources = list(table.columns), {}
    claimed = {fold(name) for names in named.values() for name in split_names(names)}
    unclaimed = {fold(column) for column in columns} - claimed

    def find(name: str, role: str) -> list[Any]:
        unnamed = role == "message" and not named.get(role)
        flag = f"--{role}" + ", or add a header row if there is none" * unnamed
        return nested_columns(columns, name) or [find_column(columns, name, flag)]

    for role in _ROLES:
        names = split_names(named.get(role))
        if names or role == "message":
            sources[role] = [column for name in names or [role] for column in find(name, role)]
        elif named.get(role) is None and (role in unclaimed or nested_columns(columns, role)):
            found = [column for column in find(role, role) if fold(column) not in claimed]
            if any(_is_used(table[column]) for column in found):
                sources[role] = found
    if len(table) == 0:
        raise InputError("the log has a header and no rounds; add at least one row")
    return {role: [Column(table, name) for name in names] for role, names in sources.items()}


def _is_used(cells: pd.Series) -> bool:
    return not all(cell is ABSENT or is_blank(cell) for cell in cells)


def _add_guesses(log: dict[str, list[Any]], sources: Sources, meanings: Attributes | None) -> str:
    guess = sources["guess"]
    if "answer" in sources and len(guess) == 1:
        if meanings and _like(sources["answer"], meanings).rows == meanings.rows:
            log["guess"], log["answer"] = _like(guess, meanings).rows, meanings.rows
            return "meaning"
        for role in ("guess", "answer"):
            log[role] = read_attributes(sources[role], Layout()).rows
        return "index"
    if "concept" in sources and len(guess) == len(sources["concept"]):
        named = labels(guess)
        spelled = labels(meanings.columns) if meanings else []
        spelled += [" ".join(map(str, meaning)) for meaning in log.get("meaning", [])]
        names_concepts = not set(named).isdisjoint(log["concept"])
        if not meanings or (names_concepts and set(named).isdisjoint(spelled)):
            log["guess"] = [[label] for label in named]
            if names_concepts:
                log["answer"] = [[label] for label in log["concept"]]
            return "index"
    if not meanings:
        log["guess"] = read_attributes(guess, Layout()).rows
        return "index"
    return _add_guessed_meanings(log, _like(guess, meanings), meanings)


def _guess_slips(guesses: list[list[Any]], answers: list[list[Any]]) -> list[str]:
    """A note on the first guess that is wrong only as typing is."""
    for guess, answer in zip(guesses, answers, strict=True):
        if guess == answer or len(guess) != len(answer):
            continue
        pairs = [pair for pair in zip(guess, answer, strict=True) if pair[0] != pair[1]]
        if all(isinstance(ours, str) and loosely(ours) == loosely(right) for ours, right in pairs):
            ours, right = map(quoted, pairs[0])
            return [f"the guess {ours} counts as wrong for {right}; if it is right, spell it alike"]
    return []


def _add_guessed_meanings(log: dict[str, list], guesses: Attributes, meanings: Attributes) -> str:
    refuse_gaps(guesses)
    log["guess"] = guesses.rows
    even, width = len(meanings.widths) == 1, meanings.usual_width
    if even and guesses.usual_width != width:
        if len(guesses.columns) > 1:
            raise InputError(
                f"guesses have {guesses.usual_width} attributes and meanings {width}; "
                "give --guess a column for each one in --meaning"
            )
        return "index"
    if even and len(guesses.widths) > 1 and guesses.layout.mark != CHARACTERS:
        raise InputError(f'{guesses.odd_row()}; mend it, or ignore the guesses with --guess ""')
    log["answer"] = meanings.rows
    return "meaning"


def _like(columns: list[Column], meanings: Attributes) -> Attributes:
    """Columns that may hold meanings, read in the meanings' layout or else in their own."""
    decimal = meanings.layout.decimal
    if len(columns) == len(meanings.columns):
        read = read_attributes(columns, meanings.layout)
        if read.usual_width in meanings.widths:
            return read
    return read_attributes(columns, choose_layout(columns, None, decimal, digits=False))
