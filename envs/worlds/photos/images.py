"""Read a photograph, however it was saved, as upright 224 x 224 RGB."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from emcom.metrics.errors import InputError

PHOTO_SIZE = 224
MAX_PIXELS = 120_000_000
SUFFIXES = {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def read_photo(path: Path) -> np.ndarray:
    """The largest centred square, as (3, 224, 224) bytes."""
    return read_photo_as(path, lambda image: ImageOps.fit(image, (PHOTO_SIZE, PHOTO_SIZE)))


def read_photo_as(path: Path, squared: Callable[[Image.Image], Image.Image]) -> np.ndarray:
    """What `squared` makes of the upright RGB image, as bytes with the channels first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                # A JPEG can be decoded at a fraction of its size, in a fraction of the time.
                image.draft(None, (2 * PHOTO_SIZE, 2 * PHOTO_SIZE))
                ImageOps.exif_transpose(image, in_place=True)
                square = squared(_as_rgb(image))
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} is too large: the limit is {MAX_PIXELS:,} pixels; shrink or remove it"
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"cannot read the image {path} ({error}); replace or remove it") from None
    return np.asarray(square).transpose(2, 0, 1)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit gray to white, not scale it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
