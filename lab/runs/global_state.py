"""State that lives in libraries, and that a repeatable run has to control."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from emcom.agents.generators import global_generators as global_generators
from emcom.agents.generators import set_global_generators as set_global_generators


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def own_generators(device: str = "cpu", seed: int = 0) -> Iterator[None]:
    """Run a block from a fixed seed, and leave the caller's generators as they were."""
    before = global_generators(torch.device(device))
    torch.manual_seed(seed)
    try:
        yield
    finally:
        set_global_generators(before, torch.device(device))
