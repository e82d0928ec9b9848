"""Read a text file in whichever of the usual encodings it was saved."""

import codecs
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import InputError

_NAMES = {"utf_16": "UTF-16", "cp1252": "Windows-1252"}


def read_text(path: Path) -> str:
    return _detected(path, "save it as UTF-8 text")[0]


def read_noted_text(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was not given and is not UTF-8."""
    if encoding is not None:
        return _decoded(path, encoding), []
    text, found = _detected(path, "save it as UTF-8 text, or name its encoding with --encoding")
    note = (
        f"the file is not valid UTF-8, and was read as {_NAMES.get(found, found)}; if it has "
        "another encoding, name it with --encoding, and if it is damaged UTF-8, mend it"
    )
    return text, [] if found == "utf_8" else [note]


def _detected(path: Path, remedy: str) -> tuple[str, str]:
    # The library ranks readings by how much they look like a language, which invented words do
    # not. So its threshold is lifted, and valid UTF-8 always wins.
    readings = from_bytes(path.read_bytes(), cp_isolation=["utf_8", *_NAMES], threshold=100)
    decoded = max(readings, key=lambda text: "utf_8" in text.could_be_from_charset, default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path.name} is not a text file, or has NUL characters; {remedy}")
    return text, "utf_8" if "utf_8" in decoded.could_be_from_charset else decoded.encoding


def _decoded(path: Path, encoding: str) -> str:
    content = path.read_bytes()
    try:
        text = content.decode(encoding)
        codecs.utf_8_encode(text)  # A few codecs let half of a character through.
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; give one such as cp1252") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"line {line} is not valid {encoding}; mend it, or give another --encoding"
        ) from None
    if "\0" in text:
        raise InputError(f"{path.name} is not {encoding} text; give another --encoding")
    return text.removeprefix("\ufeff")
