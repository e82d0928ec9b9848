"""Write and read episode logs: a row for each round, with facts about the game alongside."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .columns import standardize
from .egg import from_interaction, is_interaction
from .names import Names, split_names
from .parquet import is_parquet, read_parquet, write_parquet
from .reading import Reading
from .saved_as import SavedAs
from .selection import Where, chosen_rows
from .signatures import LOADING_EGG
from .tables import table_at

EPISODES_FILE = "episodes.parquet"
_USUAL = {role: [role] for role in ("meaning", "message", "guess", "concept")}
_OF_TURNS = ("episode", "sender", "action", "message")
_READ_FROM = {
    **dict.fromkeys(("meaning_columns", "digit_codes", "periods"), "meaning"),
    **dict.fromkeys(("chars", "continuous_messages"), "message"),
    "guess": "guess",
}


def write_episodes(
    path: str | os.PathLike[str], frame: pd.DataFrame, info: dict[str, Any] | None = None
) -> None:
    """Save a log as Parquet, atomically. `info` defaults to `frame.attrs["emcom"]`."""
    if "message" not in frame:
        raise InputError("a log needs a message column; add one before writing it")
    write_parquet(path, frame, frame.attrs.get("emcom", {}) if info is None else info)


def read_episodes(
    source: Any,
    *,
    meaning: Names = None,
    message: Names = None,
    guess: Names = None,
    concept: Names = None,
    correct: str | None = None,
    episode: Names = None,
    sender: str | None = None,
    action: Names = None,
    turn: str | None = None,
    generation: str | None = None,
    chain: Names = None,
    where: Where = None,
    eos: Any = None,
    sos: Any = None,
    chars: bool | None = None,
    words: bool = False,
    circular: str | Iterable[str] | Mapping[str, float] | None = None,
    decimal: str | None = None,
    meaning_separator: str | None = None,
    fold_case: bool = False,
    literal: bool = False,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Load a log under the standard column names, with its info in `attrs["emcom"]`.

    A file that could be read in two ways is refused with the argument that settles it.
    `attrs["emcom"]["notes"]` explains how the others were read.

    Args:
        source: a run folder; a file that `read_table` reads; a DataFrame; or an EGG Interaction.
        meaning: the columns that hold it, as a list or "a,b", by name or by place from 1.
            `message`, `guess` and `concept` are given in the same way. A column that has the
            standard name is found without being named; "" ignores it.
        correct: the column that says whether each round was won.
        episode: in a log with a row for each turn, the columns that tell its rounds apart. The
            turns that `where` keeps are joined into the round's message.
        sender: the column that says whose turn a row is. The turns are then not joined: the log
            has a row for each message, with what its sender and its receivers did next.
        action: with `sender`, the columns of what that agent did in the turn, if anything.
        turn: with `sender`, the column that numbers the turns, in each of which several agents may
            move at once. "none" takes the rows in their order.
        generation: the column of a transmission chain's generations.
        chain: the columns that tell several such chains apart.
        where: the rows to keep: "phase=say", "phase!=watch", a list of such conditions, or a
            dictionary from columns to a value or a list of values.
        eos: the end symbol, which is dropped with all that follows it. "none" keeps every symbol.
        sos: the start symbol, which is dropped. "none" says that there is none.
        chars: whether a message is a word, whose characters are the symbols.
        words: a message is natural language, whose words are the symbols.
        circular: attributes that wrap around, with their periods: "angle=360" or {"angle": 360}.
        decimal: "," or ".", the mark before the fraction of a number.
        meaning_separator: the mark between the attributes in a cell. "" makes each character
            an attribute, and "none" keeps the cell whole.
        fold_case: values that differ only in letter case, width or a full stop are one value.
        literal: take every cell as it is written, though it looks like a gap or a slip.
        header: whether a row names the columns. `delimiter` and `encoding` go to `read_table` too.
    """
    named = {"meaning": meaning, "message": message, "guess": guess, "concept": concept}
    named |= {"correct": correct, "episode": episode, "generation": generation, "chain": chain}
    named |= {"sender": sender, "action": action}
    reading = Reading(
        named,
        eos,
        sos,
        chars,
        words,
        decimal,
        meaning_separator,
        circular,
        fold_case,
        literal,
        turn,
    )
    if is_interaction(source):
        log = from_interaction(source, eos=eos)
        return _as_log(log, log.attrs["emcom"], where, reading, is_log=True)
    if isinstance(source, pd.DataFrame):
        table = pd.DataFrame(source, copy=False).set_axis(source.index.to_flat_index())
        info = source.attrs.get("emcom") or {}
        is_log = bool(info.get("turns")) and not _is_read_anew(reading, info)
        return _as_log(table.rename_axis(index="row"), info, where, reading, is_log)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise InputError(f"a {kind} is not a log; give a path, a DataFrame or an EGG Interaction")
    path = _log_file(Path(source))
    try:
        if is_parquet(path):
            table, stored = read_parquet(path)
            is_log = stored is not None and not _is_read_anew(reading, stored)
            _note_idle_flags(reading, "env" in (stored or {}), encoding)
            return _as_log(table, stored or {}, where, reading, is_log)
        expected = [n for role in named for n in split_names(named[role]) or _USUAL.get(role, [])]
        # With no header, a lone column of symbols looks like a column for each symbol.
        is_corpus = header is False and set(expected) <= {"1", *_USUAL}
        saved = SavedAs(tuple(expected), encoding, header, delimiter, literal, not is_corpus)
        table = table_at(path, saved)
        reading.delimiter = table.attrs["delimiter"]
        return _as_log(table, table.attrs["emcom"], where, reading, is_log=False)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _as_log(
    table: pd.DataFrame, info: dict[str, Any], where: Where, reading: Reading, is_log: bool
) -> pd.DataFrame:
    # A new frame has no attrs, which pandas would deep-copy each time that a column is taken.
    table, asked = pd.DataFrame(table, copy=False), reading.named
    spelling = {name: True for name in ("fold_case", "literal") if getattr(reading, name)}
    reading.notes[:0] = info.get("notes", [])
    reading.literal |= "env" in info or "literal" in info  # A game's own log has no slips.
    kept = chosen_rows(table, where, reading)
    if is_log:
        reading.refuse_doubts()
        log = table if kept.all() else table[kept]
    else:
        if info.get("turns") and asked.get("sender"):
            raise InputError(
                "this log has its senders and their next actions already; drop --sender"
            )
        log, found = standardize(table, kept, reading)
        # These describe one reading of the columns, so a new reading does not inherit them.
        info = {k: v for k, v in info.items() if not asked.get(_READ_FROM.get(k, ""))}
        info = {"guess": "meaning"} | found | info | spelling
    log = log.reset_index(drop=True)
    facts = {key: fact for key, fact in info.items() if key != "notes"}
    notes = list(dict.fromkeys(reading.notes))
    log.attrs["emcom"] = facts | ({"notes": notes} if notes else {})
    return log


def _is_read_anew(reading: Reading, info: dict[str, Any]) -> bool:
    """A stored log of turns knows the actions of agents that never speak, and have no rows."""
    named = {role: names for role, names in reading.named.items() if names is not None}
    is_as_stored = all(names == role and role in _OF_TURNS for role, names in named.items())
    if info.get("turns") and is_as_stored and named:
        return replace(reading, named={}, turn=None).changes_cells
    return reading.changes_cells


def _note_idle_flags(reading: Reading, is_a_games: bool, encoding: str | None) -> None:
    flags = {"--encoding": encoding}
    if is_a_games and not reading.named["meaning"]:
        flags |= {"--decimal": reading.decimal, "--meaning-separator": reading.meaning_separator}
    for flag in (flag for flag, value in flags.items() if value is not None):
        reading.notes.append(f"{flag} is for text, so it changes nothing in this Parquet file")


def _log_file(path: Path) -> Path:
    if path.is_dir():
        if (path / EPISODES_FILE).is_file():
            return path / EPISODES_FILE
        if any(any(path.glob(f"{'*/' * depth}interaction_gpu*")) for depth in range(3)):
            raise InputError(
                f"{path} holds EGG's interactions, which are pickles; if you trust one, "
                + LOADING_EGG
            )
        raise InputError(f"{path} has no {EPISODES_FILE}; give a finished run or a log file")
    if not path.is_file():
        raise InputError(f"there is no file {path}; give a run folder or a log file")
    return path
