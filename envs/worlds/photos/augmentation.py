"""Mu and Goodman's two views of a photograph: varied for training, and cropped for tests."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from .images import PHOTO_SIZE, read_photo_as

_TEST_SIZE = 257
_AREAS, _RATIOS, _TRIES = (0.08, 1.0), (3 / 4, 4 / 3), 10
_JITTER = 0.4
_ENHANCERS = (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color)

Box = tuple[int, int, int, int]


def read_test_crop(path: Path) -> np.ndarray:
    """Squeezed to 257 x 257, and cropped to the centre."""
    return read_photo_as(path, _test_crop)


def read_augmented(path: Path, rng: np.random.Generator) -> np.ndarray:
    """A random crop with jittered brightness, contrast and colour, flipped half the time."""
    return read_photo_as(path, partial(_augmented, rng))


def random_box(rng: np.random.Generator, width: int, height: int) -> Box:
    """Left, top, right and bottom of a crop, by the rule of torchvision's RandomResizedCrop."""
    for _ in range(_TRIES):
        area = width * height * rng.uniform(*_AREAS)
        ratio = math.exp(rng.uniform(*np.log(_RATIOS)))
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < across <= width and 0 < down <= height:
            left, top = rng.integers([width - across + 1, height - down + 1]).tolist()
            return left, top, left + across, top + down
    across, down = min(width, round(height * _RATIOS[1])), min(height, round(width / _RATIOS[0]))
    left, top = (width - across) // 2, (height - down) // 2
    return left, top, left + across, top + down


def _test_crop(image: Image.Image) -> Image.Image:
    start = (_TEST_SIZE - PHOTO_SIZE) // 2
    return _square(image, _TEST_SIZE).crop((start, start, start + PHOTO_SIZE, start + PHOTO_SIZE))


def _augmented(rng: np.random.Generator, image: Image.Image) -> Image.Image:
    image = _square(image.crop(random_box(rng, *image.size)), PHOTO_SIZE)
    for enhancer in _ENHANCERS:
        image = enhancer(image).enhance(rng.uniform(1 - _JITTER, 1 + _JITTER))
    return ImageOps.mirror(image) if rng.random() < 0.5 else image


def _square(image: Image.Image, side: int) -> Image.Image:
    return image.resize((side, side), Image.Resampling.BILINEAR)
