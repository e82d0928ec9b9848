"""The speaker's vectors for the medium `quantized`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import Chooser


class Codebook(nn.Module):
    """Stochastic quantisation (Takida et al., 2022): a code's logit is minus its squared distance.

    So the likeliest code is the nearest, and every learner of symbols can train it.
    """

    def __init__(self, count: int, size: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(functional.normalize(torch.randn(count, size)))

    def forward(self, speak: Callable[[Chooser], object], choose: Chooser) -> tuple[Tensor, Tensor]:
        """Logits and one-hots over the codes, from a speaker that has a vector a position."""
        logits: list[Tensor] = []
        codes: list[Tensor] = []

        def quantize(vector: Tensor, position: int) -> Tensor:
            # The vector's own length is the same for all codes, and so is left out.
            logits.append((2 * vector @ self.vectors.T - (self.vectors**2).sum(dim=1)).float())
            codes.append(choose(logits[-1], position))
            return codes[-1] @ self.vectors

        speak(quantize)
        return torch.stack(logits, dim=1), torch.stack(codes, dim=1)
