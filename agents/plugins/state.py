"""Find what a learner, a hook or a loss has to keep in a checkpoint, wherever it holds it."""

import copy
import io
import random
import socket
import sys
import threading
import warnings
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, reduce
from importlib.metadata import packages_distributions
from types import FunctionType, MethodType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import nn

from emcom.envs.parts import is_outside
from emcom.metrics.errors import InputError

from ..settings.part_names import is_users_layer

# The key under which a state lists all but the attributes that are arrays or have a `state_dict`,
# each with the way to it, and with whether it is plain, so that it can be made anew.
NESTED = "[nested]"
Way = tuple[Any, ...]

_SCALARS = (NoneType, str, int, float, np.integer, np.floating, np.bool_)
_HOLDERS = (Mapping, list, tuple, deque, SimpleNamespace)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random, torch.Generator)
# Their objects are tools or data, such as a queue, a `DataLoader` or a data frame.
_LIBRARIES = {*sys.stdlib_module_names, "torch", "numpy", "scipy", "pandas", "matplotlib"}
_HANDLES = (
    io.IOBase,
    socket.socket,
    threading.Thread,
    type(threading.Lock()),
    type(threading.RLock()),
)
_MOST_BYTES_IN_AN_OBJECT = 64_000_000


def gather_state(
    owner: object, without: tuple[str, ...] = (), scalars: bool = False
) -> dict[str, Any]:
    """Arrays, generators, containers of plain values, and each thing with a `state_dict`.

    They may lie within lists, dicts and objects. With `scalars`, lone numbers and text count too.
    """
    state: dict[str, Any] = {}
    for way, part in _parts(owner, without, scalars):
        if len(way) == 1 and (_has_state(part) or _is_array(part)):
            state[way[0]] = _saved(part)
        elif not is_plain(way):
            _warn(owner, way, "is left out of checkpoints, as its keys are not numbers or strings")
        elif _is_array(part) and part.nbytes > _MOST_BYTES_IN_AN_OBJECT and not _is_trained(part):
            _warn(owner, way, "holds a large array, which checkpoints take for data and leave out")
        else:
            state.setdefault(NESTED, []).append((way, _saved(part), is_plain(part)))
    return state


def own_state(part: Any, borrowed: tuple[type, ...] = ()) -> dict[str, Any]:
    """The attributes of a hook or a loss, but for those of the `borrowed` classes."""
    held = [name for name, value in vars(part).items() if isinstance(value, borrowed)]
    return gather_state(part, (*held, *getattr(part, "unsaved", ())), scalars=True)


def restore_state(owner: Any, state: dict[str, Any], grows: bool = False) -> None:
    """With `grows`, attributes may be new, and arrays of another shape than at the start."""
    for name, saved in state.items():
        if name != NESTED:
            may_be_new = grows or _is_array(saved)
            part: Any = getattr(owner, name, None) if may_be_new else getattr(owner, name)
            if _is_array(part) and part.shape != np.shape(saved) and not grows:
                raise ValueError(f"{name} has another shape than the saved one")
            _restore(owner, (name,), saved, _is_array(saved))
    for entry in state.get(NESTED, []):
        _restore(owner, *entry)


def nested_modules(owner: object, without: tuple[str, ...] = ()) -> list[str]:
    """The attributes that hold weights below them."""
    return [w[0] for w, part in _parts(owner, without) if w[1:] and isinstance(part, nn.Module)]


def unregistered_modules(network: nn.Module) -> list[str]:
    """The attributes of a network whose weights `parameters()` misses."""
    known = set(network.parameters())
    return [
        way[0]
        for module in network.modules()
        if is_users_layer(type(module))
        for way, part in _parts(module, tuple(vars(nn.Module())))
        if any(weight.requires_grad and weight not in known for weight in _weights(part))
    ]


def check_registered(network: nn.Module) -> None:
    if lost := unregistered_modules(network):
        raise InputError(
            f"{type(network).__name__}.{lost[0]} keeps layers where torch does not look, so they "
            "would be neither trained nor saved; use nn.ModuleList or nn.ModuleDict"
        )


def is_plain(value: Any) -> bool:
    """Whether a checkpoint can hold the value, and give back its like."""
    if isinstance(value, dict):
        return all(is_plain(key) and is_plain(item) for key, item in value.items())
    if isinstance(value, list | deque | set) or type(value) is tuple:
        return all(map(is_plain, value))
    return _is_array(value) or isinstance(value, _SCALARS)


def _parts(
    owner: object, without: tuple[str, ...], scalars: bool = False
) -> Iterator[tuple[Way, Any]]:
    attributes = vars(owner)
    seen = {id(owner), *(id(attributes[name]) for name in without if name in attributes)}

    # A hook that is only called is held by one of emcom's, as its `function`.
    homes = {*map(_package, type(owner).__mro__), _package(type(attributes.get("function")))}

    def is_helper(way: Way, part: Any) -> bool:
        """Whether an object's attributes are state."""
        package = _package(type(part))
        if package in _LIBRARIES:
            return False
        is_service = package not in homes and _holds_a_handle(part, set(seen))
        if is_service and package in _installed_packages():  # Such as a tracker's client.
            _warn(owner, way, "is left out of checkpoints, as it holds a file, a lock or a thread")
            return False
        return True

    def search(way: Way, part: Any, is_own: bool) -> Iterator[tuple[Way, Any]]:
        """Within an object that is not the owner's own, only the modules count."""
        if _has_state(part):
            yield way, part
        elif _is_plain_tree(part) or isinstance(part, _GENERATORS):
            if is_own and (scalars or not isinstance(part, _SCALARS)):
                yield way, part
        elif id(part) not in seen:
            seen.add(id(part))
            is_own = is_own and (isinstance(part, _HOLDERS) or is_helper(way, part))
            for key, child in _children(part):
                if child is not owner:
                    yield from search((*way, key), child, is_own)

    for name, part in attributes.items():
        if name not in without:
            yield from search((name,), part, True)


def _package(kind: type) -> str:
    return (kind.__module__ or "").partition(".")[0]


@cache
def _installed_packages() -> Collection[str]:
    return packages_distributions().keys()


def _holds_a_handle(part: Any, seen: set[int]) -> bool:
    waiting = [part]
    while waiting:
        if isinstance(each := waiting.pop(), _HANDLES):
            return True
        if _package(type(each)) in _LIBRARIES and not isinstance(each, _HOLDERS):
            continue
        children = [child for _, child in _children(each) if id(child) not in seen]
        seen.update(map(id, children))
        waiting += children
    return False


def _is_plain_tree(part: Any) -> bool:
    with suppress(RecursionError):  # It holds itself.
        return is_plain(part)
    return False


def _children(part: Any) -> list[tuple[Any, Any]]:
    if isinstance(part, Mapping):
        return list(part.items())
    if isinstance(part, list | tuple | deque):
        return list(enumerate(part))
    if isinstance(part, type | ModuleType | FunctionType | MethodType):
        return []
    if not is_outside(type(part)):
        return []
    slots = [name for name in getattr(type(part), "__slots__", ()) if not name.startswith("__")]
    held = getattr(part, "__dict__", {}) | {name: getattr(part, name, None) for name in slots}
    return list(held.items())


def _saved(part: Any) -> Any:
    if _has_state(part):
        return part.state_dict()
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    if isinstance(part, random.Random):
        return part.getstate()
    if isinstance(part, np.random.RandomState | torch.Generator):
        return part.get_state()
    if isinstance(part, dict):
        return {key: _saved(item) for key, item in part.items()}
    if isinstance(part, list | deque | tuple):
        return (tuple if isinstance(part, tuple) else list)(map(_saved, part))
    return part.detach() if isinstance(part, torch.Tensor) else part


def _restore(owner: Any, way: Way, saved: Any, was_plain: bool) -> None:
    holder, key = reduce(_child, way[:-1], owner), way[-1]
    part = _child(holder, key)
    if holder is None or not (was_plain or _has_state(part) or isinstance(part, _GENERATORS)):
        _warn(owner, way, "is not restored in full, as some of it is not made at the start")
        return
    if _has_state(part) and not was_plain:
        part.load_state_dict(saved)
        return
    if (restored := _restored(part, saved)) is part and part is not None:
        return
    if isinstance(holder, list | deque) and key >= len(holder):
        holder.append(restored)
    elif isinstance(holder, dict | list | deque):
        holder[key] = restored
    elif not isinstance(holder, Mapping | tuple):
        object.__setattr__(holder, key, restored)  # A dataclass may be frozen.


def _restored(part: Any, saved: Any) -> Any:
    """`saved`, in `part` itself where that can be, since an optimiser may hold on to it."""
    if isinstance(part, np.random.Generator):
        part.bit_generator.state = saved
    elif isinstance(part, random.Random):
        part.setstate(saved)
    elif isinstance(part, np.random.RandomState | torch.Generator):
        part.set_state(saved)
    elif _is_array(part) and _is_array(saved) and part.shape == saved.shape:
        if isinstance(part, torch.Tensor):
            with torch.no_grad():
                part[...] = torch.as_tensor(saved)
        elif part.flags.writeable:
            part[...] = saved
    elif isinstance(part, dict) and isinstance(saved, dict):
        # A defaultdict makes its own kind of value for each key.
        own = part.__getitem__ if isinstance(part, defaultdict) else part.get
        items = {key: _restored(own(key), item) for key, item in saved.items()}
        part.clear()
        part.update(items)
    elif isinstance(part, list | deque | tuple) and isinstance(saved, list | tuple):
        olds = iter(part)
        values = [_restored(next(olds, None), item) for item in saved]
        if isinstance(part, tuple):
            return tuple(values)
        part.clear()
        part.extend(values)
    else:
        return copy.deepcopy(saved)
    return part


def _child(holder: Any, key: Any) -> Any:
    with suppress(LookupError, AttributeError, TypeError):
        is_container = isinstance(holder, Mapping | list | tuple | deque)
        return holder[key] if is_container else getattr(holder, key)
    return None


def _warn(owner: object, way: Way, trouble: str) -> None:
    warnings.warn(
        f"{type(owner).__name__}.{way[0]} {trouble}; to keep it, override state_dict and "
        "load_state_dict, or else name it in the class's `unsaved`",
        stacklevel=1,
    )


def _weights(part: Any) -> list[nn.Parameter]:
    if isinstance(part, nn.Module):
        return list(part.parameters())
    if isinstance(part, dict | list | tuple):
        return [weight for _, child in _children(part) for weight in _weights(child)]
    return [part] if isinstance(part, nn.Parameter) else []


def _is_trained(array: Any) -> bool:
    return getattr(array, "requires_grad", False)


def _has_state(part: Any) -> bool:
    return hasattr(part, "state_dict") and not isinstance(part, type)


def _is_array(part: Any) -> bool:
    return isinstance(part, torch.Tensor) or (
        isinstance(part, np.ndarray) and part.dtype.kind in "biuf"
    )
