"""The version of each file format that the lab writes.

When one changes, raise its number and migrate the older ones where it is read. The files in
`tests/stored` were written by each released version, and must go on opening.
"""

from pathlib import Path
from typing import Any

from emcom.metrics.errors import InputError

CONFIG_FORMAT = 1
SUMMARY_FORMAT = 1
CHECKPOINT_FORMAT = 1
SWEEP_FORMAT = 1
STUDY_FORMAT = 1
ACRE_FORMAT = 1


def check_format(found: Any, newest: int, path: Path) -> None:
    if found not in range(1, newest + 1):
        raise InputError(
            f"{path} has format {found!r}, and this emcom reads up to {newest}; upgrade emcom"
        )
