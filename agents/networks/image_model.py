"""A frozen image model in Hugging Face's layout, from the hub or from a folder.

Only settings and safetensors are fetched or read, so a model can bring no code and no pickle.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from emcom.metrics.errors import InputError

_PARTS = {
    "config.json": ["config.json"],
    "preprocessor_config.json": ["preprocessor_config.json", "processor_config.json"],
    "model.safetensors": ["model.safetensors", "model-*-of-*.safetensors"],
}


def model_folder(source: str) -> Path:
    """`source` itself if it is a path, or else the copy of that model on Hugging Face."""
    folder = Path(source)
    if not folder.is_absolute() and not folder.is_dir():
        folder = _downloaded(source)
    if not folder.is_dir():
        raise InputError(f"there is no folder {source}; check encoder")
    if missing := _missing_parts(folder):
        raise InputError(
            f"the encoder {source} has no {missing[0]}; give an image model and its processor as "
            "transformers saves them. Weights in a pickle (.bin, .pt) are never loaded"
        )
    return folder


def model_files(folder: Path) -> list[Path]:
    """All that the model's features depend on."""
    return [file for part in _PARTS for file in _files(folder, part)]


def projecting_class(folder: Path) -> str | None:
    """The name of the model's class, if it was saved as a vision tower with its projection."""
    with suppress(ValueError, LookupError, TypeError):  # Loading the model says what is wrong.
        name = str(json.loads((folder / "config.json").read_bytes())["architectures"][0])
        return name if name.endswith("VisionModelWithProjection") else None
    return None


class ImageModel(nn.Module):
    """Maps pixels from 0 to 255, through the model's own processor, to its pooled output."""

    def __init__(self, folder: Path, projects: bool = True) -> None:
        super().__init__()
        try:
            import transformers
        except ImportError:
            raise InputError(
                "an encoder from Hugging Face needs transformers; pip install transformers"
            ) from None
        self.folder = folder
        try:
            with _quiet(transformers.logging):
                self.model, untrained = _load(transformers, folder, projects)
                self.processor = transformers.AutoImageProcessor.from_pretrained(
                    folder, trust_remote_code=False, backend="pil"
                )
        except Exception as error:  # Each architecture fails in its own way.
            raise self._refusal(error) from None
        # A classifier is saved without the layer that pools, which would be filled in at random.
        self.lacks_pooler = bool(untrained)
        if lost := sorted(name for name in untrained if not name.startswith("pooler.")):
            raise InputError(f"the encoder {folder} has no weights for {lost[0]}; save it again")

    def forward(self, images: Tensor) -> Tensor:
        try:
            inputs = self.processor(
                list(images.cpu().numpy()), input_data_format="channels_first", return_tensors="pt"
            )
            run = getattr(self.model, "get_image_features", self.model)  # As in CLIP.
            return self._pooled(run(**inputs.to(images.device)))
        except (AttributeError, TypeError, ValueError) as error:
            raise self._refusal(error) from None

    def _pooled(self, output: Any) -> Tensor:
        if output.get("image_embeds") is not None:
            return output.image_embeds.flatten(1)
        if self.lacks_pooler:
            return output.last_hidden_state[:, 0]
        if output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states.mean(dim=(2, 3) if states.ndim == 4 else 1)

    def _refusal(self, error: Exception) -> InputError:
        if "torchvision" in str(error).lower():
            return InputError(
                f"the processor of the encoder {self.folder} needs torchvision; install the "
                "release of torchvision that goes with your torch"
            )
        cause = " ".join(str(error).strip().split("\n\n")[0].split()) or type(error).__name__
        return InputError(
            f"cannot use {self.folder} as an encoder ({cause}); give an image model that "
            "transformers runs by itself, such as facebook/dinov2-small"
        )


def _load(transformers: Any, folder: Path, projects: bool) -> tuple[nn.Module, list[str]]:
    """The model, and the names of the weights that its files lack."""
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if getattr(config, "quantization_config", None):
        raise ValueError("it is quantised")
    if hasattr(config, "mask_ratio"):  # A masked autoencoder would hide most of each image.
        config.mask_ratio = 0.0
    # Given a folder, transformers would follow its files to a pickle, or to another repository.
    weights: dict[str, Tensor] = {}
    for file in _files(folder, "model.safetensors"):
        weights |= load_file(file)
    # The mapping knows only the bare tower.
    name = projects and projecting_class(folder)
    kind = getattr(transformers, name) if name else transformers.MODEL_MAPPING[type(config)]
    model, report = kind.from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype=torch.float32,
        output_loading_info=True,
        # Each of these could otherwise fetch a kernel, which is code.
        attn_implementation=None,
        experts_implementation=None,
        use_kernels=False,
    )
    return model, list(report["missing_keys"])


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """transformers would draw a bar, and report a classifier's head as left over."""
    verbosity, has_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bar:
            logging.enable_progress_bar()


def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download

    patterns = [pattern for part in _PARTS.values() for pattern in part]
    with suppress(Exception):  # A whole copy is used as it is, so a run needs no network.
        cached = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if not _missing_parts(cached):
            return cached
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The client's errors differ by version and by transport.
        raise InputError(
            f"there is no folder {name}, and it cannot be fetched from Hugging Face "
            f"({type(error).__name__}); check encoder, and the network"
        ) from None


def _files(folder: Path, part: str) -> list[Path]:
    return sorted(file for pattern in _PARTS[part] for file in folder.glob(pattern))


def _missing_parts(folder: Path) -> list[str]:
    return [part for part in _PARTS if not _files(folder, part)]
