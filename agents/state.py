"""Find what a learner or a hook has to keep in a checkpoint, wherever it holds it."""

import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import nn

from .plugins import is_outside

# The key under which a state lists what lies below the attributes, each with the way to it.
NESTED = "[nested]"
Way = tuple[Any, ...]


def gather_state(owner: object, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Each array and each thing with a `state_dict`, also within lists, dicts and objects."""
    state: dict[str, Any] = {}
    for way, part in _parts(owner, without):
        saved = part.state_dict() if _has_state(part) else part
        if len(way) == 1:
            state[way[0]] = saved
        elif is_plain(way):
            state.setdefault(NESTED, []).append((way, saved))
        else:
            warnings.warn(
                f"checkpoints leave out {type(owner).__name__}.{way[0]}, whose keys are not "
                "numbers, strings or tuples; change the keys, or override state_dict",
                stacklevel=2,
            )
    return state


def restore_state(owner: Any, state: dict[str, Any]) -> None:
    for name, saved in state.items():
        if name != NESTED and not _load_in_place(getattr(owner, name), saved):
            raise ValueError(f"{name} has another shape than the saved one")
    for way, saved in state.get(NESTED, []):
        holder, key = reduce(_child, way[:-1], owner), way[-1]
        if isinstance(holder, list | deque) and key == len(holder) and _is_array(saved):
            holder.append(_copy(saved))  # A buffer that has grown.
        elif (
            isinstance(holder, dict) and key not in holder and _is_array(saved)
        ) or not _load_in_place(_child(holder, key), saved):
            holder[key] = _copy(saved)


def nested_modules(owner: object, without: tuple[str, ...] = ()) -> list[str]:
    """The attributes that hold weights below them."""
    return [w[0] for w, part in _parts(owner, without) if w[1:] and isinstance(part, nn.Module)]


def unregistered_modules(network: nn.Module) -> list[str]:
    """The attributes of a network whose weights `parameters()` misses."""
    known = set(network.parameters())
    return [
        way[0]
        for module in network.modules()
        if is_outside(type(module)) and not type(module).__module__.startswith("torch.")
        for way, part in _parts(module, tuple(vars(nn.Module())))
        if isinstance(part, nn.Module)
        and any(p.requires_grad and p not in known for p in part.parameters())
    ]


def is_plain(value: Any) -> bool:
    """Whether a checkpoint can hold the value as it is."""
    if isinstance(value, dict):
        return all(isinstance(k, str | int) and is_plain(item) for k, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or _is_array(value) or isinstance(value, str | int | float | np.number)


def _parts(owner: object, without: tuple[str, ...]) -> Iterator[tuple[Way, Any]]:
    attributes = vars(owner)
    seen = {id(owner), *(id(attributes[name]) for name in without if name in attributes)}

    def search(way: Way, part: Any, with_arrays: bool) -> Iterator[tuple[Way, Any]]:
        if _has_state(part) or _is_array(part):
            if _has_state(part) or with_arrays:
                yield way, part
        elif id(part) not in seen and not isinstance(part, type | ModuleType):
            seen.add(id(part))
            children: Any = ()
            if isinstance(part, Mapping):
                children = part.items()
            elif isinstance(part, list | tuple | deque):
                children = enumerate(part)
            elif hasattr(part, "__dict__") and is_outside(type(part)) and not callable(part):
                # Only its networks and optimisers: its arrays may be a whole data set.
                children, with_arrays = vars(part).items(), False
            for key, child in children:
                if child is not owner:
                    yield from search((*way, key), child, with_arrays)

    for name, part in attributes.items():
        if name not in without:
            yield from search((name,), part, True)


def _child(holder: Any, key: Any) -> Any:
    is_container = isinstance(holder, Mapping | list | tuple | deque)
    try:
        return holder[key] if is_container else getattr(holder, key)
    except IndexError:
        raise KeyError(key) from None


def _load_in_place(part: Any, saved: Any) -> bool:
    if hasattr(part, "load_state_dict"):
        part.load_state_dict(saved)
    elif np.shape(part) != np.shape(saved):
        return False
    elif isinstance(part, torch.Tensor):
        with torch.no_grad():
            part[...] = torch.as_tensor(saved)
    elif part.flags.writeable:
        part[...] = saved
    return True


def _has_state(part: Any) -> bool:
    return hasattr(part, "state_dict") and not isinstance(part, type)


def _is_array(part: Any) -> bool:
    return isinstance(part, torch.Tensor) or (
        isinstance(part, np.ndarray) and part.dtype.kind in "biuf"
    )


def _copy(array: Any) -> Any:
    return array.clone() if isinstance(array, torch.Tensor) else array.copy()
