"""Networks that embed one object. Image encoders take pixels from 0 to 255."""

import math
from itertools import pairwise

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from emcom.envs.declaration import holds_images
from emcom.metrics.errors import InputError

from ..settings.base import NetworkSettings
from ..settings.encoder_names import is_frozen
from .resnet import FEATURES, ResNet18, resnet_weights_file

CROP = 16
_WAVES = 4


def make_encoder(space: spaces.Box, settings: NetworkSettings) -> tuple[nn.Module, int]:
    """The encoder that `settings` names, and the size of its embedding."""
    name, size = settings.encoder, settings.encoder_size
    shape = space.shape
    if is_frozen(name) and len(shape) == 1:
        return _feature_head(shape[0], size), size
    if name == "features":
        return _feature_head(FEATURES, size), size
    is_rgb = len(shape) == 3 and shape[0] == 3 and min(shape[1:]) >= CROP
    fitting = ["cnn"] if holds_images(space) else ["linear", "mlp"]
    fitting += ["crop", "conv4", "resnet18"] if is_rgb else []
    if name not in fitting:
        raise InputError(
            f"the {name} encoder cannot read objects of shape {shape}; use {' or '.join(fitting)}"
        )
    if name == "linear":
        return _FlatLinear(math.prod(shape), size), size
    if name == "mlp":
        return VectorEncoder(space, settings.hidden, size), size
    if name == "cnn":
        return SmallCNN(space, size, settings.cnn_pooling), size
    if name == "crop":
        return CropEncoder(space.shape[1], size), size
    if name == "conv4":
        return _conv4(settings.he_normal), 64 * (space.shape[1] // 16) * (space.shape[2] // 16)
    return ResNet18.pretrained(resnet_weights_file(settings.resnet_weights)), FEATURES


class _FlatLinear(nn.Linear):
    def forward(self, objects: Tensor) -> Tensor:
        return super().forward(objects.reshape(len(objects), -1).float())


class VectorEncoder(nn.Module):
    """Under a linear map, only the outermost of many candidates could ever score highest."""

    def __init__(self, space: spaces.Box, hidden: int, size: int) -> None:
        super().__init__()
        self.scale = _unit_scale(space)
        self.layers = _mlp(math.prod(space.shape), hidden, size)

    def forward(self, objects: Tensor) -> Tensor:
        return self.layers(self.scale * objects.reshape(len(objects), -1).float())


def _unit_scale(space: spaces.Box) -> float:
    largest = float(np.abs([space.low, space.high], dtype=float).max())
    return 1 / largest if 0 < largest < math.inf else 1.0


class SmallCNN(nn.Module):
    """For images of any size: gray, or with their channels first or last, in any range."""

    def __init__(self, space: spaces.Box, size: int, pooling: bool) -> None:
        super().__init__()
        shape = space.shape if len(space.shape) > 2 else (1, *space.shape)
        self.shape = (math.prod(shape[:-2]), *shape[-2:])
        self.channels_last = len(shape) == 3 and shape[2] <= 4 < shape[0]
        channels, *sides = (shape[2], *shape[:2]) if self.channels_last else self.shape
        self.scale = _unit_scale(space)
        self.layers = _pooled(channels, size) if pooling else _flattened(channels, sides, size)

    def forward(self, images: Tensor) -> Tensor:
        pixels = self.scale * images.reshape(-1, *self.shape).float()
        pixels = pixels.permute(0, 3, 1, 2) if self.channels_last else pixels
        return self.layers(pixels.contiguous(memory_format=torch.channels_last))


def _flattened(channels: int, sides: list[int], size: int) -> nn.Sequential:
    # A large image is first cut into patches, so that its size costs little.
    patch = max(1, min(sides) // 24)
    layers: list[nn.Module] = [nn.Conv2d(channels, 16, patch + 2, patch, padding=1), nn.ReLU()]
    channels, sides = 16, [side // patch for side in sides]
    while max(sides) > 4:
        layers += [nn.Conv2d(channels, 32, 3, stride=2, padding=1), nn.ReLU()]
        channels, sides = 32, [(side + 1) // 2 for side in sides]
    features = channels * math.prod(sides)
    return nn.Sequential(*layers, nn.Flatten(), nn.LayerNorm(features), nn.Linear(features, size))


_POOLED_LAYERS = [(16, 4, 2), (32, 3, 2), (64, 3, 2)]
"""Filters, their side, and their stride."""


def _pooled(channels: int, size: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for filters, side, stride in _POOLED_LAYERS:
        convolution = nn.Conv2d(channels, filters, side, stride, (side - 1) // 2, bias=False)
        layers += [convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True)]
        channels = filters
    pool = nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.LayerNorm(channels)
    return nn.Sequential(*layers, *pool, *_mlp(channels, 128, size))


class UnitPixels(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return (images / 255).contiguous(memory_format=torch.channels_last)


class CropEncoder(nn.Module):
    """Embeds the 16 x 16 window around the lit pixels, as a sum of three pathways.

    A shape fills under 5% of its image. Finding it first spares the network the black, and
    spares it learning each shape anew at each position.

    One pathway gets the window's brightness, one its brightest colour, and one its position.
    Since they are only summed, an agent cannot learn that some shape in some colour was never a
    target in training, which is fatal on unseen concepts.
    """

    def __init__(self, image_size: int, size: int) -> None:
        super().__init__()
        self.form = _mlp(CROP * CROP, 128, 128, size)
        self.colour = _mlp(3, 32, size)
        self.place = nn.Linear(4 * _WAVES, size, bias=False)
        self.image_size = image_size

    def forward(self, images: Tensor) -> Tensor:
        windows, corners = crop_lit(images)
        pixels = windows.flatten(2) / 255
        colour = pixels.amax(dim=2)
        form = pixels.amax(dim=1) / colour.amax(dim=1, keepdim=True).clamp(min=1e-3)
        waves = 2 ** torch.arange(_WAVES, device=images.device) * torch.pi / self.image_size
        phases = (corners[:, :, None] * waves).flatten(1)
        place = torch.cat([phases.sin(), phases.cos()], dim=1)
        return self.form(form) + self.colour(4 * colour - 2) + self.place(place)


def crop_lit(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's window, and its top and left."""
    brightest = images.amax(dim=1).float()  # Torch reduces bytes along a row five times slower.
    top, left = (_window_start(brightest.sum(dim=axis) > 0) for axis in (2, 1))
    windows = images.unfold(2, CROP, 1).unfold(3, CROP, 1)
    every = torch.arange(len(images), device=images.device)
    return windows[every, :, top, left], torch.stack([top, left], dim=1)


def _window_start(lit: Tensor) -> Tensor:
    size = lit.shape[1]
    first, last = lit.byte().argmax(dim=1), size - lit.byte().flip(1).argmax(dim=1)
    return ((first + last - CROP) // 2).clamp(0, size - CROP)


def _mlp(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(sizes[-2], sizes[-1]))


def _feature_head(features: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(features, elementwise_affine=False), nn.Linear(features, size)
    )


def _conv4(he_normal: bool) -> nn.Sequential:
    layers: list[nn.Module] = [UnitPixels()]
    for channels in (3, 64, 64, 64):
        convolution = nn.Conv2d(channels, 64, 3, padding=1)
        if he_normal:
            nn.init.kaiming_normal_(convolution.weight, mode="fan_out")
        # Pooling before the ReLU gives the same result from a quarter of the work.
        layers += [convolution, nn.BatchNorm2d(64), nn.MaxPool2d(2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten())
