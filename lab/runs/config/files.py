"""Read the TOML files that hold a run's or a sweep's settings."""

import re
import tomllib
from pathlib import Path
from typing import Any

from emcom.metrics.errors import InputError
from emcom.metrics.io.formats import check_format
from emcom.metrics.io.text_files import read_text

from ...storage.formats import CONFIG_FORMAT

MAX_TOML_BYTES = 1_000_000
MAX_TOML_DEPTH = 32

# tomllib's memory grows with the square of a dotted key's length, so these are caught unparsed.
_LONG_DOTTED_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")


def read_config(path: Path) -> tuple[dict[str, Any], bool]:
    """A config file's settings, and whether a run wrote it, so that it holds every one."""
    values = read_toml(path)
    resolved = "format" in values
    check_format(values.pop("format", CONFIG_FORMAT), CONFIG_FORMAT, path)
    return normalized_keys(values), resolved


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no file {path}; check the path")
    if path.stat().st_size > MAX_TOML_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TOML_BYTES:,} bytes; check the path")
    text = read_text(path)
    too_deep = InputError(
        f"{path} nests lists or tables past the limit of {MAX_TOML_DEPTH} levels; "
        "write each setting as name = value"
    )
    if _LONG_DOTTED_KEY.search(text):
        raise too_deep
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}; mend that line") from None
    if _is_deeper(values, MAX_TOML_DEPTH):
        raise too_deep
    return values


def normalized_keys(values: dict[str, Any]) -> dict[str, Any]:
    """People copy a flag's spelling into a file."""
    spellings: dict[str, str] = {}
    for key in values:
        if (first := spellings.setdefault(key.replace("-", "_"), key)) != key:
            raise InputError(f"{first} and {key} are the same setting; keep one")
    return {name: values[key] for name, key in spellings.items()}


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(item, levels - 1) for item in items)
