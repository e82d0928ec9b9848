"""Log the rounds of any training loop, for `emcom score`."""

from collections import deque
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper

from emcom import metrics
from emcom.metrics.errors import InputError

from ..log import Played, episode_log
from .turn_notes import TurnNotes
from .two_seats import ParallelGameEnv


class _RoundNotes:
    def __init__(self, table: ParallelGameEnv, keep_last: int | None) -> None:
        self._table = table
        self._played: deque[Played] = deque(maxlen=keep_last)
        self._count = 0

    def restart(self) -> None:
        """Nothing is kept of a round before its end."""

    def note(self, env: Any, actions: dict[str, Any], rewards: dict[str, float]) -> None:
        table: Any = self._table
        if table.guess is not None:
            self._played.append(Played(table.round, table.message, table.received, table.guess))
            self._count += 1

    def log(self) -> Any:
        if not self._played:
            return None
        steps = np.arange(self._count - len(self._played), self._count)
        return episode_log(
            self._table.game, str(self._table.metadata["name"]), [*self._played], steps
        )


def _notes_for(env: Any, keep_last: int | None) -> _RoundNotes | TurnNotes | None:
    if not isinstance(env, ParallelEnv):
        return None
    if isinstance(env.unwrapped, ParallelGameEnv) and not hasattr(env, "senders_of"):
        return _RoundNotes(env.unwrapped, keep_last)
    return TurnNotes.of(env, keep_last)


class RecordEpisodes(BaseParallelWrapper):
    """Keeps each episode, and writes them to `path` on `save()` and on `close()`.

    In a game of one message the log has a row for each round, whose number is its `step`. In a
    game of several turns, or around `with_channel`, it has a row for each message. With
    `keep_last`, only the latest episodes are kept, which bounds memory and leaves out the babble of
    early training.
    """

    def __init__(
        self, env: ParallelEnv, path: str | PathLike[str], keep_last: int | None = None
    ) -> None:
        if keep_last is not None and keep_last < 1:
            raise InputError(f"keep_last cannot be {keep_last}: it should be at least 1")
        notes = _notes_for(env, keep_last)
        if notes is None:
            raise InputError(
                'RecordEpisodes wraps an emcom game from pettingzoo.make("parallel"), or what '
                "with_channel returns"
            )
        self.path = Path(path)
        if self.path.exists():
            raise InputError(f"{self.path} exists already; choose a new file for the log")
        # Better to learn now than after training that the folder cannot be made.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(env)
        self._notes = notes

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._notes.restart()
        return super().reset(seed, options)

    def step(self, actions: dict[str, Any]) -> Any:
        result = super().step(actions)
        self._notes.note(self.env, actions, result[1])
        return result

    def save(self) -> None:
        """Write the log of the episodes so far."""
        if (log := self._notes.log()) is not None:
            metrics.write_episodes(self.path, log)

    def close(self) -> None:
        self.save()
        super().close()

    def __enter__(self) -> "RecordEpisodes":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
