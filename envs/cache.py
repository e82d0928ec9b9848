"""Where downloads and computed features are kept."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """`$EMCOM_CACHE`, or else `emcom` in the user's cache folder."""
    if chosen := os.environ.get("EMCOM_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "emcom"
