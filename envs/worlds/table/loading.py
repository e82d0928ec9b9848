"""Read a table once, however many games are made over it, and say what was left out."""

import hashlib
import warnings
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from emcom.metrics.errors import InputError
from emcom.metrics.io.names import split_names
from emcom.metrics.io.saved_as import SavedAs

from .source import Source, check_bytes, from_file, is_npy
from .table import Choices, Table, read_columns


def load(data: Path | Source, choices: Choices, saved: SavedAs, setting: str = "data") -> Table:
    if isinstance(data, Source):
        return _announced(read_columns(data, choices))
    if not data.is_file():
        raise InputError(f"there is no file {data}; point {_flagged(setting)} at your table")
    try:
        check_bytes(data.stat().st_size)
        with data.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        return _read(data, digest, choices, saved)
    except InputError as error:
        raise InputError(f"{data}: {str(error).removeprefix(f'{data}: ')}") from None


def load_column(given: str | Source | None, setting: str, things: str) -> str | Source | None:
    """Classes and weights are often saved in a .npy file of their own."""
    if not is_npy(given):
        return given
    if not (path := Path(str(given))).is_file():
        raise InputError(f"there is no file {path}; point {_flagged(setting)} at your {things}")
    try:
        return from_file(path, SavedAs())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@lru_cache(maxsize=2)
def _read(path: Path, digest: bytes, choices: Choices, saved: SavedAs) -> Table:
    """`digest` is here so that a file that has changed is read again."""
    apart = [name for name in (choices.label, choices.weights) if isinstance(name, str)]
    named = [*apart, *choices.columns, *choices.ignore, *choices.categorical]
    expected = (*named, *split_names(",".join(named)))
    source = from_file(path, replace(saved, expected=expected), choices.columns)
    return _announced(read_columns(source, choices))


def _flagged(setting: str) -> str:
    return f"{setting} (--{setting.replace('_', '-')})"


def _announced(table: Table) -> Table:
    if table.left_out:
        text = ", ".join(
            f"{repr(name) if name else 'the nameless column'} ({why})"
            for name, why in table.left_out.items()
        )
        count = len(table.features)
        taken = "1 column was" if count == 1 else f"{count:,} columns were"
        rest = f"{taken} taken; to choose them, set columns"
        warnings.warn(f"not taken as features: {text}. {rest}", stacklevel=2)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return table
