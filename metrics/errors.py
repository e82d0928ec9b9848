"""The one error that means "the input is wrong", as opposed to "emcom is wrong"."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

_NO_ROOM = {errno.ENOSPC: "the disk is full", errno.EDQUOT: "your disk quota is used up"}


class InputError(ValueError):
    """A mistake that the user can mend. The message is one line: the cause, then the remedy."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InputError(fault)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return InputError(f"unknown {kind} {name!r}; did you mean {by_folded[nearest[0]]!r}?")
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(by_folded.values())}")


def as_path(value: object, what: str) -> Path:
    """`what` is the thing that the path should lead to, as in "run"."""
    if not isinstance(value, str | PathLike):
        raise InputError(f"{value!r:.60} is not the path of a {what}; give one, as text or a Path")
    return Path(value).expanduser()


def lack_of_room(error: OSError) -> str | None:
    """The cause and the remedy, if a write failed for lack of room."""
    # `shutil.copytree` keeps only the text of its errors.
    codes = [code for code in _NO_ROOM if code == error.errno or f"[Errno {code}]" in str(error)]
    cause = _NO_ROOM[codes[0]] if codes else None
    return cause and f"{cause}; free some space there or write elsewhere, and try again"


def explain_os_error(error: OSError) -> str:
    """One line that names the place, where the error knows it."""
    reason = lack_of_room(error) or error.strerror or str(error)
    return f"{error.filename}: {reason}" if error.filename else reason
