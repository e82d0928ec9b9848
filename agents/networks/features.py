"""Frozen ResNet-18 features of photographs, computed once and cached."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from rich.console import Console
from rich.progress import track

from emcom.envs.cache import cache_dir
from emcom.envs.worlds.photos.images import read_photo
from emcom.metrics.errors import InputError

from .resnet import FEATURES, ResNet18

# Raise this when `read_photo` or the network comes to give other values.
CACHE_FORMAT = 1
_BATCH = 16


def photo_features(paths: Sequence[Path], weights: Path, device: torch.device) -> np.ndarray:
    """A row of features a photograph.

    The cache is keyed by the content of the weights and of each image, so a changed file is
    noticed and a moved one is not computed again. Each batch is a transaction, so a kill loses
    one batch at most. A second run waits for the first, and then finds its work.
    """
    folder = cache_dir() / "features"
    folder.mkdir(parents=True, exist_ok=True)
    database = folder / f"v{CACHE_FORMAT}-{_digest(weights)[:16]}.sqlite"
    keys = [_digest(path) for path in paths]
    with FileLock(database.with_suffix(".lock")):
        try:
            return _look_up(database, dict(zip(keys, paths, strict=True)), keys, weights, device)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"cannot use the feature cache {database} ({error}); free some space there, or "
                "set EMCOM_CACHE to another folder"
            ) from None
        except sqlite3.DatabaseError:  # It is only a cache, so a damaged one is rebuilt.
            database.unlink()
            return _look_up(database, dict(zip(keys, paths, strict=True)), keys, weights, device)


def _look_up(
    database: Path, paths: dict[str, Path], keys: list[str], weights: Path, device: torch.device
) -> np.ndarray:
    with closing(sqlite3.connect(database)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB)")
        known = {key for (key,) in cache.execute("SELECT image FROM features")}
        if missing := [key for key in paths if key not in known]:
            _compute(cache, missing, paths, weights, device)
        features = np.empty((len(keys), FEATURES), dtype=np.float32)
        for row, key in zip(features, keys, strict=True):
            found = cache.execute("SELECT row FROM features WHERE image = ?", [key]).fetchone()
            row[:] = np.frombuffer(found[0], dtype="<f4")
    return features


@torch.no_grad()
def _compute(
    cache: sqlite3.Connection,
    keys: list[str],
    paths: dict[str, Path],
    weights: Path,
    device: torch.device,
) -> None:
    # Building the network draws random numbers. A run must not depend on a cold or warm cache.
    with torch.random.fork_rng(devices=[]):
        network = ResNet18.pretrained(weights).to(device).eval()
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
