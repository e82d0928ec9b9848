"""Refuse networks and batches that would not fit in memory, before building them."""

import math

from gymnasium import spaces

from emcom.envs import Game, SetGame
from emcom.metrics.errors import InputError

from .settings import NetworkSettings

MAX_PARAMETERS = 200_000_000
MAX_BATCH_VALUES = 500_000_000


def values_a_round(game: Game, hidden: int = 1) -> int:
    """Roughly how many numbers the networks hold for one round, leaving images aside."""
    channel = game.channel
    steps = channel.length if isinstance(game, SetGame) else 1
    guesses = spaces.flatdim(game.guess_space())
    return channel.length * channel.symbols + guesses + 8 * steps * hidden


def check_size(game: Game, settings: NetworkSettings, share_images: bool = True) -> None:
    channel, hidden = game.channel, settings.hidden
    batch = settings.batch_size * values_a_round(game, hidden)
    if isinstance(game, SetGame):
        gru = 3 * hidden * (hidden + settings.embedding)
        parameters = 2 * gru + channel.symbols * (hidden + 2 * settings.embedding)
        parameters += settings.encoder_size * (2 * settings.encoder_size + 3 * hidden)
        if not share_images and settings.encoder != "features":
            batch += settings.batch_size * game.set_size * math.prod(game.world.object_space.shape)
    else:
        seen = sum(map(spaces.flatdim, game.view_spaces("speaker").values()))
        parameters = hidden * (seen + 2 * values_a_round(game))
    if parameters > MAX_PARAMETERS:
        raise InputError(
            f"the agents would have about {parameters:,} parameters, too many for memory: the "
            f"limit is {MAX_PARAMETERS:,}; lower hidden, or the size of the game or its channel"
        )
    if batch > MAX_BATCH_VALUES:
        raise InputError(
            f"a batch would hold about {batch:,} values, too many for memory: the limit is "
            f"{MAX_BATCH_VALUES:,}; lower batch_size, or the size of the game or its channel"
        )
