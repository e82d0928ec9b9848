"""Check that actions lie in their space."""

from typing import Any

import numpy as np
from gymnasium import spaces

from emcom.metrics.errors import InputError


def checked_actions(actions: Any, space: spaces.Space, agent: str, count: int) -> np.ndarray:
    """`count` actions as integers. Whole floats pass, since Stable-Baselines3 sends those."""
    try:
        values = np.asarray(actions)
    except ValueError:
        values = np.asarray(None)
    if values.shape == (count, *(space.shape or ())) and values.dtype.kind in "biuf":
        if isinstance(space, spaces.Discrete):
            limit: Any = space.n
        else:
            limit = space.nvec if isinstance(space, spaces.MultiDiscrete) else 2
        inside = (values >= 0) & (values < limit)
        if values.dtype.kind == "f":
            inside &= values == np.floor(values)
        if inside.all():
            return values.astype(np.int64)
        actions = values[np.argwhere(~inside)[0][:1]]
    is_batch = isinstance(actions, list) or (isinstance(actions, np.ndarray) and actions.ndim > 0)
    shown = actions[0] if is_batch and len(actions) == 1 else actions
    raise InputError(f"the {agent}'s action {shown!r} is outside its space, {space}")


def check_step_limit(name: str, limit: Any) -> None:
    """For the limits on an episode's length that PettingZoo's and Gymnasium's `make` pass on."""
    if limit is not None and (not isinstance(limit, int | np.integer) or limit < 1):
        raise InputError(f"{name} cannot be {limit!r}: it should be a whole number, at least 1")
