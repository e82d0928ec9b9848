"""Versioned JSON files."""

import json
from pathlib import Path
from typing import Any

from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import write_text
from emcom.metrics.io.formats import check_format


def write_json(path: Path, content: dict[str, Any], version: int) -> None:
    write_text(path, json.dumps({"format": version} | content, indent=2, allow_nan=False) + "\n")


def read_json(path: Path, newest: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = content["format"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; restore it, or delete it and run again") from None
    check_format(version, newest, path)
    return content
