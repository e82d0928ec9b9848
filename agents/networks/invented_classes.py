"""New classes made from the training ones, so that a pair cannot learn its classes by name."""

import numpy as np
import torch
from torch import Tensor

# Unseen classes are often kin, and lie closer together than the training ones.
SPREAD = 0.7


class InventedClasses:
    """Moves each training class, in feature space, to a new centre.

    A new centre is a draw from a normal with the real centres' mean, and `SPREAD` times their
    spread. To it is added, with a random sign, how one photograph differs from its class: a few
    centres span few directions, and new classes differ in others too.

    Only the features and classes of the `trained` photographs are read.
    """

    def __init__(self, features: Tensor, classes: np.ndarray, trained: np.ndarray) -> None:
        labels, places = np.unique(classes[trained], return_inverse=True)
        self._features, self._trained = features, np.flatnonzero(trained)
        members = (self._trained[places == place] for place in range(len(labels)))
        self._centres = torch.stack([_rows(features, ids).mean(dim=0) for ids in members])
        self._place = np.full(len(classes), len(labels))
        self._place[self._trained] = places

    def shifts(self, photos: np.ndarray, seed: int, share: float) -> Tensor:
        """What to add to these photographs' features. About `share` of the classes move."""
        rng, centres = np.random.default_rng(seed), self._centres
        count, tensor = len(centres), centres.new_tensor
        # A sum of the centres' deviations, with normal weights, has their covariance.
        mix = SPREAD * rng.standard_normal((count, count)) / np.sqrt(count - 1)
        moves = tensor(mix - np.eye(count)) @ (centres - centres.mean(dim=0))
        picked = rng.choice(self._trained, count)
        quirks = _rows(self._features, picked) - _rows(centres, self._place[picked])
        moves += quirks * tensor(rng.choice([-1, 1], (count, 1)))
        moves *= tensor(rng.random((count, 1)) < share)
        stays = torch.zeros_like(moves[:1])  # For a photograph that training does not deal.
        return _rows(torch.cat([moves, stays]), self._place[photos])


def _rows(table: Tensor, rows: np.ndarray) -> Tensor:
    return table.index_select(0, torch.as_tensor(rows, device=table.device))
