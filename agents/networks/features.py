"""A frozen network's features of photographs, computed once and cached.

The network is named by its `weights`: a ResNet-18's file, or the folder of an `ImageModel`.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from rich.console import Console
from rich.progress import track
from torch import nn

from emcom.envs.cache import cache_dir
from emcom.envs.worlds.photos.images import read_photo
from emcom.metrics.errors import InputError

from ..settings.base import NetworkSettings
from .image_model import ImageModel, model_files, model_folder, projecting_class
from .resnet import ResNet18, resnet_weights_file

# Raise this when `read_photo` or the network comes to give other values.
CACHE_FORMAT = 1
_BATCH = 16


def frozen_weights(settings: NetworkSettings) -> Path:
    """The weights of the frozen encoder that `settings` names, fetched if need be."""
    if settings.encoder == "features":
        return resnet_weights_file(settings.resnet_weights)
    return model_folder(settings.encoder)


def frozen_network(weights: Path, device: torch.device, projects: bool = True) -> nn.Module:
    # Building it draws random numbers. A run must not depend on a cold or warm cache.
    with torch.random.fork_rng(devices=[]):
        network = (
            ImageModel(weights, projects) if weights.is_dir() else ResNet18.pretrained(weights)
        )
    return network.to(device).eval().requires_grad_(False)


def digest_weights(weights: Path) -> str:
    if not weights.is_dir():
        return _digest(weights)
    return hashlib.sha256("".join(map(_digest, model_files(weights))).encode()).hexdigest()


def photo_features(
    paths: Sequence[Path], weights: Path, device: torch.device, projects: bool = True
) -> np.ndarray:
    """A row of features a photograph.

    The cache is keyed by the content of the weights and of each image, so a changed file is
    noticed and a moved one is not computed again. Each batch is a transaction, so a kill loses
    one batch at most. A second run waits for the first, and then finds its work.
    """
    folder = cache_dir() / "features"
    folder.mkdir(parents=True, exist_ok=True)
    ending = "-projected" if projects and weights.is_dir() and projecting_class(weights) else ""
    database = folder / f"v{CACHE_FORMAT}-{digest_weights(weights)[:16]}{ending}.sqlite"
    keys = [_digest(path) for path in paths]
    build = partial(frozen_network, weights, device, projects)
    with FileLock(database.with_suffix(".lock")):
        try:
            return _look_up(database, dict(zip(keys, paths, strict=True)), keys, build, device)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"cannot use the feature cache {database} ({error}); free some space there, or "
                "set EMCOM_CACHE to another folder"
            ) from None
        except sqlite3.DatabaseError:  # It is only a cache, so a damaged one is rebuilt.
            database.unlink()
            return _look_up(database, dict(zip(keys, paths, strict=True)), keys, build, device)


def _look_up(
    database: Path,
    paths: dict[str, Path],
    keys: list[str],
    build: Callable[[], nn.Module],
    device: torch.device,
) -> np.ndarray:
    with closing(sqlite3.connect(database)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB)")
        known = {key for (key,) in cache.execute("SELECT image FROM features")}
        if missing := [key for key in paths if key not in known]:
            _compute(cache, missing, paths, build(), device)
        query = "SELECT row FROM features WHERE image = ?"
        rows = [cache.execute(query, [key]).fetchone()[0] for key in keys]
    return np.stack([np.frombuffer(row, dtype="<f4") for row in rows])


@torch.no_grad()
def _compute(
    cache: sqlite3.Connection,
    keys: list[str],
    paths: dict[str, Path],
    network: nn.Module,
    device: torch.device,
) -> None:
    starts = range(0, len(keys), _BATCH)
    title = f"Encoding {len(keys):,} photographs"
    for start in track(starts, title, console=Console(stderr=True), transient=True):
        batch = keys[start : start + _BATCH]
        images = torch.from_numpy(np.stack([read_photo(paths[key]) for key in batch]))
        rows = network(images.to(device)).cpu().numpy().astype("<f4")
        with cache:
            entries = zip(batch, map(np.ndarray.tobytes, rows), strict=True)
            cache.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", entries)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
