"""List the photographs in a folder, by class."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emcom.metrics.errors import InputError

from .images import SUFFIXES


@dataclass(frozen=True)
class Catalog:
    root: Path
    names: list[str]
    photos: list[list[Path]]
    """Each class's files."""
    meanings: np.ndarray | None = None
    """Each class's attributes."""
    official_splits: np.ndarray | None = None
    """Each class's index into `SPLITS`, for data sets that prescribe one."""


def read_folder(root: Path) -> Catalog:
    """A class for each sub-folder that holds images, at any depth. Other files are passed over."""
    classes = {}
    for folder in visible(sorted(root.iterdir(), key=_sort_key), root):
        if folder.is_dir():
            files = visible(sorted(folder.rglob("*"), key=_sort_key), folder)
            if photos := [f for f in files if f.suffix.lower() in SUFFIXES and not f.is_dir()]:
                classes[normalized(folder.name)] = photos
    if not classes:
        raise InputError(
            f"found no photographs in the sub-folders of {root}; data_dir should be CUB_200_2011, "
            "or a folder with a sub-folder of images for each class"
        )
    return Catalog(root, list(classes), list(classes.values()))


def normalized(name: str) -> str:
    """macOS and Linux spell an accented name with different code points."""
    return unicodedata.normalize("NFC", name)


def _sort_key(path: Path) -> str:
    return normalized(path.as_posix())


def visible(paths: list[Path], root: Path) -> list[Path]:
    def hidden(part: str) -> bool:
        return part.startswith(".") or part in ("__MACOSX", "@eaDir")

    return [path for path in paths if not any(map(hidden, path.relative_to(root).parts))]
