"""Read a text file in whichever of the usual encodings it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from .errors import InputError


def read_text(path: Path) -> str:
    # Invented words look like noise to the library, hence the lifted threshold.
    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=100).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path.name} is not a text file; save it as UTF-8 text")
    return text
