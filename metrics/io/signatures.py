"""Tell files that are no tables by their first bytes, and say what to do with each."""

import re
from pathlib import Path

from ..errors import InputError

LOADING_EGG = (
    "load it in Python with `interaction = torch.load(path, weights_only=False)`, with EGG "
    "installed, and call `emcom.metrics.score_episodes(emcom.metrics.from_interaction("
    "interaction))`"
)
_PICKLE = (
    "is a pickle, as torch.save writes, and emcom opens none because a pickle can run code; "
    f"if it is an EGG interaction that you trust, {LOADING_EGG}"
)
_FORMATS = {
    rb"PK\x03\x04.*data\.pkl|\x80[\x02-\x05][\x8a\x95c}\](]": _PICKLE,
    rb"PK\x03\x04.*\.npy|\x93NUMPY": (
        "holds NumPy arrays; load them in Python, and pass them to the functions of emcom.metrics"
    ),
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "is an archive; give the table as .csv or .xlsx",
    rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed; unpack it first",
}


def refuse_other_formats(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(400)
    for signature, problem in _FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"the file {problem}")
