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
from .two_seats import ParallelGameEnv


class RecordEpisodes(BaseParallelWrapper):
    """Keeps each finished round, and writes them to `path` on `save()` and on `close()`.

    The log's `step` is the round's number. With `keep_last`, only the latest rounds are kept,
    which bounds memory and leaves out the babble of early training.
    """

    def __init__(
        self, env: ParallelEnv, path: str | PathLike[str], keep_last: int | None = None
    ) -> None:
        if not isinstance(env.unwrapped, ParallelGameEnv):
            raise InputError('RecordEpisodes wraps an emcom game from pettingzoo.make("parallel")')
        if keep_last is not None and keep_last < 1:
            raise InputError(f"keep_last cannot be {keep_last}: it should be at least 1")
        self.path = Path(path)
        if self.path.exists():
            raise InputError(f"{self.path} exists already; choose a new file for the log")
        # Better to learn now than after training that the folder cannot be made.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(env)
        self._played: deque[Played] = deque(maxlen=keep_last)
        self._count = 0

    def step(self, actions: dict[str, Any]) -> Any:
        result = super().step(actions)
        table = self.env.unwrapped
        if table.guess is not None:
            self._played.append(Played(table.round, table.message, table.received, table.guess))
            self._count += 1
        return result

    def save(self) -> None:
        """Write the log of the rounds so far."""
        if self._played:
            table = self.env.unwrapped
            steps = np.arange(self._count - len(self._played), self._count)
            log = episode_log(table.game, table.metadata["name"], list(self._played), steps)
            metrics.write_episodes(self.path, log)

    def close(self) -> None:
        self.save()
        super().close()

    def __enter__(self) -> "RecordEpisodes":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
