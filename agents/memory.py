"""Refuse networks and batches that would not fit in memory, before building them."""

import math

from gymnasium import spaces

from emcom.envs import Game
from emcom.envs.declaration import holds_images
from emcom.envs.rounds import ROLES, Role
from emcom.metrics.errors import InputError

from .settings.base import NetworkSettings
from .settings.encoder_names import is_frozen
from .settings.network_names import MLPS, network_name

MAX_PARAMETERS = 200_000_000
MAX_BATCH_VALUES = 500_000_000

# A weight has a gradient and two moments, and is copied for the best state and for a checkpoint.
_BYTES_A_PARAMETER = 64
# A value of a batch has its noise, its softmax and their gradients.
_BYTES_A_VALUE = 32


def values_a_round(game: Game, hidden: int = 1, by_attribute: bool = False) -> int:
    """Roughly how many numbers the networks hold for one round, leaving a set's images aside."""
    channel, declared = game.channel, game.declare()
    steps = channel.length if declared.world else 1
    seen = 0 if declared.world else sum(_view_size(game, role, images=True) for role in ROLES)
    answers = _answer_size(game, by_attribute)
    return channel.length * channel.symbols + seen + answers + 8 * steps * hidden


def parameter_count(game: Game, settings: NetworkSettings) -> int:
    """Roughly, of both agents."""
    return sum(_parameters(game, settings.for_seat(role), role) for role in ROLES)


def state_values(game: Game, settings: NetworkSettings) -> int:
    """Roughly how many numbers the hidden layers hold for a batch."""
    hidden = max(settings.for_seat(role).hidden for role in ROLES)
    if _network(game, settings, "speaker") == "pursuit":  # It tries each word on each object.
        tried = game.channel.length * game.channel.symbols * game.declare().answer.size
        return 2 * settings.batch_size * tried
    in_steps = any(_network(game, settings, role) not in MLPS for role in ROLES)
    return 8 * settings.batch_size * hidden * (game.channel.length if in_steps else 1)


def check_size(game: Game, settings: NetworkSettings, share_images: bool = True) -> None:
    world, parameters = game.declare().world, parameter_count(game, settings)
    batch = settings.batch_size * values_a_round(game, 0, settings.factored_guess)
    states, pixels = state_values(game, settings), 0
    if world and not (share_images and world.can_pool) and not is_frozen(settings.encoder):
        objects = settings.batch_size * game.declare().answer.size
        objects = min(objects, world.fixed_objects or objects) if share_images else objects
        pixels = objects * math.prod(world.object_space.shape)
    if parameters > MAX_PARAMETERS:
        raise InputError(
            f"the agents would have about {parameters:,} parameters, too many for memory: the "
            f"limit is {MAX_PARAMETERS:,}; lower hidden, or the size of the game or its channel"
        )
    if (values := batch + states + pixels) > MAX_BATCH_VALUES:
        raise InputError(
            f"a batch would hold about {values:,} values, too many for memory: the limit is "
            f"{MAX_BATCH_VALUES:,}; lower batch_size, or the size of the game or its channel"
        )
    need = (_BYTES_A_PARAMETER * parameters + _BYTES_A_VALUE * batch + 8 * (states + pixels)) / 1e9
    if 0 < settings.max_memory_gb < need:
        raise InputError(
            f"training would need about {need:.1f} GB of memory, and the limit is "
            f"{settings.max_memory_gb:g}; lower hidden, batch_size, or the size of the game or its "
            "channel, or raise max_memory_gb if the machine has more"
        )


def _parameters(game: Game, settings: NetworkSettings, role: Role) -> int:
    channel, hidden, size = game.channel, settings.hidden, settings.encoder_size
    if world := game.declare().world:
        inputs = math.prod(world.object_space.shape) if settings.encoder == "linear" else size
        ends = size * (inputs + 2 * hidden)
    else:
        ends = hidden * _view_size(game, role, images=settings.encoder == "linear")
        ends += hidden * _answer_size(game, settings.factored_guess) * (role == "listener")
    network = _network(game, settings, role)
    if network in MLPS:
        return ends + hidden * channel.length * channel.symbols
    if network == "transformer":
        return ends + hidden * (6 * hidden + channel.length + 2 * channel.symbols)
    gates, embedding = 4 if network == "lstm" else 3, settings.embedding
    symbols = channel.symbols * (embedding + hidden * (role == "speaker"))
    return ends + gates * hidden * (hidden + embedding) + symbols


def _network(game: Game, settings: NetworkSettings, role: Role) -> str:
    """Stable-Baselines3's policies are MLPs."""
    return network_name(game, settings, role) if hasattr(settings, "network") else "mlp"


def _view_size(game: Game, role: Role, images: bool) -> int:
    among = game.declare().answer.among
    return sum(
        math.prod(space.shape or ()) if key == among else spaces.flatdim(space)
        for key, space in game.view_spaces(role).items()
        if images or not holds_images(space)
    )


def _answer_size(game: Game, by_attribute: bool) -> int:
    answer = game.declare().answer
    return (
        len(answer.values) * max(answer.values) if by_attribute and answer.values else answer.size
    )
