"""Take a user's own parts to the workers, since one from a notebook cannot be imported there.

These pickles only pass from a sweep to its own workers, and are never stored.
"""

import json
import pickle
from dataclasses import dataclass
from typing import Any

import cloudpickle

from emcom.envs import GAMES
from emcom.envs.parts import is_outside, passed_parts, remember_parts
from emcom.metrics.errors import InputError
from emcom.metrics.scoring.registry import SCORES, registered_scores

from .grid import Sweep


@dataclass(frozen=True)
class Parts:
    pickled: bytes | None = None

    @classmethod
    def of(cls, sweep: Sweep) -> "Parts":
        mentioned = json.dumps([sweep.settings, sweep.grid])

        def used(named: dict[str, Any]) -> dict[str, Any]:
            return {name: part for name, part in named.items() if json.dumps(name) in mentioned}

        games = {name: spec for name, spec in used(GAMES).items() if is_outside(spec.rules)}
        return cls(_pickled(used(passed_parts()), registered_scores(), games))

    def install(self) -> None:
        """Anew for each job, or a hook that is an object would remember the worker's last run."""
        if self.pickled:
            parts, scores, games = pickle.loads(self.pickled)
            remember_parts(parts)
            SCORES.update(scores)
            GAMES.update(games | GAMES)


def _pickled(*groups: dict[str, Any]) -> bytes | None:
    try:
        return cloudpickle.dumps(groups) if any(groups) else None
    except (pickle.PicklingError, TypeError) as error:
        names = ", ".join(name for group in groups for name in group)
        raise InputError(
            f"cannot send {names} to the sweep's workers ({error}); define it in a module, and "
            "import it from there"
        ) from None
