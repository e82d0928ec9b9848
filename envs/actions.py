"""Check that actions lie in their space."""

from typing import Any

import numpy as np
from gymnasium import spaces

from emcom.metrics.errors import InputError

_LARGEST_REAL = 1e15  # Its square still fits in 32 bits.


def checked_actions(actions: Any, space: spaces.Space, agent: str, count: int) -> np.ndarray:
    """`count` actions, as the space's type.

    Whole floats pass for integers, since Stable-Baselines3 sends those. Any finite numbers pass
    for real ones, since a Gaussian policy knows no bounds.
    """
    try:
        values = np.asarray(actions)
    except ValueError:
        values = np.asarray(None)
    if values.shape == (count, *(space.shape or ())) and values.dtype.kind in "biuf":
        if (inside := _are_inside(values, space)).all():
            return values.astype(np.float32 if isinstance(space, spaces.Box) else np.int64)
        actions = values[np.argwhere(~inside)[0][:1]]
    is_batch = isinstance(actions, list) or (isinstance(actions, np.ndarray) and actions.ndim > 0)
    shown = actions[0] if is_batch and len(actions) == 1 else actions
    raise InputError(f"the {agent}'s action {shown!r} is outside its space, {space}")


def _are_inside(values: np.ndarray, space: spaces.Space) -> np.ndarray:
    if isinstance(space, spaces.Box):
        return np.abs(values) <= _LARGEST_REAL
    if isinstance(space, spaces.Discrete):
        limit: Any = space.n
    else:
        limit = space.nvec if isinstance(space, spaces.MultiDiscrete) else 2
    inside = (values >= 0) & (values < limit)
    return inside & (values == np.floor(values)) if values.dtype.kind == "f" else inside


def check_step_limit(name: str, limit: Any) -> None:
    """For the limits on an episode's length that PettingZoo's and Gymnasium's `make` pass on."""
    if limit is not None and (not isinstance(limit, int | np.integer) or limit < 1):
        raise InputError(f"{name} cannot be {limit!r}: it should be a whole number, at least 1")
