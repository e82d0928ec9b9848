"""Nested state in one safetensors file: arrays as tensors, the rest as JSON, and no pickle."""

import copy
import json
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save

from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import atomic_path

from .formats import CHECKPOINT_FORMAT
from .tensor_files import TensorFile

Tensors = dict[str, torch.Tensor]
_FILE = TensorFile(
    "pt",
    CHECKPOINT_FORMAT,
    "layout",
    lambda tensor: tensor.reshape(-1).view(torch.uint8).numpy().data,
)


def save_checkpoint(path: Path, state: Any) -> None:
    tensors: Tensors = {}
    layout = json.dumps(_pack(state, tensors))
    metadata = _FILE.metadata(layout, tensors)
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(tensors, metadata))


def load_checkpoint(path: Path) -> Any:
    damaged = InputError(f"the checkpoint {path} is damaged; restore it, or train the run again")
    layout, tensors = _FILE.read(path, damaged)
    return _unpack(json.loads(layout), {name: each.clone() for name, each in tensors.items()})


def copy_of(state: Any) -> Any:
    """As `copy.deepcopy`, which is slow over many small tensors."""
    if isinstance(state, torch.Tensor):
        return state.detach().clone()
    if type(state) is dict:
        return {key: copy_of(part) for key, part in state.items()}
    if type(state) is OrderedDict:  # A module's, which notes its layers' versions in an attribute.
        twin = copy.copy(state)
        twin.update((key, copy_of(part)) for key, part in state.items())
        return twin
    return copy.deepcopy(state)


def _pack(value: Any, tensors: Tensors) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, torch.Tensor | np.ndarray):
        name = str(len(tensors))
        # Torch takes no array that is reversed or read-only.
        tensor = torch.as_tensor(value.copy() if isinstance(value, np.ndarray) else value).detach()
        tensors[name] = tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        return {"tensor" if isinstance(value, torch.Tensor) else "array": name}
    if isinstance(value, dict):  # As pairs, since an optimiser's keys are integers.
        return {"dict": [[_pack(k, tensors), _pack(v, tensors)] for k, v in value.items()]}
    if isinstance(value, set):
        return {"set": [_pack(item, tensors) for item in value]}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [_pack(v, tensors) for v in value]}
    raise InputError(
        f"a checkpoint cannot hold a {type(value).__name__}; let state_dict return only tensors, "
        "arrays, numbers, strings, and lists and dicts of them"
    )


def _unpack(packed: Any, tensors: Tensors) -> Any:
    match packed:
        case {"tensor": name}:
            return tensors[name]
        case {"array": name}:
            return tensors[name].numpy()
        case {"dict": pairs}:
            return {_unpack(key, tensors): _unpack(item, tensors) for key, item in pairs}
        case {"set": items}:
            return {_unpack(item, tensors) for item in items}
        case {"list": items}:
            return [_unpack(item, tensors) for item in items]
        case {"tuple": items}:
            return tuple(_unpack(item, tensors) for item in items)
    return packed
