"""Choose where to compute."""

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
