"""Which settings nothing in a run reads, each with the reason. This loads without torch."""

import inspect
import sys
from collections.abc import Collection, Iterable, Iterator
from types import CodeType
from typing import Any

from emcom.envs import Game
from emcom.envs.rounds import ROLES, Role

from .network_names import NETWORKS, network_name, usual_network
from .plugins import is_outside

_OF_SETS = ("dropout", "self_supervision", "share_encodings", "image_pool", "base_games")
_OF_SOME_NETWORKS = ("activation", "embedding", "layer_norm", "input_std", "skip_connection")


def because(reason: str, *names: str) -> dict[str, str]:
    return dict.fromkeys(names, reason)


def idle_for_the_game(game: Game, settings: Any) -> dict[str, str]:
    """Among the networks' settings."""
    idle: dict[str, str] = {}
    declared = game.declare()
    answer, objects = declared.answer, declared.objects
    if objects is None:
        idle |= because("this game has no sets of objects", *_OF_SETS)
        has_images = "images" in (declared.speaker.kind, declared.listener.kind)
        has_vectors_to_match = answer.among and declared.listener.kind == "vectors"
        if not has_images:
            idle |= because("this game has no images and no sets of objects", "encoder")
        if not (has_images or has_vectors_to_match):
            idle |= because("this game has nothing to encode", "encoder_size")
    elif objects not in ("images", "sprites") or not (declared.world and declared.world.can_pool):
        idle |= because("this game does not generate images", "image_pool")
    if objects or not answer.among:
        idle |= because("this game leaves no choice in that", "match_objects")
    if not answer.values:
        idle |= because("this game's listener does not name attributes", "factored_guess")
    if settings.encoder in ("conv4", "resnet18"):
        idle |= because(f"the {settings.encoder} encoder has a size of its own", "encoder_size")
    if settings.encoder not in ("features", "resnet18"):
        idle |= because("only the features and resnet18 encoders use them", "resnet_weights")
    return idle


def idle_for_the_seats(settings: Any, learning: Collection[Role]) -> dict[str, str]:
    """A fixed partner reads nothing, and a seat's own value hides the shared one."""
    idle: dict[str, str] = {}
    for role in set(ROLES) - set(learning):
        own = [name for name in type(settings).model_fields if name.startswith(f"{role}_")]
        idle |= because(f"the {role} is a fixed partner", *own)
    for name in ("hidden", "learning_rate", "network"):
        if all(getattr(settings, f"{role}_{name}", None) for role in learning):
            idle |= because("each agent that learns has its own", name)
    return idle


def idle_for_the_networks(game: Game, settings: Any, learning: Collection[Role]) -> dict[str, str]:
    read: set[str] = set()
    names = {role: network_name(game, settings, role) for role in learning}
    for role, name in names.items():
        # A user's class for one seat leaves the usual network in the other.
        is_shared = not getattr(settings, f"{role}_network")
        if spec := NETWORKS.get(name, NETWORKS[usual_network(game)] if is_shared else None):
            read |= set(getattr(spec, f"{role}_reads"))
    reason = f"the network {' and '.join(dict.fromkeys(names.values()))} has no use for it"
    idle = because(reason, *(name for name in _OF_SOME_NETWORKS if name not in read))
    if settings.init_std:
        idle |= because("init_std draws every layer anew", "input_std")
    return idle


def mentioned_by(parts: Iterable[Any]) -> set[str]:
    """Every name in the code of a user's parts, since any setting among them may be read there."""
    found: set[str] = set()
    for part in parts:
        kind = part if isinstance(part, type) or inspect.isfunction(part) else type(part)
        seats = [getattr(kind, role, None) for role in ROLES]
        classes = [c for k in (kind, *seats) if isinstance(k, type) for c in k.__mro__]
        own = [c for c in classes if is_outside(c) or _is_a_built_in_network(c)]
        module = vars(sys.modules.get(kind.__module__, inspect)) if is_outside(kind) else {}
        helpers = [f for f in module.values() if getattr(f, "__module__", "") == kind.__module__]
        classes = [*own, *(helper for helper in helpers if isinstance(helper, type))]
        for member in (kind, *helpers, *(m for c in classes for m in vars(c).values())):
            function = getattr(member, "fget", getattr(member, "func", member))
            if inspect.isfunction(function := getattr(function, "__func__", function)):
                found.update(_names(function.__code__))
    return found


def _is_a_built_in_network(kind: type) -> bool:
    return any(spec.entry_point.startswith(f"{kind.__module__}:") for spec in NETWORKS.values())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str):
            yield constant
