"""Read a text file in whichever of the usual encodings it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import InputError


def read_text(path: Path) -> str:
    # The library ranks readings by how much they look like a language, which invented words do
    # not. So its threshold is lifted, and valid UTF-8 always wins.
    encodings = ["utf_8", "utf_16", "cp1252"]
    readings = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=100)
    decoded = max(readings, key=lambda text: "utf_8" in text.could_be_from_charset, default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path.name} is not a text file; save it as UTF-8 text")
    return text
