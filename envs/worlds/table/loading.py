"""Read a table once, however many games are made over it, and say what was left out."""

import hashlib
import warnings
from functools import lru_cache
from pathlib import Path

from emcom.metrics.errors import InputError

from .source import Source, check_bytes, from_file
from .table import Choices, Table, read_columns


def load(data: Path | Source, choices: Choices, encoding: str | None, header: bool) -> Table:
    if isinstance(data, Source):
        return _announced(read_columns(data, choices))
    if not data.is_file():
        raise InputError(f"there is no file {data}; point data (--data) at your table")
    try:
        check_bytes(data.stat().st_size)
        with data.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        return _read(data, digest, choices, encoding, header)
    except InputError as error:
        raise InputError(f"{data}: {str(error).removeprefix(f'{data}: ')}") from None


@lru_cache(maxsize=2)
def _read(path: Path, digest: bytes, choices: Choices, encoding: str | None, header: bool) -> Table:
    """`digest` is here so that a file that has changed is read again."""
    label = [choices.label] if isinstance(choices.label, str) else []
    expected = [*label, *choices.columns, *choices.ignore, *choices.categorical]
    return _announced(read_columns(from_file(path, expected, encoding, header), choices))


def _announced(table: Table) -> Table:
    if table.left_out:
        text = ", ".join(
            f"{repr(name) if name else 'the nameless column'} ({why})"
            for name, why in table.left_out.items()
        )
        rest = f"{len(table.features):,} columns were taken; to choose them, set columns"
        warnings.warn(f"not taken as features: {text}. {rest}", stacklevel=2)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return table
