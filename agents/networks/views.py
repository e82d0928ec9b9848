"""The view of a game without object sets, as one vector a round."""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from emcom.envs import Game
from emcom.envs.declaration import holds_images
from emcom.envs.rounds import Role, View

from ..settings.base import NetworkSettings
from ..tensors.devices import to_device
from .base import one_hot
from .encoders import make_encoder


class FlatInputs:
    """A view as float columns, with one-hots for discrete entries."""

    def __init__(self, game: Game, role: Role, without: tuple[str, ...] = ()) -> None:
        self.game = game
        self.spaces = {k: space for k, space in game.view_spaces(role).items() if k not in without}
        self.size = sum(map(spaces.flatdim, self.spaces.values()))
        sizes = list(map(_one_hot_sizes, self.spaces.values()))
        self.blocks = [size for each in sizes for size in each] if all(sizes) else []
        """The sizes of the one-hots, if the view is nothing else."""

    def __call__(self, view: View, device: torch.device) -> list[Tensor]:
        return self.columns(self.game.observe(view), device)

    def columns(self, observed: View, device: torch.device) -> list[Tensor]:
        columns: list[Tensor] = []
        for key, space in self.spaces.items():
            values = to_device(observed[key], device).reshape(len(observed[key]), -1)
            if sizes := _one_hot_sizes(space):
                columns += map(one_hot, values.long().unbind(1), sizes)
            else:
                columns.append(values / 255 if space.dtype == np.uint8 else values.float())
        return columns


def _one_hot_sizes(space: spaces.Space) -> list[int]:
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [int(space.n)] if isinstance(space, spaces.Discrete) else []


class ViewEncoder(nn.Module):
    """Images pass through the encoder, and the rest stays as columns.

    The entry `among`, which holds an object for each of the listener's choices, is kept apart.
    """

    def __init__(
        self, game: Game, role: Role, settings: NetworkSettings, among: str | None = None
    ) -> None:
        super().__init__()
        shown = game.view_spaces(role)
        pictured = [key for key in shown if holds_images(shown[key]) and key != among]
        self.image_keys = [] if settings.encoder == "linear" else pictured
        self.among = [among] if among else []
        self.inputs = FlatInputs(game, role, without=(*self.image_keys, *self.among))
        images = [_EachObject(shown[key], settings) for key in self.image_keys]
        self.images = nn.ModuleList(images)
        self.size = self.inputs.size + sum(each.count * each.size for each in images)
        self.choices = _Choices(shown[among], settings) if among else None

    def prepare(self, view: View, device: torch.device) -> dict[str, list[Tensor]]:
        observed = self.inputs.game.observe(view)

        def tensors(keys: list[str]) -> list[Tensor]:
            return [to_device(observed[key], device) for key in keys]

        return {
            "columns": self.inputs.columns(observed, device),
            "images": tensors(self.image_keys),
            "choices": tensors(self.among),
        }

    def forward(self, prepared: dict[str, list[Tensor]]) -> list[Tensor]:
        """Columns, `size` in all, and after them the choices if there are any."""
        pairs = zip(self.images, prepared["images"], strict=True)
        embedded = [encode(images).flatten(1) for encode, images in pairs]
        return [*prepared["columns"], *embedded, *prepared["choices"]]


class _EachObject(nn.Module):
    """Embeds an entry that holds one object or a stack of them: (rounds, count, size)."""

    def __init__(self, space: spaces.Space, settings: NetworkSettings, stack: bool = False) -> None:
        super().__init__()
        assert isinstance(space, spaces.Box)
        stack = stack or len(space.shape) > 3
        self.count, self.shape = (space.shape[0], space.shape[1:]) if stack else (1, space.shape)
        one = spaces.Box(space.low.min(), space.high.max(), self.shape, np.dtype(space.dtype).type)
        if len(self.shape) == 1:
            settings = settings.model_copy(update={"encoder": "linear"})
        self.encoder, self.size = make_encoder(one, settings)

    def forward(self, objects: Tensor) -> Tensor:
        embedded = self.encoder(objects.reshape(-1, *self.shape).float())
        return embedded.unflatten(0, (-1, self.count))


class _Choices(nn.Module):
    """Scores each object that the listener may choose against a query of `size` numbers."""

    def __init__(self, space: spaces.Space, settings: NetworkSettings) -> None:
        super().__init__()
        self.objects = None
        if isinstance(space, spaces.MultiDiscrete):
            sizes = torch.as_tensor(np.ravel(space.nvec.max(axis=0)), dtype=torch.int64)
            self.size = int(sizes.sum())
            self.register_buffer("starts", sizes.cumsum(0) - sizes, persistent=False)
        else:
            self.objects = _EachObject(space, settings, stack=True)
            self.size = self.objects.size

    def forward(self, objects: Tensor, queries: Tensor) -> Tensor:
        if self.objects is not None:
            return (self.objects(objects) * queries[:, None]).sum(dim=2)
        places = objects.long().reshape(*objects.shape[:2], -1) + self.get_buffer("starts")
        return queries.gather(1, places.flatten(1)).view(places.shape).sum(dim=2)
