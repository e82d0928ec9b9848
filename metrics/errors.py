"""The one error that means "the input is wrong", as opposed to "emcom is wrong"."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake that the user can mend. The message is one line: the cause, then the remedy."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return InputError(f"unknown {kind} {name!r}; did you mean {by_folded[nearest[0]]!r}?")
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(by_folded.values())}")
