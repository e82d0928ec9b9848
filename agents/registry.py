"""Learners by name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from emcom.envs import Game, SetGame
from emcom.metrics.errors import InputError, unknown_name

from .learners.gumbel_settings import GumbelSettings
from .learners.ratio_settings import RatioSettings
from .learners.sb3.settings import SB3Settings
from .plugins import import_module
from .settings import LearnerSettings

if TYPE_CHECKING:
    from .learner import Learner


@dataclass(frozen=True)
class LearnerSpec:
    entry_point: str
    settings: type[LearnerSettings]
    summary: str


LEARNERS = {
    "ratio-pg": LearnerSpec(
        "emcom.agents.learners.ratio_pg:RatioPG",
        RatioSettings,
        "PPO-style policy gradient, in turns",
    ),
    "gumbel": LearnerSpec(
        "emcom.agents.learners.gumbel:Gumbel", GumbelSettings, "straight-through Gumbel-Softmax"
    ),
    "sb3-ppo": LearnerSpec(
        "emcom.agents.learners.sb3.learner:SB3Pair",
        SB3Settings,
        "a Stable-Baselines3 model in each seat",
    ),
}


def default_learner(game: Game) -> str:
    return "gumbel" if isinstance(game, SetGame) else "ratio-pg"


def learner_settings(name: str) -> type[LearnerSettings]:
    return LEARNERS[name].settings if name in LEARNERS else learner_class(name).Settings


def learner_class(name: str) -> "type[Learner]":
    """The class behind a built-in name, or behind `module:Class`."""
    if name not in LEARNERS and ":" not in name:
        raise unknown_name("learner", name, [*LEARNERS, "module:Class"])
    from .learner import Learner

    module, _, attribute = (LEARNERS[name].entry_point if name in LEARNERS else name).partition(":")
    found = getattr(import_module(module), attribute, None)
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise InputError(f"{module} has no subclass of emcom.agents.Learner named {attribute!r}")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"the learner {name} must define {', '.join(missing)}")
    return found
