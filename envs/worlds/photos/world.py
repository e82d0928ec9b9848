"""A catalog of photographs as a world, and the set game over it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, field_validator

from emcom.envs.cache import cache_dir
from emcom.envs.games.set_game import ObjectCount, SetGame
from emcom.envs.rounds import HELD_OUT, SEEN, SPLITS, UNSEEN, Split
from emcom.envs.rules import MessageLength, VocabSize
from emcom.metrics.errors import InputError

from ...world import Hand, World
from ..by_class import Shelf, draw_in_turns
from .class_attributes import read_class_attributes
from .cub import FOLDER, find_cub, read_cub
from .fingerprint import Listing, digest_listing, file_name, without_additions
from .images import PHOTO_SIZE, read_photo
from .listing import Catalog, read_folder
from .photo_attributes import hausdorff_distances, read_photo_attributes

_FEWEST_CLASSES = 2


class PhotoWorld(World):
    """An object's id is its photograph's index in `paths`."""

    def __init__(
        self, catalog: Catalog, held_out_photos: int, seed: int, photo_attributes: bool = False
    ) -> None:
        self.catalog = catalog
        self.photo_attributes = photo_attributes
        self.concept_names = catalog.names
        self.meanings = catalog.meanings
        self.object_space = spaces.Box(0, 255, (3, PHOTO_SIZE, PHOTO_SIZE), np.uint8)
        self.paths = [path for photos in catalog.photos for path in photos]
        self.photographs, self.fixed_objects = self.paths, len(self.paths)
        self.classes = np.repeat(np.arange(len(catalog.names)), list(map(len, catalog.photos)))
        self.object_classes = self.classes
        self.held_out_photos = held_out_photos

        rng = np.random.default_rng(seed)
        official = catalog.official_splits
        self.class_splits = (
            _seeded_splits(rng, len(catalog.names)) if official is None else official
        )
        self.shelves: dict[str, Shelf] = {}
        held_out: dict[int, np.ndarray] = {}
        for index, split in enumerate(SPLITS):
            members = np.flatnonzero(self.class_splits == index)
            photos = {int(label): np.flatnonzero(self.classes == label) for label in members}
            if split == "train" and held_out_photos:
                for label, ids in photos.items():
                    held_out[label], photos[label] = np.split(
                        rng.permutation(ids), [held_out_photos]
                    )
            self.shelves[split] = Shelf(photos)
        self.shelves["held_out"] = Shelf(held_out)
        self.trained_concepts = self.class_splits == 0
        self.trained_objects = np.isin(np.arange(len(self.paths)), self.shelves["train"].objects)

    def check(self, split: Split, targets: int, distractors: int) -> None:
        for name in self._sources(split):
            shelf = self.shelves[name]
            if len(shelf.classes) < _FEWEST_CLASSES:
                raise self._too_few_classes(name, len(shelf.classes))
            if name == "held_out" and self.held_out_photos < targets:
                raise InputError(f"held_out_photos must be 0, or at least {targets} for this game")
            if shelf.sizes.min() < targets:
                label = shelf.classes[shelf.sizes.argmin()]
                needed = targets + (self.held_out_photos if name == "train" else 0)
                raise InputError(
                    f"class {self.concept_names[label]!r} has {len(self.catalog.photos[label])} "
                    f"photographs, and this game needs {needed}; add some, or lower targets"
                )
            if (others := shelf.sizes.sum() - shelf.sizes.max()) < distractors:
                raise InputError(
                    f"the {name} split has only {others} photographs outside its largest class, "
                    f"and this game needs {distractors}; add some, or lower distractors"
                )

    def draw(
        self, rng: np.random.Generator, count: int, split: Split, targets: int, distractors: int
    ) -> Hand:
        shelves = {group: self.shelves[name] for name, group in self._sources(split).items()}
        return draw_in_turns(rng, shelves, count, targets, distractors)

    def is_member(self, concepts: np.ndarray, objects: np.ndarray) -> np.ndarray:
        return self.classes[objects] == concepts[:, None]

    def observe(self, objects: np.ndarray) -> np.ndarray:
        distinct, index = np.unique(objects, return_inverse=True)
        return np.stack([read_photo(self.paths[photo]) for photo in distinct])[index]

    def pictures(self, objects: np.ndarray) -> np.ndarray:
        return self.observe(objects)

    def describe(self, object_id: int) -> str:
        return f"{self.concept_names[self.classes[object_id]]}/{self.paths[object_id].name}"

    @cached_property
    def object_meanings(self) -> np.ndarray | None:  # type: ignore[override]
        """Read only once a log needs them, since CUB's file has millions of lines."""
        if not self.photo_attributes:
            return None
        return read_photo_attributes(self.catalog.root, self.paths)

    def log_info(self) -> dict[str, Any]:
        return {"extension_distances": self._distances} if self._distances else {}

    @cached_property
    def _distances(self) -> dict[str, str]:
        """In place of the extensions, which would be megabytes in each log.

        A row is text because pandas copies a log's info, item by item, with every column.
        """
        if self.object_meanings is None:
            return {}
        rows = hausdorff_distances(self.object_meanings, self.classes)
        return {
            name: " ".join(map(str, row))
            for name, row in zip(self.concept_names, rows, strict=True)
        }

    def fingerprint(self) -> dict[str, Any]:
        names, held_out = self.concept_names, self.shelves["held_out"].objects
        splits = [SPLITS[split] for split in self.class_splits]
        meanings = [] if self.meanings is None else self.meanings.tolist()
        return {
            "photographs": self._listing,
            "split": dict(zip(names, splits, strict=True)),
            "held-out photographs": [file_name(self.catalog, self.paths[at]) for at in held_out],
            "class attributes": dict(zip(names, map(str, meanings), strict=False)),
        }

    def trained_in(self, fingerprint: dict[str, Any]) -> tuple[np.ndarray, np.ndarray] | None:
        """Masks of the classes and photographs here that a run on any photographs trained on."""
        if "photographs" not in fingerprint:
            return None
        classes = {name for name, split in fingerprint["split"].items() if split == "train"}
        held_out = set(fingerprint["held-out photographs"])
        files = (item for name in classes for item in fingerprint["photographs"][name].items())
        trained = {digest for file, digest in files if file not in held_out}
        here = (digest for files in self._listing.values() for digest in files.values())
        objects = np.array([digest in trained for digest in here])
        concepts = np.array([name in classes for name in self.concept_names])
        concepts[self.classes[objects]] = True  # A class may have been renamed.
        return concepts, objects

    @cached_property
    def _listing(self) -> Listing:
        return digest_listing(self.catalog)

    def _sources(self, split: Split) -> dict[str, int]:
        """The shelves that a split deals from in equal parts, each with its rounds' group."""
        sources = {"train": SEEN}
        if split != "train":
            sources[split] = UNSEEN
        if split == "test" and self.held_out_photos:
            sources["held_out"] = HELD_OUT
        return sources

    def _too_few_classes(self, split: str, count: int) -> InputError:
        remedy = (
            f"a folder needs at least {_FEWEST_CLASSES * len(SPLITS)} classes"
            if self.catalog.official_splits is None
            else "CUB trains on classes 1 to 100, validates on 101 to 150 and tests on the rest; "
            "add classes, or set class_split to 'seeded'"
        )
        return InputError(
            f"the {split} split has {count} of the {len(self.concept_names)} classes in "
            f"{self.catalog.root}, and needs {_FEWEST_CLASSES}; {remedy}"
        )


class PhotoGame(SetGame):
    """A set game over photographs. Distractors come from other classes of the target's split."""

    vocab_size: VocabSize = 20
    """Number of content symbols."""
    message_length: MessageLength = 8
    """Most content symbols in a message."""
    targets: ObjectCount = 5
    """Targets that each agent sees."""
    distractors: ObjectCount = 5
    """Distractors that each agent sees."""
    data_dir: Path | None = None
    """CUB_200_2011, or a folder with a sub-folder for each class. Default: `emcom data birds`."""
    class_attributes: Path | None = None
    """Table with a row of attributes for each class. Default: attributes.csv in data_dir."""
    encoding: str | None = None
    """Of that table, if it is not UTF-8."""
    class_split: Literal["official", "seeded"] = "official"
    """How CUB's classes are split. Other folders are always split by data_seed."""
    held_out_photos: Annotated[int, Field(ge=0)] = 0
    """Photographs of each training class that only the test split deals."""
    photo_attributes: bool = False
    """Read each photograph's own attributes, if CUB has them, for ref's rho and Hausdorff rho."""

    @field_validator("data_dir", "class_attributes")
    @classmethod
    def _make_absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @cached_property
    def world(self) -> PhotoWorld:
        return self._world_of(self._read_catalog())

    @property
    def object_kind(self) -> Literal["photos"]:
        return "photos"

    def fingerprint(self) -> dict[str, Any]:
        return self.world.fingerprint()

    def as_recorded(self, fingerprint: dict[str, Any]) -> Self:
        listing = fingerprint.get("photographs")
        if not (catalog := listing and without_additions(self._read_catalog(), listing)):
            return self
        game = self.model_copy()
        vars(game)["world"] = self._world_of(catalog, bool(fingerprint["class attributes"]))
        return game

    @property
    def _folder(self) -> Path:
        return self.data_dir or cache_dir() / FOLDER

    def _read_catalog(self) -> Catalog:
        if not self._folder.is_dir() or not any(self._folder.iterdir()):
            raise InputError(
                f"there are no photographs in {self._folder}; run `emcom data birds` to download "
                "CUB, or point data_dir (--data-dir) at your own folder"
            )
        cub = find_cub(self._folder)
        return read_cub(cub) if cub else read_folder(self._folder)

    def _world_of(self, catalog: Catalog, finds_attributes: bool = True) -> PhotoWorld:
        table = self.class_attributes or self._folder / "attributes.csv"
        if self.class_attributes or (finds_attributes and table.is_file()):
            meanings = read_class_attributes(table, catalog.names, self.encoding)
            catalog = replace(catalog, meanings=meanings)
        if self.class_split == "seeded":
            catalog = replace(catalog, official_splits=None)
        return PhotoWorld(catalog, self.held_out_photos, self.data_seed, self.photo_attributes)


class PhotoGameV1(PhotoGame):
    """With Mu and Goodman's channel, whose "20" leaves out two symbols that their speaker says."""

    vocab_size: VocabSize = 22
    """Number of content symbols."""
    photo_attributes: bool = True
    """Read each photograph's own attributes, if CUB has them, for ref's rho and Hausdorff rho."""


def _seeded_splits(rng: np.random.Generator, classes: int) -> np.ndarray:
    """Half of the classes train, and a quarter each validate and test, as in CUB."""
    quarter = max(classes // 4, _FEWEST_CLASSES)
    return np.maximum(0, 2 - rng.permutation(classes) // quarter)
