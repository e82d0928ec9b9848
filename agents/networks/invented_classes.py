"""New classes made from the training ones, so that a pair cannot learn its classes by name."""

import numpy as np
import torch
from torch import Tensor


class InventedClasses:
    """Moves each training class, in feature space, to a new centre.

    The centres are drawn from a normal with the mean and covariance of the real ones. Only the
    features and classes of the `trained` photographs are read.
    """

    def __init__(self, features: Tensor, classes: np.ndarray, trained: np.ndarray) -> None:
        labels, places = np.unique(classes[trained], return_inverse=True)
        ids, device = np.flatnonzero(trained), features.device
        members = (torch.as_tensor(ids[places == place]) for place in range(len(labels)))
        self.centres = torch.stack([features[rows.to(device)].mean(dim=0) for rows in members])
        self._place = np.full(len(classes), len(labels))
        self._place[ids] = places

    def shifts(self, photos: np.ndarray, seed: int, share: float) -> Tensor:
        """What to add to these photographs' features. About `share` of the classes move."""
        rng, count = np.random.default_rng(seed), len(self.centres)
        # A sum of the centres' deviations, with normal weights, has their covariance.
        mix = rng.standard_normal((count, count)) / np.sqrt(count - 1)
        mix = (mix - np.eye(count)) * (rng.random((count, 1)) < share)
        mix = np.vstack([mix, np.zeros(count)])  # Any other photograph stays where it is.
        deviations = self.centres - self.centres.mean(dim=0)
        moves = deviations.new_tensor(mix) @ deviations
        return moves[torch.as_tensor(self._place[photos], device=moves.device)]
