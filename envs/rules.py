"""What a run asks of every game, whether it has one message or several turns."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from .rounds import Split
from .settings import Settings

VocabSize = Annotated[int, Field(ge=1, le=100_000)]
MessageLength = Annotated[int, Field(ge=1, le=1_000)]


class Rules(Settings):
    """The base of `Game` and of `TeamGame`, whose subclasses may override any of these."""

    def check_split(self, split: Split) -> None:
        """Raise an `InputError` if there is not enough data to deal `split`."""

    def fingerprint(self) -> dict[str, Any]:
        """Plain data that changes if the game's outside data or its split does."""
        return {}

    def as_recorded(self, fingerprint: dict[str, Any]) -> Self:
        """The game without data that was added since `fingerprint`, if it can leave that out."""
        return self

    def self_contained(self, folder: Path) -> Self:
        """The game with any data that is only in memory saved in `folder`, which it makes."""
        return self

    def idle_settings(self) -> dict[str, str]:
        """The settings that make no difference to this game, each with the reason."""
        return {}

    def implied_settings(self) -> list[str]:
        """A sentence on each setting whose value follows from another one's."""
        return []

    def warn_if_channel_is_narrow(self) -> None:
        """Warn if the agents cannot say all that they need to."""
