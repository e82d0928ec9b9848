"""ResNet-18 (He et al., 2016), with the parameter names that timm and torchvision use.

It is written out because torchvision, which timm needs, must match the exact build of torch.
"""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from emcom.metrics.errors import InputError

FEATURES = 512
USUAL_WEIGHTS = "timm/resnet18.a1_in1k"
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (change + self.downsample(x)).relu_()


class ResNet18(nn.Module):
    """Maps pixels from 0 to 255 to 512 features. `fc` maps those to ImageNet's classes."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
            for inputs, outputs in [(64, 64), (64, 128), (128, 256), (256, FEATURES)]
        )
        self.fc = nn.Linear(FEATURES, 1000).requires_grad_(False)

    @classmethod
    def pretrained(cls, weights: Path) -> "ResNet18":
        network = cls()
        try:
            network.load_state_dict(load_file(weights))
        except (SafetensorError, RuntimeError):
            raise InputError(
                f"{weights} does not hold ResNet-18 weights as safetensors; "
                "use the model.safetensors of timm/resnet18.a1_in1k, or one like it"
            ) from None
        return network

    def forward(self, images: Tensor) -> Tensor:
        x = images / 255
        mean, std = x.new_tensor([_IMAGENET_MEAN, _IMAGENET_STD])[:, :, None, None]
        x = ((x - mean) / std).contiguous(memory_format=torch.channels_last)
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        return self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean(dim=(2, 3))


def resnet_weights_file(source: str) -> Path:
    """`source` itself if it is a file, or else the weights of that name on Hugging Face."""
    path = Path(source)
    if path.is_file():
        return path
    if path.is_absolute() or path.suffix in (".safetensors", ".pt", ".pth", ".bin"):
        raise InputError(f"there is no weights file {source}; check resnet_weights")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(source, "model.safetensors"), str):
            return Path(cached)
        return Path(hf_hub_download(source, "model.safetensors"))
    except Exception as error:  # The client's errors differ by version and by transport.
        other = "" if source == USUAL_WEIGHTS else f"{USUAL_WEIGHTS} or "
        raise InputError(
            f"cannot fetch {source} from Hugging Face ({type(error).__name__}); check the name "
            f"and the network, or set resnet_weights (--resnet-weights) to {other}a local "
            "safetensors file. A run's config.toml says which weights it had"
        ) from None
