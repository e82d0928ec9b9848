"""Bring objects to the device as the tensors that an encoder takes."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from emcom.envs import Game
from emcom.metrics.errors import InputError

from ..settings import NetworkSettings
from .features import photo_features
from .resnet import resnet_weights_file

_PIXELS_A_CHUNK = 2**21


class ObjectStore:
    """Holds no parameters, so the two agents can read from one store."""

    def __init__(self, game: Game, settings: NetworkSettings, device: torch.device) -> None:
        world = game.declare().world
        assert world is not None
        self.world = world
        self.device = device
        self._object_size = math.prod(self.world.object_space.shape)
        self._kept_ids = np.empty(0, dtype=np.int64)
        self._kept = torch.empty(0)
        if settings.encoder == "features":
            if world.photographs is None:
                raise InputError("the features encoder is for photographs; use cnn or conv4")
            weights = resnet_weights_file(settings.resnet_weights)
            features = photo_features(world.photographs, weights, device)
            self._kept_ids, self._kept = np.arange(len(features)), self._to_device(features)
            self._object_size = features.shape[1]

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

    def fetch(self, objects: np.ndarray, distinct: bool = True) -> tuple[Tensor, Tensor]:
        """The objects' inputs, and for each entry of `objects` its row among them."""
        if distinct:
            ids, rows = np.unique(objects, return_inverse=True)
        else:
            ids, rows = objects.ravel(), np.arange(objects.size).reshape(objects.shape)
        return self._load(ids), self._to_device(rows)

    def fetch_in_chunks(self, objects: np.ndarray) -> tuple[Iterator[Tensor], Tensor]:
        """As `fetch`, in pieces whose size does not grow with the number of objects."""
        ids, rows = np.unique(objects, return_inverse=True)
        return (self._load(ids[part]) for part in self._chunks(len(ids))), self._to_device(rows)

    def _chunks(self, count: int) -> list[slice]:
        size = max(1, _PIXELS_A_CHUNK // self._object_size)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _load(self, ids: np.ndarray) -> Tensor:
        if len(self._kept_ids):
            rows = np.searchsorted(self._kept_ids, ids).clip(max=len(self._kept_ids) - 1)
            if np.array_equal(self._kept_ids[rows], ids):
                return self._kept[self._to_device(rows)]
        return self._to_device(self.world.observe(ids))

    def _to_device(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
