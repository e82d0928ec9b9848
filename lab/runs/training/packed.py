"""A compiled seed's run as one small file, which becomes the usual files when it is first opened.

Writing those takes torch and longer than the seed took to train, and most are never opened.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors.numpy import save

from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import move_into_place

from ...storage.tensor_files import TensorFile
from ..config.resolving import resolve

PACKED, PACKED_FORMAT = "packed.safetensors", 1
_FILE = TensorFile("np", PACKED_FORMAT, "run", np.ndarray.tobytes)

Weights = dict[Any, dict[str, np.ndarray]]
"""For each agent that learned, its `state_dict`."""


def pack(settings: dict[str, Any], progress: dict[str, Any], best: Weights, last: Weights) -> bytes:
    """`progress` has the fields of the training loop's `Progress`. `last` may be empty."""
    tensors = {
        f"{when}/{role}/{name}": np.ascontiguousarray(array)
        for when, weights in {"best": best, "last": last}.items()
        for role, named in weights.items()
        for name, array in named.items()
    }
    run = json.dumps({"settings": settings, "progress": progress})
    return save(tensors, _FILE.metadata(run, tensors))


def unpack(path: Path) -> None:
    """The packed file goes last, so after a kill the next opening starts again."""
    file, scratch = path / PACKED, path / ".unpacking"
    try:
        with FileLock(path / ".lock"):
            if not file.exists():  # Another process was first.
                return
            shutil.rmtree(scratch, ignore_errors=True)
            _write_run(scratch, *_read(file))
            for made in scratch.glob("[!.]*"):
                move_into_place(made, path / made.name)
            shutil.rmtree(scratch)
            file.unlink()
    except OSError as error:
        raise InputError(
            f"{path} is a packed run, and unpacking it there failed ({error.strerror}); copy it "
            "to a place that you can write to"
        ) from None


def _write_run(path: Path, run: dict[str, Any], weights: dict[str, Weights]) -> None:
    from emcom.agents.tensors.generators import own_generators

    from ..tasks.summary import score_functions
    from .storing import store_trained
    from .trainer import Progress

    config = resolve(run["settings"] | {"device": "cpu"}, stored=True)
    try:
        score_functions(config)
    except InputError:
        # A notebook's own scores are in the sweep's table, and the run can do without.
        config = replace(config, run=config.run.model_copy(update={"scores": ()}))
    with own_generators():  # Building a learner reseeds the global ones.
        store_trained(config, path, Progress(**run["progress"]), weights["best"], weights["last"])


def _read(file: Path) -> tuple[dict[str, Any], dict[str, Weights]]:
    damaged = InputError(f"{file} is damaged; restore it, or train the seed again in a new sweep")
    run, tensors = _FILE.read(file, damaged)
    weights: dict[str, Weights] = {"best": {}, "last": {}}
    for key, array in tensors.items():
        when, role, name = key.split("/")
        weights[when].setdefault(role, {})[name] = array
    return json.loads(run), weights
