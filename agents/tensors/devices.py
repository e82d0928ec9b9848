"""Choose where to compute."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from emcom.metrics.errors import InputError

from .mapping import is_mapped


def pick_device(name: str) -> str:
    """Resolve "auto" to CUDA or the CPU, and refuse an absent device. MPS is untested."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        return "cuda" if present["cuda"] else "cpu"
    if not present.get(name):
        raise InputError(f"this machine's torch has no {name} device; use --device cpu or auto")
    return name


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on GPUs that have it. It has float32's range, so losses need no scaling.

    Stacked agents are too small to gain from it, and stay in float32.
    """
    may_gain = device.type == "cuda" and not is_mapped()
    enabled = may_gain and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda" if enabled else "cpu", torch.bfloat16, enabled=enabled)


def full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """Within `mixed_precision`, for what must not be cast."""
    is_cast = device.type in ("cpu", "cuda") and torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if is_cast else nullcontext()


def to_device(array: Any, device: torch.device) -> torch.Tensor:
    """Doubles become floats before they move, since MPS has none."""
    tensor = torch.as_tensor(array)
    return (tensor.float() if tensor.dtype == torch.float64 else tensor).to(device)
