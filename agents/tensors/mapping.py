"""For code that the batched engine maps over seeds, where each tensor hides an axis of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

_IS_MAPPED = ContextVar("is_mapped", default=False)


def is_mapped() -> bool:
    return _IS_MAPPED.get()


@contextmanager
def mapping() -> Iterator[None]:
    token = _IS_MAPPED.set(True)
    try:
        yield
    finally:
        _IS_MAPPED.reset(token)


def across_seeds(work: Callable[..., tuple[Tensor, ...]], *tensors: Tensor) -> tuple[Tensor, ...]:
    """Step out of the map: `work` gets the tensors of all seeds, and gives such, seeds first.

    There it may do what `torch.vmap` forbids, such as to run a backward pass.
    """
    return _AcrossSeeds.apply(work, *tensors)


class _AcrossSeeds(torch.autograd.Function):
    @staticmethod
    def forward(work: Any, *tensors: Tensor) -> Any:
        raise RuntimeError("none of these tensors depends on the seed")

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None: ...

    @staticmethod
    def vmap(info: Any, in_dims: Any, work: Any, *tensors: Tensor) -> tuple[Any, int]:
        whole = (
            tensor.expand(info.batch_size, *tensor.shape) if at is None else tensor.movedim(at, 0)
            for tensor, at in zip(tensors, in_dims[1:], strict=True)
        )
        return work(*whole), 0
