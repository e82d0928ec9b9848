"""How many copies of a game fit in memory."""

import math

import numpy as np
from gymnasium import spaces

from emcom.metrics.errors import InputError

from ..game import Game
from ..rounds import ROLES

MAX_OBSERVATION_BYTES = 2**29
# Small arrays of each copy's reward, flags and infos, which outweigh a small observation.
_OTHER_BYTES_A_COPY = 256


def check_copies(observation_space: spaces.Dict, copies: int, game: Game | None = None) -> None:
    """Refuse a batch that would not fit in memory. With `game`, its rounds count too."""
    one = _OTHER_BYTES_A_COPY + sum(
        math.prod(space.shape or ()) * np.dtype(space.dtype).itemsize
        for space in observation_space.values()
    )
    if game is not None:
        views = [space for role in ROLES for space in game.view_spaces(role).values()]
        # Vectors and images are made only for the seat that observes them.
        dealt = [space for space in views if not isinstance(space, spaces.Box)]
        played = [game.action_space(role) for role in ROLES]
        one += sum(8 * math.prod(space.shape or ()) for space in dealt + played)
    most = MAX_OBSERVATION_BYTES // one
    if not isinstance(copies, int | np.integer) or not 1 <= copies <= most:
        shown = f"{copies:,}" if isinstance(copies, int) else repr(copies)
        raise InputError(
            f"cannot run {shown} copies of this game at once; each takes {one:,} bytes of "
            f"memory, so give a whole number from 1 to {most:,}"
        )
