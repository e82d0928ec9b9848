"""Make a seat's network from the settings."""

from typing import Any

from torch import nn

from emcom.envs import Game
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError

from ..plugins.state import check_registered
from ..settings.base import GradientSettings
from ..settings.network_names import NETWORKS, network_name
from ..settings.part_names import load_part
from .base import Agent, Listener, Speaker
from .object_store import ObjectStore
from .resnet import ResNet18
from .seats import Network

_NORMALISERS = (nn.LayerNorm, nn.GroupNorm, nn.BatchNorm1d, nn.BatchNorm2d)
_BASES = {"speaker": Speaker, "listener": Listener}


def build_agent(
    game: Game, settings: GradientSettings, role: Role, store: ObjectStore | None
) -> Agent:
    kind = network_class(game, settings, role)
    agent: Agent = kind(game, settings, store)
    check_registered(agent)
    if settings.init_std:
        draw_weights(agent, settings.init_std)
    return agent


def network_class(game: Game, settings: GradientSettings, role: Role) -> Any:
    name = network_name(game, settings, role)
    setting = f"{role}_network" if getattr(settings, f"{role}_network") else "network"
    found = load_part(NETWORKS[name].entry_point if name in NETWORKS else name, setting)
    if isinstance(found, type) and issubclass(found, Network):
        found = getattr(found, role, None)
    elif _is_for_the_other_seat(found, role) and setting == "network":
        return network_class(game, settings.model_copy(update={"network": ""}), role)
    if not (isinstance(found, type) and issubclass(found, _BASES[role])):
        raise InputError(
            f"the network {name} has no {role}; give a subclass of emcom.agents."
            f"{role.title()}Network, or of emcom.agents.Network with one as its `{role}`"
        )
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"the {role} of the network {name} must define {', '.join(missing)}")
    return found


def draw_weights(module: nn.Module, std: float) -> None:
    """Redraw weights, and leave biases, normalisers and a pretrained encoder as they are."""
    if isinstance(module, (*_NORMALISERS, ResNet18)):
        return
    for name, parameter in module.named_parameters(recurse=False):
        if "bias" not in name:
            nn.init.normal_(parameter, std=std)
    for child in module.children():
        draw_weights(child, std)


def _is_for_the_other_seat(found: Any, role: Role) -> bool:
    other = Listener if role == "speaker" else Speaker
    return isinstance(found, type) and issubclass(found, other)
