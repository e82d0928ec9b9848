"""Global state that a repeatable run has to control: the random generators, and torch's threads."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

_WITHOUT_THEIR_OWN = ("cpu", "meta")


def global_generators(device: torch.device) -> dict[str, Any]:
    states = {
        "python": random.getstate(),
        "numpy": np.random.get_state(legacy=False),
        "cpu": torch.get_rng_state(),
    }
    if device.type not in _WITHOUT_THEIR_OWN:
        states[device.type] = torch.get_device_module(device).get_rng_state()
    return states


def set_global_generators(states: dict[str, Any], device: torch.device) -> None:
    random.setstate(states["python"])
    np.random.set_state(states["numpy"])
    torch.set_rng_state(states["cpu"])
    if device.type not in _WITHOUT_THEIR_OWN and device.type in states:
        torch.get_device_module(device).set_rng_state(states[device.type])


class Stream:
    """One seed's share of the global generators, which goes on from their present state."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._states = device, global_generators(device)

    @contextmanager
    def drawing(self) -> Iterator[None]:
        set_global_generators(self._states, self._device)
        try:
            yield
        finally:
            self._states = global_generators(self._device)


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
