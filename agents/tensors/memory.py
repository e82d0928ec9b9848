"""Measure the memory that torch code takes, and stop it before it takes too much."""

import weakref
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from emcom.metrics.errors import InputError

MAX_PARAMETERS = 200_000_000
_MAKERS = (torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn)


class ParameterLimit(TorchFunctionMode):
    """Networks that are built within it are refused before their weights fill the memory."""

    count = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _MAKERS and args:
            self.count += torch.empty(*args, device="meta").numel()
            check_parameters(self.count)
        return func(*args, **kwargs or {})


def check_parameters(count: int) -> None:
    if count > MAX_PARAMETERS:
        raise InputError(
            f"the agents would have {count:,} parameters or more, too many for memory: the limit "
            f"is {MAX_PARAMETERS:,}; lower hidden, the population, or the size of the game or its "
            "channel"
        )


def kept_for_gradients(work: Callable[[], object]) -> int:
    """The most bytes, apart from weights, that autograd holds at one time during `work`."""
    holders: Counter[tuple[int, int]] = Counter()
    now = most = 0

    def release(block: tuple[int, int]) -> None:
        nonlocal now
        holders[block] -= 1
        now -= 0 if holders[block] else block[1]

    def keep(tensor: Tensor) -> Tensor:
        nonlocal now, most
        kept = tensor.detach()
        if not isinstance(tensor if tensor._base is None else tensor._base, nn.Parameter):
            block = kept.untyped_storage().data_ptr(), kept.untyped_storage().nbytes()
            now += 0 if holders[block] else block[1]
            holders[block] += 1
            most = max(most, now)
            weakref.finalize(kept, release, block)
        return kept

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda kept: kept):
        work()
    return most
