"""How many seeds to stack, and how far ahead to deal. This loads without torch."""

from typing import Any

import numpy as np

from emcom.envs import Game

from ...memory import parameter_count, state_values, values_a_round

FEWEST_SEEDS = 4
"""With fewer, mapping a step costs more than it saves."""
_MOST_SEEDS, _MOST_SEEDS_ON_A_GPU = 256, 1_024
# Past this many values in a step, a CPU gains nothing from more seeds, and its caches overflow.
_VALUES_A_STEP = 2**24
_VALUES_DEALT_AHEAD, _MOST_STEPS_AHEAD = 2**18, 100

# A weight has a gradient and two moments, and all are copied for the best state and to restack.
_BYTES_A_PARAMETER = 48
_BYTES_A_VALUE = 32
_BYTES_A_RUN = 2_000_000  # Its modules, its validation rounds and its history.


def steps_ahead(game: Game, settings: Any) -> int:
    return int(np.clip(_VALUES_DEALT_AHEAD // _dealt(game, settings), 1, _MOST_STEPS_AHEAD))


def best_width(game: Game, settings: Any, on_gpu: bool = False) -> int:
    """The number of seeds at which a batch is fastest, if memory allows."""
    if on_gpu:
        return _MOST_SEEDS_ON_A_GPU
    return int(np.clip(_VALUES_A_STEP // _step_values(game, settings), 1, _MOST_SEEDS))


def seeds_that_fit(game: Game, settings: Any, free_bytes: float, pairs: int = 1) -> int:
    """`pairs` is the size of a population's larger seat."""
    if settings.max_memory_gb:
        free_bytes = min(free_bytes, settings.max_memory_gb * 1e9)
    waiting = (pairs - 1) * _BYTES_A_PARAMETER * parameter_count(game, settings)
    return max(1, int(free_bytes // (bytes_a_seed(game, settings) + waiting)))


def bytes_a_seed(game: Game, settings: Any) -> int:
    ahead = 8 * steps_ahead(game, settings) * _dealt(game, settings)
    in_a_step = _BYTES_A_VALUE * (_dealt(game, settings) + state_values(game, settings))
    return _BYTES_A_RUN + _BYTES_A_PARAMETER * parameter_count(game, settings) + in_a_step + ahead


def _step_values(game: Game, settings: Any) -> int:
    return parameter_count(game, settings) + _dealt(game, settings) + state_values(game, settings)


def _dealt(game: Game, settings: Any) -> int:
    """Roughly the values of a batch, with a set's objects and their embeddings."""
    values, declared = values_a_round(game, 0, settings.factored_guess), game.declare()
    if world := declared.world:
        each = int(np.prod(world.object_space.shape)) + settings.encoder_size
        values += 2 * declared.answer.size * each
    return settings.batch_size * values
