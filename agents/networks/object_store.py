"""Bring objects to the device as the tensors that an encoder takes."""

import copy
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from emcom.envs import Game, Rounds
from emcom.envs.rounds import Role, View
from emcom.envs.worlds.photos.augmentation import read_augmented, read_test_crop
from emcom.envs.worlds.photos.images import read_photo
from emcom.metrics.errors import InputError

from ..settings.base import NetworkSettings
from ..settings.encoder_names import is_frozen
from ..tensors.devices import to_device
from .features import frozen_network, frozen_weights, photo_features
from .invented_classes import InventedClasses

SEEDS = "variation_seeds"
"""The entry of a training view that says how its objects are varied."""
_PIXELS_A_CHUNK = 2**21
_WORTH_A_SHORTCUT = 10_000


class ObjectStore:
    """Holds no parameters, so the two agents can read from one store."""

    def __init__(self, game: Game, settings: NetworkSettings, device: torch.device) -> None:
        world = game.declare().world
        assert world is not None
        self.world = world
        self.device = device
        self.input_space = world.object_space
        self._kept_ids = np.empty(0, dtype=np.int64)
        self._kept = torch.empty(0)
        self._photos = () if world.photographs is None else world.photographs
        self._weights: Path | None = None
        self._invented_share = 0.0
        self._augments = False
        if is_frozen(settings.encoder):
            if world.photographs is None:
                raise InputError(
                    f"the {settings.encoder} encoder is for photographs; use cnn or conv4"
                )
            self._weights = frozen_weights(settings)
            self._projects = settings.encoder_projection
            features = photo_features(world.photographs, self._weights, device, self._projects)
            self._kept_ids, self._kept = np.arange(len(features)), self._to_device(features)
            self.input_space = spaces.Box(-np.inf, np.inf, features.shape[1:])
            if world.object_classes is not None:
                self._invented_share = getattr(settings, "invented_classes", 0.0)
        elif world.photographs is not None:
            self._augments = getattr(settings, "augment_photos", False)
        self._object_size = math.prod(self.input_space.shape)

    def for_seat(self, game: Game, role: Role) -> "ObjectStore | None":
        """None for a seat that sees no objects."""
        if game.declare().sight(role).kind == "nothing":
            return None
        if (world := self.world.shown_to(role)) is self.world:
            return self
        own = copy.copy(self)
        own.world, own.input_space, own._kept_ids = world, world.object_space, self._kept_ids[:0]
        own._object_size = math.prod(world.object_space.shape)
        return own

    def keep(self, objects: np.ndarray, budget_bytes: int) -> None:
        """Leave these objects, given as sorted ids, on the device if they fit in the budget."""
        space = self.world.object_space
        size = len(objects) * self._object_size * np.dtype(space.dtype).itemsize
        if len(self._kept_ids) or size > budget_bytes:
            return
        kept = self._load(objects[:1]).new_empty(len(objects), *space.shape)
        for rows in self._chunks(len(objects)):
            kept[rows] = self._load(objects[rows])
        self._kept_ids, self._kept = objects, kept

    def varied(self, rng: np.random.Generator, rounds: Rounds, both_learn: bool = True) -> Rounds:
        """Training rounds with the seeds by which both agents' objects are varied alike."""
        if self._augments:
            seeds = rng.integers(2**62, size=len(rounds))
        elif self._invented_share and both_learn:  # A fixed partner knows only the real classes.
            seeds = np.full(len(rounds), rng.integers(2**62))
        else:
            return rounds
        entry = {SEEDS: seeds}
        return replace(rounds, speaker=rounds.speaker | entry, listener=rounds.listener | entry)

    def fetch(self, objects: np.ndarray, distinct: bool = True) -> tuple[Tensor, Tensor]:
        """The objects' inputs, and for each entry of `objects` its row among them."""
        ids, rows = _listed(objects, distinct)
        return self._load(ids), self._to_device(rows)

    def fetch_view(self, view: View, distinct: bool = True) -> tuple[Tensor, Tensor]:
        """As `fetch`, with the objects varied if the view is from `varied`."""
        objects, seeds = view["objects"], view.get(SEEDS)
        if seeds is not None and self._augments:
            return self._augmented(objects, seeds), self._to_device(_listed(objects, False)[1])
        if seeds is None or not self._invented_share:
            return self.fetch(objects, distinct)
        ids, rows = _listed(objects, distinct)
        shifts = self._invented.shifts(ids, int(seeds[0]), self._invented_share)
        return shifts.add_(self._load(ids)), self._to_device(rows)

    def fetch_in_chunks(self, objects: np.ndarray) -> tuple[Iterator[Tensor], Tensor]:
        """As `fetch`, in pieces whose size does not grow with the number of objects.

        In place of ids, `objects` may hold the objects themselves, as `inputs_of` takes them.
        """
        if objects.ndim > 2:
            shown = objects.reshape(-1, *objects.shape[2:])
            size = max(1, _PIXELS_A_CHUNK // shown[0].size)
            parts = (shown[start : start + size] for start in range(0, len(shown), size))
            rows = np.arange(len(shown)).reshape(objects.shape[:2])
            return map(self.inputs_of, parts), self._to_device(rows)
        ids, rows = _listed(objects, True)
        return (self._load(ids[part]) for part in self._chunks(len(ids))), self._to_device(rows)

    def inputs_of(self, observed: np.ndarray) -> Tensor:
        """The inputs of objects that have no id, given in the form of `World.observe`."""
        inputs = self._to_device(observed)
        return inputs if self._weights is None else self._frozen(inputs)

    def read(self, path: Path) -> np.ndarray:
        """A photograph as these agents are shown it outside training."""
        return read_test_crop(path) if self._augments else read_photo(path)

    @cached_property
    def _frozen(self) -> nn.Module:
        assert self._weights is not None
        return frozen_network(self._weights, self.device, self._projects)

    @cached_property
    def _invented(self) -> InventedClasses:
        classes, trained = self.world.object_classes, self.world.trained_objects
        assert classes is not None and trained is not None
        return InventedClasses(self._kept, classes, trained)

    def _augmented(self, objects: np.ndarray, seeds: np.ndarray) -> Tensor:
        """Each copy of a ref game's target differs, and both agents get the same copies."""

        def read(seed: int, photo: int, copy: int) -> np.ndarray:
            return read_augmented(self._photos[photo], np.random.default_rng([seed, photo, copy]))

        copies = np.tril(objects[:, :, None] == objects[:, None, :], -1).sum(axis=2)
        keys = (array.ravel() for array in np.broadcast_arrays(seeds[:, None], objects, copies))
        # Decoding would keep a GPU waiting. On a CPU it is a small part of the step.
        with ThreadPoolExecutor(1 if self.device.type == "cpu" else None) as pool:
            return self._to_device(np.stack(list(pool.map(read, *keys))))

    def _chunks(self, count: int) -> list[slice]:
        size = max(1, _PIXELS_A_CHUNK // self._object_size)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _load(self, ids: np.ndarray) -> Tensor:
        if len(self._kept_ids):
            rows = np.searchsorted(self._kept_ids, ids).clip(max=len(self._kept_ids) - 1)
            if np.array_equal(self._kept_ids[rows], ids):
                return self._kept.index_select(0, self._to_device(rows))
        if self._augments:
            return self._to_device(np.stack([self.read(self._photos[photo]) for photo in ids]))
        return self._to_device(self.world.observe(ids))

    def _to_device(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)


def _listed(objects: np.ndarray, distinct: bool) -> tuple[np.ndarray, np.ndarray]:
    """The ids to load, and each object's row among them."""
    if not distinct:
        return objects.ravel(), np.arange(objects.size).reshape(objects.shape)
    if objects.size < _WORTH_A_SHORTCUT or objects.ndim != 2:
        return np.unique(objects, return_inverse=True)
    # Rounds that share their candidates lie in a row, and sorting them all would take long.
    is_new = np.append(True, (objects[1:] != objects[:-1]).any(axis=1))
    ids, rows = np.unique(objects[is_new], return_inverse=True)
    return ids, rows[is_new.cumsum() - 1]
