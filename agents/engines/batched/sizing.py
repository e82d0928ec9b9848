"""How many seeds to stack, and how far ahead to deal. This loads without torch."""

from typing import Any

import numpy as np

from emcom.envs import Game

from ...memory import values_a_round

_VALUES_DEALT_AHEAD, _MOST_STEPS_AHEAD = 2**18, 100


def steps_ahead(game: Game, settings: Any) -> int:
    a_batch = settings.batch_size * values_a_round(game, 0, settings.factored_guess)
    return int(np.clip(_VALUES_DEALT_AHEAD // a_batch, 1, _MOST_STEPS_AHEAD))
