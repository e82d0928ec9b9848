"""What the stored photo run was trained on. It is too large to store, so it must never change."""

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

from emcom.agents.networks.resnet import ResNet18


def write_photographs(folder):
    """Eight classes of four noisy images, each class in a colour of its own."""
    rng = np.random.default_rng(0)
    for label in range(8):
        (folder / f"class-{label}").mkdir(parents=True)
        colour = rng.integers(200, size=3)
        for number in range(4):
            pixels = (colour + rng.integers(56, size=(24, 32, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(folder / f"class-{label}" / f"{number}.png")


def write_resnet_weights(file):
    """Untrained, and drawn by name, so that the order in which layers are built has no say."""
    rng = np.random.default_rng(0)
    weights = {name: value.numpy() for name, value in sorted(ResNet18().state_dict().items())}
    for value in weights.values():
        if value.ndim == 4:
            value[:] = (2 * rng.random(value.shape, np.float32) - 1) * (6 / value[0].size) ** 0.5
    weights["fc.weight"][:] = weights["fc.bias"][:] = 0  # Unread, but in the file's digest.
    save_file(weights, file)
