"""Find a researcher's own parts: games, media, learners, networks, losses, hooks and scores.

Settings hold a part's name, `module:name`, so that a config is plain text. A class or a function
that is passed itself gets such a name. If no import could find it, this process remembers it.
"""

import importlib
import os
import sys
import uuid
from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from types import MethodType, ModuleType
from typing import Annotated, Any

from pydantic import BeforeValidator

from emcom.metrics.errors import InputError

_passed: dict[str, Any] = {}


class MissingPart(InputError):
    """A part's name leads nowhere in this process."""


def import_module(name: str) -> ModuleType:
    """Import by name, looking last in the current folder, which an installed command does not."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{name!r} is not a module's name; write it as in an import statement")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise MissingPart(
            f"cannot import {name} ({error}); run from the folder that holds it, or install it"
        ) from None


def name_of(part: Any) -> Any:
    """The name of a class, a function or an object that is a part. Other values pass unchanged."""
    if not (callable(part) or hasattr(part, "after_step")):
        return part
    named: Any = part.func if isinstance(part, partial) else part
    named = named if hasattr(named, "__qualname__") else type(named)
    module, path = named.__module__, named.__qualname__
    name = f"{module}:{path}"
    is_found = _attribute(sys.modules.get(module), path) is part
    if is_found and module != "__main__" and getattr(sys.modules[module], "__spec__", None):
        return name
    if not is_found:  # Two lambdas or closures share a name, in this process or in the next.
        known = (known for known, remembered in _passed.items() if _is_same(remembered, part))
        name = next(known, f"{name}#{uuid.uuid4().hex[:8]}")
    _passed[name] = part
    return name


def names_of(parts: Any) -> Any:
    if isinstance(parts, str):
        return parts.replace(",", " ").split()
    return [name_of(part) for part in (parts if isinstance(parts, list | tuple) else [parts])]


PartName = Annotated[str, BeforeValidator(name_of)]
PartNames = Annotated[tuple[str, ...], BeforeValidator(names_of)]


def passed_parts() -> dict[str, Any]:
    """What another process needs, through `remember_parts`, to find the same parts by name."""
    return dict(_passed)


def remember_parts(parts: dict[str, Any]) -> None:
    _passed.update(parts)


def find_part(name: str, setting: str, built_in: Mapping[str, str]) -> Any:
    """The class or function behind a `built_in` name or `module:name`, the value of `setting`."""
    if name in _passed:
        return _passed[name]
    module, colon, path = built_in.get(name, name).partition(":")
    if not (module and colon and path):
        others = f", or give {' or '.join(built_in)}" if built_in else ""
        raise InputError(f"{setting} cannot be {name!r}: write it as module:name{others}")
    found = None if "#" in name else _attribute(import_module(module), path)
    if found is not None:
        return found
    title = part_title(name)
    if module == "__main__" or "#" in name:
        raise MissingPart(
            f"{title} was passed from a notebook or a script, so its name does not find it here; "
            f"from Python pass it again, as {setting}={title}, or put it in a module and give "
            f"--{setting.replace('_', '-')} module:{title}"
        )
    raise MissingPart(f"{module} has nothing named {path!r}; check the value of {setting}")


def part_title(name: str) -> str:
    """A part's own short name."""
    return name.rpartition(":")[2].partition("#")[0].rpartition(".")[2].strip("<>")


def overrides(part: object, *methods: str) -> bool:
    """Whether a class from outside emcom defines one of these methods for the part."""
    kind: Any = type(part)
    return any(is_outside(_definer(kind, method)) for method in methods)


def is_outside(thing: Callable[..., Any] | None) -> bool:
    return thing is not None and not (thing.__module__ or "").startswith("emcom.")


def _is_same(one: Any, other: Any) -> bool:
    """Each look at a method gives a new object."""
    return one is other or (isinstance(one, MethodType) and one == other)


@cache
def _definer(kind: type, method: str) -> type | None:
    return next((base for base in kind.__mro__ if method in vars(base)), None)


def _attribute(module: ModuleType | None, path: str) -> Any:
    return reduce(lambda owner, name: getattr(owner, name, None), path.split("."), module)
