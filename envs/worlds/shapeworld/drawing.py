"""Draw objects as 64 x 64 images. An image is a pure function of its object's id and the seed."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emcom.envs.rounds import SPLITS
from emcom.envs.sampling import GOLDEN_STEP, split_mix

from .concepts import KIND_COLOUR, KIND_SHAPE, KINDS, SHAPES

IMAGE_SIZE = 64
_SPRITE_SIZE = 16
_EDGE_LEVELS = 16

# Hue, saturation and value of each colour, and how far jitter moves each either way.
_HSV = np.array(
    [*((hue, 0.9, 0.9) for hue in (0, 2 / 3, 1 / 3, 1 / 6)), (1 / 6, 0, 1), (1 / 12, 0, 0.44)]
)
_JITTER = np.array([0.02, 0.2, 0.2])
_DRAW_BITS = 31


def _elongated(lengths: range) -> list[tuple[int, int]]:
    return [(a, b) for a in lengths for b in lengths if max(a, b) >= 1.5 * min(a, b)]


_RADII, _SIDES = range(2, 8), range(4, 10)
# Every width and height that a shape can have.
SIZES = {
    "triangle": np.array([(side, side) for side in _SIDES]),
    "square": np.array([(side, side) for side in _SIDES]),
    "circle": 2 * np.array([(radius, radius) for radius in _RADII]),
    "ellipse": 2 * np.array(_elongated(_RADII)),
    "rectangle": np.array(_elongated(_SIDES)),
}
_SIZE_COUNTS = np.array([len(SIZES[shape]) for shape in SHAPES])
_FIRST_SIZE = _SIZE_COUNTS.cumsum() - _SIZE_COUNTS
_ANGLES = 90


def object_ids(kinds: np.ndarray, split: int | np.ndarray, instances: np.ndarray) -> np.ndarray:
    return (instances * len(SPLITS) + split) * KINDS + kinds


def id_parts(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each object's kind, split and instance."""
    rest, kinds = np.divmod(objects, KINDS)
    instances, split = np.divmod(rest, len(SPLITS))
    return kinds, split, instances


def draw(objects: np.ndarray, seed: int, jitter: bool = False) -> np.ndarray:
    """The images of a flat array of ids, as (n, 3, 64, 64) bytes."""
    kinds, split, _ = id_parts(objects)
    draws = _draws(objects, seed, 8)
    size_draw, angle_draw, column_draw, row_draw, lane_draw = draws[:5]

    sprites, shapes = _sprites(), KIND_SHAPE[kinds]
    sizes = _FIRST_SIZE[shapes] + size_draw % _SIZE_COUNTS[shapes]
    cover, corner, lit = (part[sizes * _ANGLES + angle_draw % _ANGLES] for part in sprites)

    # The splits keep to different diagonal lanes of the top-left lit pixel's position. The lane
    # can be read from the pixels, so no image can occur in two splits, not even by chance.
    top = corner[:, 1] + 8 + row_draw % 40
    left = corner[:, 0] + 8 + 5 * (column_draw % 8)
    lit_left, lit_top = left + lit[:, 0], top + lit[:, 1]
    lane = np.where(split == 0, lane_draw % 3, split + 2)
    left += (lane - lit_left - 2 * lit_top) % 5

    images = np.zeros((len(objects), 3, IMAGE_SIZE, IMAGE_SIZE), dtype=np.uint8)
    windows = sliding_window_view(images, (_SPRITE_SIZE,) * 2, axis=(2, 3), writeable=True)
    shifts = jitter * _JITTER * (2 * draws[5:].T / 2**_DRAW_BITS - 1)
    colour = _to_rgb(_HSV[KIND_COLOUR[kinds]] + shifts)[:, :, None, None]
    windows[np.arange(len(objects)), :, top, left] = cover[:, None] * colour // _EDGE_LEVELS
    return images


@cache
def _sprites() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each shape, size and angle: the cover, its corner's offset, and where it is first lit."""
    covers, corners = [], []
    for shape in SHAPES:
        size = SIZES[shape].repeat(_ANGLES, axis=0)
        covers.append(_cover(shape, size, np.arange(len(size)) % _ANGLES))
        is_placed_by_corner = shape not in ("circle", "ellipse")
        corners.append(is_placed_by_corner * (size // 2) - _SPRITE_SIZE // 2)
    cover = np.concatenate(covers).astype(np.uint16)
    lit = np.stack([cover.any(axis=axis).argmax(axis=1) for axis in (1, 2)], axis=1)
    return cover, np.concatenate(corners), lit


def _to_rgb(hsv: np.ndarray) -> np.ndarray:
    """The hue wraps round, and the other two are clipped."""
    hue, (saturation, value) = hsv[:, :1], hsv[:, 1:].clip(0, 1).T[:, :, None]
    sector = (6 * hue + (5, 3, 1)) % 6
    dimming = np.minimum(sector, 4 - sector).clip(0, 1)
    return np.rint(255 * (value * (1 - saturation * dimming))).astype(np.uint16)


def _cover(shape: str, size: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """How much of each pixel the shape covers, from the pixel's distance to its outline."""
    width, height = size.astype(np.float32).T[:, :, None, None]
    angle = np.radians(degrees, dtype=np.float32)[:, None, None]
    grid = np.arange(_SPRITE_SIZE, dtype=np.float32) - (_SPRITE_SIZE - 1) / 2
    across, down = grid - width % 2 / 2, grid[:, None] - height % 2 / 2
    x = across * np.cos(angle) + down * np.sin(angle)
    y = down * np.cos(angle) - across * np.sin(angle)
    if shape == "triangle":
        outside = np.maximum(y, np.abs(x) * 0.75**0.5 - y / 2) - width / 12**0.5
    elif shape in ("circle", "ellipse"):
        x, y = 2 * x / width, 2 * y / height
        radius = np.sqrt(x * x + y * y)
        outside = radius * (radius - 1) / (2 * np.sqrt((x / width) ** 2 + (y / height) ** 2))
    else:
        outside = np.maximum(np.abs(x) - width / 2, np.abs(y) - height / 2)
    return np.rint(_EDGE_LEVELS * np.clip(0.5 - outside, 0, 1))


def _draws(objects: np.ndarray, seed: int, count: int) -> np.ndarray:
    """`count` random numbers for each id, from the SplitMix64 mixer: no generator per image."""
    key = np.random.SeedSequence(seed).generate_state(count, np.uint64)[:, None]
    bits = split_mix(objects.astype(np.uint64) * GOLDEN_STEP + key)
    return (bits >> np.uint64(64 - _DRAW_BITS)).astype(np.int64)
