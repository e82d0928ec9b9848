"""The check that a stored file is of a format that this release can read."""

from pathlib import Path
from typing import Any

from ..errors import InputError


def check_format(found: Any, newest: int, path: Path | str) -> None:
    if found not in range(1, newest + 1):
        raise InputError(
            f"{path} has format {found!r}, and this emcom reads up to {newest}; upgrade emcom"
        )
