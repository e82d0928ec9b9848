"""The settings that name a researcher's own parts, and the parts that are built in."""

import inspect
from typing import Any

from emcom.envs.parts import find_part, is_outside

NETWORK_SETTINGS = ("network", "speaker_network", "listener_network")
PART_SETTINGS = ("learner", *NETWORK_SETTINGS, "losses", "hooks", "scores", "medium")
_LOSSES = {
    "lazy": "emcom.agents.plugins.brevity:Lazy",
    "impatient": "emcom.agents.plugins.brevity:Impatient",
    "complexity": "emcom.agents.plugins.complexity:Complexity",
}


def load_part(name: str, setting: str) -> Any:
    """The class or function behind `module:name`, which is the value of `setting`."""
    return find_part(name, setting, _LOSSES if setting == "losses" else {})


def takes_one_argument(part: Any) -> bool:
    try:
        inspect.signature(part).bind(None)
    except TypeError:
        return False
    except ValueError:  # It does not say.
        pass
    return True


def is_users_layer(kind: type) -> bool:
    """Whether a class of module is neither emcom's nor torch's."""
    return is_outside(kind) and not kind.__module__.startswith("torch.")
