"""Read a text file."""

import json
from pathlib import Path

from ..errors import InputError


def read_text(path: Path, encoding: str | None = None, remedy: str = "save it as UTF-8") -> str:
    """Unicode says which of its forms it is in. Any other encoding has to be named."""
    content = path.read_bytes()
    try:
        return content.decode(encoding or json.detect_encoding(content))
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; give one such as cp1252") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        kind = encoding or "UTF-8"
        raise InputError(f"line {line} of {path.name} is not {kind} text; {remedy}") from None
