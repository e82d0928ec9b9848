"""How many seeds to stack, and how far ahead to deal. This loads without torch."""

from typing import Any

import numpy as np

from emcom.envs import Game
from emcom.envs.rounds import ROLES

from ...settings.network_names import MLPS, network_name
from ...settings.sizes import values_a_round
from ...settings.team import values_of_an_episode

FEWEST_SEEDS = 4
"""Pairs so large that fewer are best stacked gain nothing from it."""
_MOST_SEEDS, _MOST_SEEDS_ON_A_GPU = 256, 1_024
# Past this many values in a step, a CPU gains nothing from more seeds, and its caches overflow.
_VALUES_A_STEP = 2**24
_VALUES_DEALT_AHEAD, _MOST_STEPS_AHEAD = 2**18, 100

_BYTES_A_RUN = 2_000_000  # Its modules, its validation rounds and its history.


def steps_ahead(game: Game, settings: Any) -> int:
    return int(np.clip(_VALUES_DEALT_AHEAD // _dealt(game, settings), 1, _MOST_STEPS_AHEAD))


def best_width(game: Game, settings: Any, on_gpu: bool = False) -> int:
    """The number of seeds at which a batch is fastest, if memory allows."""
    if on_gpu:
        return _MOST_SEEDS_ON_A_GPU
    return int(np.clip(_VALUES_A_STEP // _step_values(game, settings), 1, _MOST_SEEDS))


def seeds_that_fit(game: Game, settings: Any, free_bytes: float, bytes_in_training: float) -> int:
    """`bytes_in_training` is what one seed's agents and batch take."""
    if settings.max_memory_gb:
        free_bytes = min(free_bytes, settings.max_memory_gb * 1e9)
    ahead = 0 if settings.is_for_teams else 8 * steps_ahead(game, settings) * _dealt(game, settings)
    return max(1, int(free_bytes // (_BYTES_A_RUN + bytes_in_training + ahead)))


def _step_values(game: Any, settings: Any) -> int:
    """Roughly the inputs, the hidden states and the weights. Only speed rests on this."""
    if settings.is_for_teams:
        return 3 * settings.batch_size * values_of_an_episode(game, settings)
    hidden = max(settings.for_seat(role).hidden for role in ROLES)
    in_steps = any(network_name(game, settings, role) not in MLPS for role in ROLES)
    states = 8 * settings.batch_size * hidden * (game.channel.length if in_steps else 1)
    weights = hidden * (values_a_round(game, 0, settings.factored_guess) + 6 * hidden * in_steps)
    return _dealt(game, settings) + states + weights


def _dealt(game: Game, settings: Any) -> int:
    """Roughly the values of a batch, with a set's objects and their embeddings."""
    values, declared = values_a_round(game, 0, settings.factored_guess), game.declare()
    if world := declared.world:
        each = int(np.prod(world.object_space.shape)) + settings.encoder_size
        shown = declared.answer.size * declared.listener.in_set
        values += (shown + (1 if declared.target_only else shown)) * each
    return settings.batch_size * values
