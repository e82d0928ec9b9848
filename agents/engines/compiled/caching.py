"""Keep compiled kernels on disk where that is possible, and do without where it is not."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs only the time to compile again.
            super().save_overload(sig, data)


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
