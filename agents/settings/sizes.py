"""How many numbers a game's rounds take, whatever networks play them."""

import math

from gymnasium import spaces

from emcom.envs import Game
from emcom.envs.rounds import ROLES, Role
from emcom.metrics.errors import InputError

from .base import NetworkSettings
from .encoder_names import is_frozen

MAX_BATCH_VALUES = 500_000_000


def values_a_round(game: Game, hidden: int = 1, by_attribute: bool = False) -> int:
    """Roughly how many numbers the networks hold for one round, leaving a set's images aside."""
    channel, declared = game.channel, game.declare()
    steps = channel.length if declared.world else 1
    seen = 0 if declared.world else sum(_view_size(game, role) for role in ROLES)
    answers = _answer_size(game, by_attribute)
    return channel.length * channel.symbols + seen + answers + 8 * steps * hidden


def check_batch(game: Game, settings: NetworkSettings, share_images: bool = True) -> None:
    """Refuse a batch that could not even be dealt."""
    declared, rounds = game.declare(), settings.rounds_a_batch
    values, world = rounds * values_a_round(game, 0, settings.factored_guess), declared.world
    if world and not (share_images and world.can_pool) and not is_frozen(settings.encoder):
        objects = rounds * (declared.answer.size if declared.listener.in_set else 1)
        objects = min(objects, world.fixed_objects or objects) if share_images else objects
        values += objects * math.prod(world.object_space.shape)
    if values > MAX_BATCH_VALUES:
        raise InputError(
            f"a batch would hold about {values:,} values, too many for memory: the limit is "
            f"{MAX_BATCH_VALUES:,}; lower batch_size, or the size of the game or its channel"
        )


def _view_size(game: Game, role: Role) -> int:
    among = game.declare().answer.among
    return sum(
        math.prod(space.shape or ()) if key == among else spaces.flatdim(space)
        for key, space in game.view_spaces(role).items()
    )


def _answer_size(game: Game, by_attribute: bool) -> int:
    answer = game.declare().answer
    return (
        len(answer.values) * max(answer.values) if by_attribute and answer.values else answer.size
    )
