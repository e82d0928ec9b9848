"""The layout of Caltech-UCSD Birds-200-2011 (Wah et al., 2011)."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from emcom.metrics.errors import InputError
from emcom.metrics.io.text_files import read_text

from .listing import Catalog

FOLDER = "CUB_200_2011"
_LAST_TRAIN_CLASS, _LAST_VAL_CLASS = 100, 150


def find_cub(folder: Path) -> Path | None:
    for root in (folder, folder / FOLDER):
        if (root / "images.txt").is_file() and (root / "images").is_dir():
            return root
    return None


def read_cub(root: Path) -> Catalog:
    """Go by `images.txt`, since copies hold extra files. Skip classes whose folder is gone."""
    names = _numbered(root / "classes.txt")
    labels = _numbered(root / "image_class_labels.txt")
    photos = defaultdict(list)
    for image, file in sorted(_numbered(root / "images.txt").items()):
        label = labels.get(image, "")
        if not label.isdecimal() or int(label) not in names:
            raise InputError(
                f"{root}: image {image} has no class in image_class_labels.txt and classes.txt; "
                "restore those files"
            )
        photos[int(label)].append(_image_path(root, file))
    present = sorted(label for label, files in photos.items() if files[0].parent.is_dir())
    if not present:
        raise InputError(f"none of the images in {root / 'images.txt'} is there; restore them")
    return Catalog(
        root,
        [names[label] for label in present],
        [photos[label] for label in present],
        _class_attributes(root, sorted(names), present),
        np.searchsorted([_LAST_TRAIN_CLASS, _LAST_VAL_CLASS], present),
    )


def image_ids(root: Path) -> dict[Path, int]:
    listed = _numbered(root / "images.txt")
    return {_image_path(root, file): image for image, file in listed.items()}


def _image_path(root: Path, file: str) -> Path:
    return root / "images" / file.replace("\\", "/")


def _numbered(path: Path) -> dict[int, str]:
    entries = {}
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.strip().split(maxsplit=1):
            if len(fields) != 2 or not fields[0].isdecimal():
                raise InputError(f"{path}, line {number}: expected an id and a value; restore it")
            entries[int(fields[0])] = fields[1]
    return entries


def _class_attributes(root: Path, listed: list[int], present: list[int]) -> np.ndarray | None:
    """The attributes that annotators saw in more than 50% of a class's photographs."""
    path = root / "attributes" / "class_attribute_labels_continuous.txt"
    if not path.is_file():
        return None
    try:
        table = np.loadtxt(read_text(path).splitlines(), ndmin=2)
    except ValueError as error:
        raise InputError(f"cannot read {path} ({error}); restore or remove it") from None
    # A subset keeps the whole table, or else only the rows of the classes that it lists.
    rows = np.searchsorted(listed, present) if len(table) == len(listed) else np.array(present) - 1
    if rows.max() >= len(table):
        raise InputError(f"{path} has no row for class {present[-1]}; restore or remove it")
    return (table[rows] > 50).astype(np.int8)
