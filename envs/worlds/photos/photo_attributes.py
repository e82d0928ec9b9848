"""The attributes that annotators saw in each of CUB's photographs."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np

from emcom.metrics.errors import InputError
from emcom.metrics.io.text_files import read_text

from .cub import find_cub, image_ids

_FILE = Path("attributes", "image_attribute_labels.txt")
_MOST_BYTES = 200_000_000  # CUB's own has about 70 million.


def read_photo_attributes(root: Path, photos: Sequence[Path]) -> np.ndarray | None:
    """A row of 0 and 1 for each photograph, or None unless `root` is a CUB that has the file."""
    if find_cub(root) != root or not (path := root / _FILE).is_file():
        return None
    image, attribute, is_present = _read_columns(path)
    id_of, count = image_ids(root), int(attribute.max())
    ids, rows = np.unique([id_of[photo] for photo in photos], return_inverse=True)
    wanted = np.isin(image, ids)
    places, attribute = np.searchsorted(ids, image[wanted]), attribute[wanted] - 1
    # Counting the lines first keeps one wild attribute id from asking for a huge table.
    is_short = np.bincount(places, minlength=len(ids)) != count
    if not is_short.any():
        table = np.full((len(ids), count), -1, dtype=np.int8)
        table[places, attribute] = is_present[wanted]
        is_short = (table < 0).any(axis=1)
    if is_short.any():
        cause = f"image {ids[is_short][0]} needs one line for each of the {count:,} attributes"
        raise _damaged(path, cause)
    return table[rows]


def hausdorff_distances(attributes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For two classes, the most attributes in which a photograph of either differs from the
    nearest of the other. `classes` is sorted.
    """
    signs = 2 * attributes.astype(np.float32) - 1
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    nearest = ((members @ signs.T).max(axis=0) for members in np.split(signs, starts[1:]))
    agreement = np.array([np.minimum.reduceat(row, starts) for row in nearest])
    return (signs.shape[1] - np.minimum(agreement, agreement.T)).astype(np.int64) // 2


def _read_columns(path: Path) -> np.ndarray:
    """The first three. Certainty and time follow, and in some of CUB's lines one more."""
    if path.stat().st_size > _MOST_BYTES:
        raise _damaged(path, f"it is larger than the limit of {_MOST_BYTES:,} bytes")
    if not (text := read_text(path).replace("\r", "\n").encode()).strip():
        raise _damaged(path, "it is empty")
    try:
        columns = np.loadtxt(BytesIO(text), np.int32, usecols=range(3), ndmin=2, encoding="utf-8").T
    except ValueError as error:
        raise _damaged(path, str(error)) from None
    if columns[:2].min() < 1 or not np.isin(columns[2], (0, 1)).all():
        raise _damaged(path, "a line is not an image's id, an attribute's id, and 0 or 1")
    return columns


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"cannot read {path} ({cause}); restore it, or pass --no-photo-attributes")
