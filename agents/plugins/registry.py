"""Learners by name."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from emcom.envs import Game
from emcom.metrics.errors import InputError, unknown_name

from ..settings.base import LearnerSettings
from ..settings.gumbel import GumbelSettings
from ..settings.part_names import load_part, name_of
from ..settings.presets import is_small
from ..settings.ratio_pg import RatioSettings
from ..settings.reinforce import ReinforceSettings
from ..settings.sb3 import SB3Settings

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
    "reinforce": LearnerSpec(
        "emcom.agents.learners.reinforce:Reinforce",
        ReinforceSettings,
        "the speaker by policy gradient, the listener by cross-entropy",
    ),
    "sb3-ppo": LearnerSpec(
        "emcom.agents.learners.sb3.learner:SB3Pair",
        SB3Settings,
        "a Stable-Baselines3 model in each seat",
    ),
}


def default_learner(game: Game, needs: Collection[str] = (), fixed_listener: bool = False) -> str:
    """The learner that suits the game best, among those that have the settings in `needs`."""
    declared = game.declare()
    order = ["gumbel", "ratio-pg", "reinforce"]
    if not declared.objects:
        if is_small(game) or declared.answer.reward == "own":  # The others never see the reward.
            order = ["ratio-pg", "gumbel", "reinforce"]
        elif game.channel.has_end:  # Whatever the cost, so that a sweep over it has one learner.
            order = ["reinforce", "gumbel", "ratio-pg"]
    if fixed_listener:
        order.remove("gumbel")
    theirs = set(needs) & {name for each in order for name in LEARNERS[each].settings.model_fields}
    fitting = (name for name in order if theirs <= set(LEARNERS[name].settings.model_fields))
    return next(fitting, order[0])


def learner_settings(name: str) -> type[LearnerSettings]:
    return LEARNERS[name].settings if name in LEARNERS else learner_class(name).Settings


def learner_class(name: str) -> "type[Learner]":
    """The class behind a built-in name, or behind `module:Class`."""
    name = name_of(name)
    if name not in LEARNERS and ":" not in name:
        raise unknown_name("learner", name, [*LEARNERS, "module:Class"])
    from .learner import Learner

    found = load_part(LEARNERS[name].entry_point if name in LEARNERS else name, "learner")
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise InputError(f"the learner {name} is not a subclass of emcom.agents.Learner")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"the learner {name} must define {', '.join(missing)}")
    return found
