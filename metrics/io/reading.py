"""How a log's cells are to be read, and what came up in reading them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from .doubts import OR_LITERAL, gap_mark_among, loosely, quoted, twins_among
from .names import Names

_DOUBTS_SHOWN = 3


@dataclass
class Reading:
    """The fields up to `turn` are the arguments of `read_episodes`."""

    named: dict[str, Names] = field(default_factory=dict)
    """For each role, the columns that were given."""
    eos: Any = None
    sos: Any = None
    chars: bool | None = None
    words: bool = False
    decimal: str | None = None
    meaning_separator: str | None = None
    circular: Any = None
    fold_case: bool = False
    literal: bool = False
    turn: str | None = None
    delimiter: str | None = None
    """Between the cells of the file."""
    has_ends: bool = False
    """Whether an end symbol was found, so that no other can be one."""
    notes: list[str] = field(default_factory=list)
    """They explain a number that is right."""
    doubts: list[str] = field(default_factory=list)
    """Each could make a number wrong, so they end in a refusal."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}; give ',' or '.'")
        if self.decimal is not None and self.decimal == self.meaning_separator:
            raise InputError(
                f"--decimal and --meaning-separator are both {self.decimal!r}; change one"
            )
        if self.turn is not None and not self.named.get("sender"):
            raise InputError("--turn needs --sender, the column that says who moved")
        if self.chars and self.words:
            raise InputError("--chars and --words divide a message in two ways; keep one")

    @property
    def changes_cells(self) -> bool:
        given = (self.eos, self.sos, self.decimal, self.meaning_separator, *self.named.values())
        flags = (self.chars, self.words, self.circular, self.fold_case)
        return any(flags) or any(value is not None for value in given)

    def spelled(self, value: Any) -> Any:
        return loosely(value) if self.fold_case and isinstance(value, str) else value

    def doubt_twins(self, values: Iterable[Any]) -> None:
        if not self.fold_case and (twins := twins_among(values)):
            self.doubts.append(twins)

    def doubt_gaps(self, values: Collection[Any], column: Any) -> None:
        if (mark := gap_mark_among(values)) is not None:
            self.doubts.append(
                f"{quoted(mark)} in column {column!r} may mark a missing value "
                f"(--where '{column}!={mark}' leaves those rows out)"
            )

    def refuse_doubts(self) -> None:
        if (doubts := list(dict.fromkeys(self.doubts))) and not self.literal:
            more = [f"and {len(doubts) - _DOUBTS_SHOWN} more"] * (len(doubts) > _DOUBTS_SHOWN)
            raise InputError(
                f"{'; '.join([*doubts[:_DOUBTS_SHOWN], *more])}; mend that, {OR_LITERAL}"
            )
