"""Keep compiled kernels on disk where that is possible, and do without where it is not."""

import hashlib
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

_KERNEL_MODULES = ("vectors", "arithmetic", "layout", "network", "update", "loop")


class _OptionalCache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs only the time to compile again.
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Numba watches only a kernel's own file, but its code holds that of all that it calls."""
        return super()._index_key(sig, codegen), _digest_of_sources()


@cache
def _digest_of_sources() -> str:
    files = (Path(__file__).with_name(f"{name}.py") for name in _KERNEL_MODULES)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def cached_njit(**options: Any) -> Any:
    """`numba.njit(cache=True)` fails at import if it finds no folder that it can write to."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(**options)(function)
        try:
            kernel._cache = _OptionalCache(function)
        except RuntimeError:
            warnings.warn(
                "Numba has no folder that it can write to, so each process compiles the trainer "
                "anew; set NUMBA_CACHE_DIR to one",
                stacklevel=1,
            )
        return kernel

    return decorate
