"""A compiled seed's run as one small file, which becomes the usual files when it is first opened.

Writing those takes torch and longer than the seed took to train, and most are never opened.
"""

import json
import os
import shutil
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors.numpy import save

from emcom.envs.partners import scripted_pair
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError, as_path
from emcom.metrics.io.atomic import move_into_place, writing_to

from ...storage.tensor_files import TensorFile
from ..config import Config, resolve_stored
from ..folder.run_folder import RunFolder

PACKED, PACKED_FORMAT = "packed.safetensors", 1
_FILE = TensorFile("np", PACKED_FORMAT, "run", np.ndarray.tobytes)

Weights = dict[Any, dict[str, np.ndarray]]
"""For each agent that learned, its `state_dict`."""


def pack(run: dict[str, Any], best: Weights, last: Weights) -> bytes:
    """`run` has `settings`, the names of those `chosen`, and `progress`. `last` may be empty."""
    tensors = {
        f"{when}/{role}/{name}": np.ascontiguousarray(array)
        for when, weights in {"best": best, "last": last}.items()
        for role, named in weights.items()
        for name, array in named.items()
    }
    return save(tensors, _FILE.metadata(json.dumps(run), tensors))


def scripted_partners(config: Config) -> dict[Role, Any]:
    """The only partners that the compiled engine takes."""
    seats = config.run.fixed_seats
    return {role: scripted_pair(config.game, getattr(config.run, role)) for role in seats}


def open_run(run: str | PathLike[str]) -> RunFolder:
    """The folder of a run that a user names, unpacked if need be."""
    path = as_path(run, "run")
    if os.path.exists(path / PACKED):
        _unpack(path)
    return RunFolder(path)


def _unpack(path: Path) -> None:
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
    """If the run trains further, its optimisers start anew."""
    import torch

    from emcom.agents import learner_class
    from emcom.agents.tensors.generators import own_generators

    from ...storage.checkpoints import copy_of
    from ..folder.keeping import create_run
    from ..tasks.summary import score_functions
    from ..tasks.task import Progress
    from .trainer import Trainer

    def take(named: Weights) -> None:
        for role, arrays in named.items():
            tensors = {name: torch.as_tensor(array) for name, array in arrays.items()}
            getattr(learner, role).load_state_dict(tensors)

    config = resolve_stored(run["settings"] | {"device": "cpu"})
    try:
        score_functions(config)
    except InputError:
        # A notebook's own scores are in the sweep's table, and the run can do without.
        config = replace(config, run=config.run.model_copy(update={"scores": ()}))
    folder = RunFolder(path)
    with own_generators(), writing_to(path):  # Building a learner reseeds the global generators.
        kind, partners = learner_class(config.run.learner), scripted_partners(config)
        learner = kind(config.game, config.learner, config.run.seed, "cpu", partners)
        chosen = frozenset(run["chosen"]) if "chosen" in run else None
        config = create_run(folder, replace(config, chosen=chosen))
        trainer = Trainer(config, folder, learner, "compiled")
        trainer.progress = Progress(**run["progress"])
        take(weights["best"])
        trainer.best = copy_of(learner.state_dict())
        take(weights["last"])
        trainer.finish()


def _read(file: Path) -> tuple[dict[str, Any], dict[str, Weights]]:
    damaged = InputError(f"{file} is damaged; restore it, or train the seed again in a new sweep")
    run, tensors = _FILE.read(file, damaged)
    weights: dict[str, Weights] = {"best": {}, "last": {}}
    for key, array in tensors.items():
        when, role, name = key.split("/")
        weights[when].setdefault(role, {})[name] = array
    return json.loads(run), weights
