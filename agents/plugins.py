"""Import the module that holds a researcher's own game or learner."""

import importlib
import os
import sys
from types import ModuleType

from emcom.metrics.errors import InputError


def import_module(name: str) -> ModuleType:
    """Import by name, looking last in the current folder, which an installed command does not."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{name!r} is not a module's name; write it as in an import statement")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"cannot import {name} ({error}); run from the folder that holds it, or install it"
        ) from None
