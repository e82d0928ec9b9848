"""Which settings a user's code may read, judged by the names in it. This loads without torch."""

import dis
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import pairwise
from types import CodeType
from typing import Any

from emcom.envs.rounds import ROLES
from emcom.envs.settings import Settings

from .network_names import NETWORKS
from .part_names import is_outside

_LIBRARIES = {"torch", "numpy", "scipy", "pandas", "pydantic", *sys.stdlib_module_names}
# What the helpers of a network's base class read.
_READ_FOR_IT = {"_norm": ("layer_norm", "hidden"), "_input_layer": ("input_std", "hidden")}


def mentioned_by(parts: Iterable[Any]) -> set[str]:
    """The names in the parts' code, and in the user's other code that it refers to."""
    found: set[str] = set()
    waiting, seen = [(part, False) for part in parts], {}
    while waiting:
        thing, is_of_settings = waiting.pop()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if inspect.isfunction(thing):
            found.update(_read(thing.__code__, is_of_settings) if _counts(thing) else ())
        is_of_settings |= isinstance(thing, type) and issubclass(thing, Settings)
        waiting += [(each, is_of_settings) for each in _referred_to(thing)]
    return found.union(*(_READ_FOR_IT.get(name, ()) for name in found))


def _referred_to(thing: Any) -> Iterator[Any]:
    if isinstance(thing, partial):
        yield from (thing.func, *thing.args, *thing.keywords.values())
    elif isinstance(thing, property | cached_property | staticmethod | classmethod):
        yield from (getattr(thing, name, None) for name in ("fget", "func", "__func__"))
    elif inspect.ismethod(thing):
        yield from (thing.__func__, thing.__self__)
    elif inspect.isfunction(thing):
        yield getattr(thing, "__wrapped__", None)
        yield from _named_in(thing) if _counts(thing) else ()
    elif isinstance(thing, type):
        for kind in filter(_counts, thing.__mro__):
            yield from vars(kind).values()
        yield from (getattr(thing, role, None) for role in ROLES)
    elif thing is not None:
        yield type(thing)


def _named_in(function: Any) -> Iterator[Any]:
    names = set(_all_names(function.__code__))
    for value in (function.__globals__.get(name) for name in names):
        if inspect.ismodule(value) and _is_the_users(value.__name__):
            yield from (vars(value).get(name) for name in names)
        yield value
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is still empty.
            yield cell.cell_contents


def _counts(thing: Any) -> bool:
    """The user's code, and the built-in networks that it may build on."""
    module = thing.__module__ or ""
    if is_outside(thing):
        return _is_the_users(module)
    return any(spec.entry_point.startswith(f"{module}:") for spec in NETWORKS.values())


def _is_the_users(module: str) -> bool:
    return module.partition(".")[0] not in (*_LIBRARIES, "emcom")


def _read(code: CodeType, is_of_settings: bool) -> Iterator[str]:
    """Strings, and attributes that are read. `self.embedding` is a network's own layer."""
    for before, step in pairwise(dis.get_instructions(code)):
        if step.opname.startswith(("LOAD_ATTR", "LOAD_METHOD")):
            holder = before.argval[-1:] if type(before.argval) is tuple else (before.argval,)
            is_shared = is_of_settings or step.argval in ("hidden", *_READ_FOR_IT)
            if is_shared or holder != ("self",):
                yield step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _read(constant, is_of_settings)
        elif isinstance(constant, str):
            yield constant


def _all_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _all_names(constant)
