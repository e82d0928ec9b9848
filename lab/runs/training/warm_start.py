"""Start a run from another's weights, as the setting `init` asks."""

import warnings
from pathlib import Path
from typing import Any

from emcom.agents.plugins.learner import LearnerBase
from emcom.agents.plugins.state import NESTED
from emcom.envs.rounds import ROLES
from emcom.metrics.errors import InputError

from ...storage.checkpoints import load_checkpoint
from ..config import LEARNS, Config
from ..folder.run_folder import RunFolder
from .packed import open_run


def start_from_init(config: Config, learner: LearnerBase) -> None:
    """Take the weights. The optimisers and the random stream stay the new run's own."""
    if not config.run.init:
        return
    source = open_run(config.run.init)
    untrained = _fixed_seats(source) | set(config.run.fixed_seats)
    stored, fresh = load_checkpoint(source.checkpoint()), learner.state_dict()
    taken: list[str] = []

    def merged(own: Any, theirs: Any, name: str) -> Any:
        if isinstance(own, dict) and isinstance(theirs, dict):
            if "param_groups" in own or "bit_generator" in own:
                return own
            if _is_a_network(own) and own.keys() != theirs.keys():
                raise _misfit(source, f"the layers of {name} differ")
            shared = (own.keys() & theirs.keys()) - untrained
            return own | {
                key: merged(own[key], theirs[key], f"{name}.{key}".lstrip("."))
                for key in own
                if key in shared
            }
        if hasattr(own, "shape") and hasattr(theirs, "shape"):
            if own.shape != theirs.shape:
                shapes = f"{tuple(theirs.shape)} there and {tuple(own.shape)} here"
                raise _misfit(source, f"{name} has the shape {shapes}")
            taken.append(name)
            return theirs
        if name == NESTED:
            # What is neither plain nor a dict is the state of a generator.
            parts = {way: part for way, part, plain in theirs if plain or isinstance(part, dict)}
            return [
                (way, merged(part, parts.get(way), ".".join(map(str, way))), is_plain)
                for way, part, is_plain in own
            ]
        return own

    state = merged(fresh, stored["best"] or stored["learner"], "")
    if not taken:
        raise _misfit(source, "it has no trained weights for any agent that learns here")
    learner.load_state_dict(state)


def warn_of_seats_without_weights(config: Config) -> None:
    if config.run.init:
        for role in sorted(_fixed_seats(RunFolder(Path(config.run.init)))):
            if getattr(config.run, role) == LEARNS:
                warnings.warn(
                    f"{config.run.init} trained no {role}, so this run's starts untrained",
                    stacklevel=1,
                )


def _fixed_seats(source: RunFolder) -> set[str]:
    """A checkpoint has a network for these too, which never learned."""
    settings = source.settings()
    return {role for role in ROLES if settings.get(role, LEARNS) != LEARNS}


def _is_a_network(state: dict[Any, Any]) -> bool:
    return any(str(key).endswith("weight") for key in state)


def _misfit(source: RunFolder, reason: str) -> InputError:
    return InputError(
        f"cannot start from the weights of {source.path}: {reason}; give init a run with the same "
        "networks, sizes, objects and channel"
    )
