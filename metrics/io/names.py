"""Find a table's columns by the names that a user gives."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..encoding.parsing import clean
from ..errors import InputError, unknown_name

Names = str | int | Sequence[str | int] | None


def fold(name: Any) -> str:
    """A column's name without regard to letter case or stray spaces."""
    return " ".join(clean(name).split()).casefold()


def split_names(names: Names) -> list[str]:
    """A place may be given as a number."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [] if names is None else str(names).split(",")
    return [name for name in map(str, names) if name]


def find_column(columns: list[Any], name: str, flag: str, by_place: bool = True) -> Any:
    """By its name or, unless the columns are numbered already, by its place from 1."""
    matches = [column for column in columns if fold(column) == fold(name)]
    places = {str(place): column for place, column in enumerate(columns, start=1)}
    is_numbered = any(fold(column) in ("0", *places) for column in columns[:3])
    if by_place and not (matches or is_numbered) and fold(name) in places:
        return find_column(columns, str(places[fold(name)]), flag, by_place=False)
    if len(matches) > 1 and matches.count(name) != 1:
        raise InputError(f"{len(matches)} columns are named {name!r}; rename all but one")
    if not matches:
        raise InputError(f"{unknown_name('column', name, listed(columns))} (name it with {flag})")
    return name if name in matches else matches[0]


def nested_columns(columns: list[Any], name: str) -> list[Any]:
    """The columns "name.key" that a nested object became, if no column has the name itself."""
    if any(fold(column) == fold(name) for column in columns):
        return []
    return sorted((c for c in columns if fold(c).startswith(f"{fold(name)}.")), key=fold)


def listed(columns: list[Any]) -> list[str]:
    """The first names, short enough for a message."""
    return [" ".join(str(column).split())[:60] for column in columns[:40] if column != ""]
