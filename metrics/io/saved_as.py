"""What a user has said about how a table was saved."""

from dataclasses import dataclass
from functools import cached_property

from .names import fold


@dataclass(frozen=True)
class SavedAs:
    expected: tuple[str, ...] = ()
    """Columns that may be there, by name or by place."""
    encoding: str | None = None
    header: bool | None = None
    """Whether a row names the columns. With None the file has to show it."""
    delimiter: str | None = None
    literal: bool = False
    may_part_at_spaces: bool = True

    @cached_property
    def names(self) -> set[str]:
        """Those that tell the header from a title. A number may as well be a value."""
        named = {fold(name) for name in self.expected if not name.strip().isdecimal()}
        return set() if self.header is False else named

    @property
    def has_places(self) -> bool:
        return any(name.strip().isdecimal() for name in self.expected)
