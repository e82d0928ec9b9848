"""What the setting `encoder` can name. This loads without torch."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from emcom.metrics.errors import unknown_name

Encoder = Literal["linear", "mlp", "cnn", "crop", "conv4", "resnet18", "features"]


def is_model(encoder: str) -> bool:
    """Whether it names an image model on Hugging Face or in a folder."""
    return encoder not in get_args(Encoder)


def is_frozen(encoder: str) -> bool:
    """Whether agents are given cached features in place of pixels."""
    return encoder == "features" or is_model(encoder)


def _checked(encoder: Any) -> Any:
    if not isinstance(encoder, str | os.PathLike) or not is_model(encoder):  # type: ignore[arg-type]
        return encoder
    name, path = os.fspath(encoder), Path(encoder).expanduser()
    is_path = isinstance(encoder, os.PathLike) or name.startswith((".", "~")) or path.is_absolute()
    if name and (is_path or path.is_dir()):
        return str(path.absolute())
    if "/" not in name:
        raise unknown_name("encoder", name, [*get_args(Encoder), "owner/model"])
    return name


EncoderName = Annotated[str, BeforeValidator(_checked)]
