"""Check a user's objects and messages, and put them as agents get them."""

import io
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image, ImageOps

from emcom.envs import Channel, Game, World
from emcom.envs.declaration import holds_images
from emcom.envs.rounds import Role
from emcom.metrics.errors import InputError, unknown_name

MAX_OBJECTS = 10_001  # A target and the most distractors.
_ROUNDS_TO_FIND_NAMES = 100
_MOST_NAMES_LISTED = 40

PhotoReader = Callable[[Any], np.ndarray]


def checked_message(message: Any, channel: Channel) -> np.ndarray:
    """A message at the channel's full length."""
    symbols = _numbers(message, "a message")
    if channel.is_real:
        if symbols.shape != (channel.length,):
            raise InputError(f"a message is a list of {channel}, not {_shown(message)}")
        return checked_value(symbols, channel.space_on_arrival(), "a message")
    if symbols.ndim != 1 or not _are_whole(symbols):
        raise InputError(f"a message is one list of whole numbers, not {_shown(message)}")
    if channel.has_end:
        symbols = np.trim_zeros(symbols, "b")
    if len(symbols) > channel.length or (len(symbols) < channel.length and not channel.has_end):
        raise InputError(f"the message has {len(symbols)} symbols, and the channel takes {channel}")
    low, high = int(channel.has_end), channel.symbols - 1
    if len(unknown := symbols[(symbols < low) | (symbols > high)]):
        ending = ", and 0 only ends a message" * channel.has_end
        raise InputError(f"there is no symbol {unknown[0]:g}: they are {low} to {high}{ending}")
    return np.pad(symbols.astype(np.int64), (0, channel.length - len(symbols)))


def checked_value(value: Any, space: spaces.Space, what: str) -> np.ndarray:
    """One member of a space. An image may also be a file, or have its channels last."""
    if holds_images(space):
        value = _as_image(value, space.shape or ())
    array = _numbers(value, what)
    if array.shape != space.shape and not (array.size == 1 == np.prod(space.shape or ())):
        raise InputError(f"{what} has the shape {array.shape}, and this game's has {space.shape}")
    array = array.reshape(space.shape or ())
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise InputError(f"{what} holds a value that is missing or infinite")
    is_whole = np.dtype(space.dtype).kind in "biu"
    low, high = _bounds(space)
    outside = ((array < low) | (array > high)).any()
    if outside or (is_whole and not _are_whole(array)):
        limits = (np.unique(end) if np.ptp(end) == 0 else end for end in (low, high))
        span = " to ".join(_shown(np.squeeze(end).tolist()) for end in limits)
        raise InputError(
            f"{what} cannot be {_shown(array.tolist())}: it takes "
            f"{'whole numbers' if is_whole else 'numbers'} from {span}"
        )
    return array.astype(space.dtype)


class SetReader:
    """Reads the objects of a set game: names of the world's own, or the user's."""

    def __init__(self, game: Game, world: World, role: Role = "speaker") -> None:
        self.game, self.world = game, world.shown_to(role)
        self._encode = game.encode_objects if role == "speaker" else game.encode_candidates

    def ids(self, given: Any) -> np.ndarray | None:
        """If all are names that `World.describe` gives, such as "red circle"."""
        names = [given] if isinstance(given, str) else given
        if not (isinstance(names, list | tuple) and names and all(type(n) is str for n in names)):
            return None
        unknown = [name for name in names if name not in self._named]
        if not unknown:
            return np.array([self._named[name] for name in names])
        are_values = len(unknown) == len(names) and self.game.declare().objects == "rows"
        if are_values or Path(unknown[0]).suffix or len(Path(unknown[0]).parts) > 1:
            return None
        raise unknown_name("object", unknown[0], list(self._named)[:_MOST_NAMES_LISTED])

    def observed(self, given: Any, what: str, read_photo: PhotoReader) -> np.ndarray:
        """One object or several, with a row for each."""
        if (ids := self.ids(given)) is not None:
            if self.world.photographs is None:
                return self.world.observe(ids)
            given = [self.world.photographs[each] for each in ids]
        space = self.world.object_space
        objects = self._listed(self._encode(given), what)
        if not 0 < len(objects) <= MAX_OBJECTS:
            raise InputError(f"there are {len(objects):,} {what}s; give 1 to {MAX_OBJECTS:,}")
        if self.world.photographs is not None:
            objects = [_as_photo(each, space, read_photo) for each in objects]
        return np.stack([checked_value(each, space, f"a {what}") for each in objects])

    def _listed(self, given: Any, what: str) -> list[Any]:
        if isinstance(given, str | PathLike | Image.Image):
            return [given]
        if isinstance(given, Mapping) or not isinstance(given, Iterable):
            raise InputError(f"the {what}s cannot be {_shown(given)}; give a list or an array")
        listed = list(given.to_numpy() if hasattr(given, "to_numpy") else given)
        if not listed or isinstance(listed[0], str | PathLike | Image.Image):
            return listed
        is_one = _numbers(listed[0], f"a {what}").ndim < len(self.world.object_space.shape)
        return [given] if is_one else listed

    @cached_property
    def _named(self) -> dict[str, int]:
        ids: Iterable[int] = range(self.world.fixed_objects or 0)
        if not ids:
            rounds = self.game.deal(np.random.default_rng(0), _ROUNDS_TO_FIND_NAMES, "test")
            ids = (
                np.hstack([rounds.speaker["objects"], rounds.listener["objects"]]).ravel().tolist()
            )
        return {self.world.describe(each): each for each in ids}


def _as_photo(photo: Any, space: spaces.Box, read_photo: PhotoReader) -> np.ndarray:
    """A picture of any size is cut as the run's own photographs were."""
    if isinstance(photo, str | PathLike):
        return read_photo(Path(photo).expanduser())
    if not isinstance(photo, Image.Image):
        pixels = _numbers(photo, "a photograph")
        if pixels.shape == space.shape:
            return pixels
        if pixels.ndim == 3 and pixels.shape[0] in (1, 3, 4) and pixels.shape[2] > 4:
            pixels = np.moveaxis(pixels, 0, -1)
        if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"a photograph cannot have the shape {pixels.shape}")
        as_bytes = spaces.Box(0, 255, (pixels.size,), np.uint8)
        pixels = checked_value(pixels.ravel(), as_bytes, "a photograph").reshape(pixels.shape)
        photo = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    file = io.BytesIO()
    ImageOps.exif_transpose(photo).save(file, "TIFF")
    return read_photo(file)


def _as_image(image: Any, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(image, str | PathLike):
        try:
            with Image.open(Path(image).expanduser()) as opened:
                return _as_image(opened, shape)
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"cannot read the image {image} ({error})") from None
    if isinstance(image, Image.Image):
        has_colour = len(shape) == 3 and 3 in (shape[0], shape[2])
        image = np.asarray(image.convert("RGB" if has_colour else "L"))
    pixels = _numbers(image, "an image")
    if pixels.shape != shape and pixels.ndim == 3 and np.moveaxis(pixels, 2, 0).shape == shape:
        return np.moveaxis(pixels, 2, 0)
    return pixels.reshape(shape) if shape in ((1, *pixels.shape), (*pixels.shape, 1)) else pixels


def _numbers(value: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} is made of numbers, and cannot be {_shown(value)}")
    return array


def _bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.MultiBinary):
        return 0, 1
    sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return space.start, space.start + sizes - 1


def _are_whole(array: np.ndarray) -> bool:
    return array.dtype.kind != "f" or bool((array == np.floor(array)).all())


def _shown(value: Any) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 60 else f"{text[:57]}..."
