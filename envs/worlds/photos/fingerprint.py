"""Tell photographs by their content, so that a run notices when they change but not move."""

import hashlib
import warnings
from dataclasses import replace
from pathlib import Path

from emcom.metrics.errors import InputError

from .listing import Catalog, normalized

Listing = dict[str, dict[str, str]]
"""For each class, the digest of each of its files."""


def digest_listing(catalog: Catalog) -> Listing:
    return {
        name: {file_name(catalog, path): _digest(path) for path in photos}
        for name, photos in zip(catalog.names, catalog.photos, strict=True)
    }


def file_name(catalog: Catalog, path: Path) -> str:
    return normalized(path.relative_to(catalog.root).as_posix())


def without_additions(catalog: Catalog, listing: Listing) -> Catalog | None:
    """The part of a catalog that `listing` names, or None unless all of that is there."""
    rows = [row for row, name in enumerate(catalog.names) if name in listing]
    names = [catalog.names[row] for row in rows]
    photos = [
        [path for path in catalog.photos[row] if file_name(catalog, path) in listing[name]]
        for row, name in zip(rows, names, strict=True)
    ]
    if sum(map(len, photos)) != sum(map(len, listing.values())):
        return None
    if added := sorted(set().union(*catalog.photos).difference(*photos)):
        classes = [name for name in catalog.names if name not in listing]
        example = f"the class {classes[0]!r}" if classes else file_name(catalog, added[0])
        warnings.warn(
            f"{catalog.root} has changed since the run began: it has {len(added):,} new "
            f"photographs, such as {example}. They are left out, and the run keeps its split",
            stacklevel=1,
        )
    meanings, splits = catalog.meanings, catalog.official_splits
    return replace(
        catalog,
        names=names,
        photos=photos,
        meanings=None if meanings is None else meanings[rows],
        official_splits=None if splits is None else splits[rows],
    )


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise InputError(f"cannot read the image {path} ({error}); replace or remove it") from None
