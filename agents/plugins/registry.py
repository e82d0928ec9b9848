"""Learners by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emcom.envs import Game
from emcom.envs.parts import name_of
from emcom.metrics.errors import InputError, unknown_name

from ..settings.base import LearnerSettings
from ..settings.game_kinds import hardest, kind_of
from ..settings.gumbel import GumbelSettings
from ..settings.part_names import load_part
from ..settings.presets import Preset, preset_values
from ..settings.ratio_pg import RatioSettings
from ..settings.reinforce import ReinforceSettings
from ..settings.sb3 import SB3Settings
from ..settings.team import DialSettings, TeamPPOSettings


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
    "team-ppo": LearnerSpec(
        "emcom.agents.teams.ppo:TeamPPO",
        TeamPPOSettings,
        "several turns: PPO, with messages as actions",
    ),
    "dial": LearnerSpec(
        "emcom.agents.teams.dial:Dial",
        DialSettings,
        "several turns: gradients through the messages",
    ),
}


def preset_of(
    settings: type[LearnerSettings],
    preset: Preset,
    games: Sequence[Game],
    networks: Mapping[str, Any],
) -> dict[str, Any]:
    """The values that a learner's preset has for the hardest of these games."""
    values: dict[str, Any] = {}
    if settings.preset_file:
        kind = hardest(list(map(kind_of, games)))
        values = preset_values(preset, settings.preset_file, kind, networks)
    largest = max(games, key=lambda game: kind_of(game).sizes.get("objects", 0))
    return values | settings.preset(preset, largest)


def learner_settings(name: str) -> type[LearnerSettings]:
    return LEARNERS[name].settings if name in LEARNERS else learner_class(name).Settings


def learner_class(name: str) -> Any:
    """The class behind a built-in name, or behind `module:Class`."""
    name = name_of(name)
    if name not in LEARNERS and ":" not in name:
        raise unknown_name("learner", name, [*LEARNERS, "module:Class"])
    from .learner import LearnerBase

    found = load_part(LEARNERS[name].entry_point if name in LEARNERS else name, "learner")
    if not (isinstance(found, type) and issubclass(found, LearnerBase)):
        raise InputError(
            f"the learner {name} is not a subclass of emcom.agents.Learner or TeamLearner"
        )
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"the learner {name} must define {', '.join(missing)}")
    return found
