"""Write and read episode logs: a row for each round, with facts about the game alongside."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .columns import standardize
from .egg import from_interaction, is_interaction
from .names import Names, split_names
from .parquet import is_parquet, read_parquet, write_parquet
from .selection import Where, select_rows
from .signatures import LOADING_EGG
from .tables import read_text_table

EPISODES_FILE = "episodes.parquet"
_READ_FROM = {"meaning_columns": "meaning", "chars": "message"}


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
    eos: Any = None,
    chars: bool = False,
    where: Where = None,
    encoding: str | None = None,
    decimal: str | None = None,
    meaning_separator: str | None = None,
) -> pd.DataFrame:
    """Load a log under the standard column names, with its info in `attrs["emcom"]`.

    Whatever was assumed in reading it is said in `attrs["emcom"]["notes"]`.

    Args:
        source: a run folder; a CSV, TSV, JSON, JSON Lines or Parquet file; a DataFrame; or an
            EGG Interaction.
        meaning: the columns that hold it, as a list or "a,b". `message`, `guess` and `concept`
            are given in the same way. A column that has the standard name is found without
            being named; "" ignores it.
        eos: the end symbol, which is dropped with all that follows it.
        chars: a message is a word, and its characters are the symbols.
        where: the rows to keep: "phase=say", "phase!=watch", a list of such conditions, or a
            dictionary from columns to a value or a list of values.
        encoding: of a text file, such as "cp1251".
        decimal: "," or ".", the mark before the fraction of a number.
        meaning_separator: the mark between the attributes in a cell. "" makes each character
            an attribute, and "none" keeps the cell whole.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal is {decimal!r}; give ',' or '.'")
    if decimal is not None and decimal == meaning_separator:
        raise InputError(f"--decimal and --meaning-separator are both {decimal!r}; change one")
    named = {"meaning": meaning, "message": message, "guess": guess, "concept": concept}
    spelling = {"decimal": decimal, "meaning_separator": meaning_separator}
    as_stored = not chars and all(v is None for v in (eos, *named.values(), *spelling.values()))

    def as_log(table: pd.DataFrame, info: dict[str, Any], is_log: bool) -> pd.DataFrame:
        notes = list(info.get("notes", []))
        # A new frame has no attrs, which pandas would deep-copy each time that a column is taken.
        log = select_rows(pd.DataFrame(table, copy=False), where, notes)
        if not is_log:
            log, kind = standardize(log, named, eos, chars, **spelling)
            notes += log.attrs["emcom"].pop("notes")
            # These describe one reading of the columns, so a new reading does not inherit them.
            info = {k: v for k, v in info.items() if not (named.get(_READ_FROM.get(k, "")))}
            info = {"guess": kind} | info | log.attrs["emcom"] | ({"guess": kind} if guess else {})
        log = log.reset_index(drop=True)
        facts = {key: fact for key, fact in info.items() if key != "notes"}
        log.attrs["emcom"] = facts | ({"notes": list(dict.fromkeys(notes))} if notes else {})
        return log

    if is_interaction(source):
        log = from_interaction(source, eos=eos)
        return as_log(log, log.attrs["emcom"], is_log=True)
    if isinstance(source, pd.DataFrame):
        table = pd.DataFrame(source, copy=False).set_axis(source.index.to_flat_index())
        return as_log(table.rename_axis(index="row"), source.attrs.get("emcom") or {}, False)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise InputError(f"a {kind} is not a log; give a path, a DataFrame or an EGG Interaction")
    path = _log_file(Path(source))
    try:
        if is_parquet(path):
            table, info = read_parquet(path)
            log = as_log(table, info or {}, is_log=info is not None and as_stored)
            text_flags = {"--encoding": encoding}
            if info is not None and "env" in info and not named["meaning"]:
                text_flags |= {"--decimal": decimal, "--meaning-separator": meaning_separator}
            for flag in (flag for flag, value in text_flags.items() if value is not None):
                note = f"{flag} is for text, so it changes nothing in this Parquet file"
                log.attrs["emcom"].setdefault("notes", []).append(note)
            return log
        expected = [name for role in named for name in split_names(named[role]) or [role]]
        table = read_text_table(path, expected, encoding)
        return as_log(table, table.attrs["emcom"], is_log=False)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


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
