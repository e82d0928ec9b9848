"""A message between a start and an end symbol, as Mu and Goodman's listener reads it."""

import torch
from torch import Tensor

from emcom.envs.channel import END

# Their speaker can say the start symbol too, so it is one of the content symbols.
START = 1


def framed(message: Tensor) -> Tensor:
    """One-hots with two more positions. A message that ended early is padded with ends already."""
    symbols = torch.arange(message.shape[2], device=message.device).expand(len(message), 1, -1)
    start, end = ((symbols == symbol).to(message.dtype) for symbol in (START, END))
    return torch.cat([start, message, end], dim=1)


def up_to_the_end(states: Tensor, message: Tensor) -> tuple[Tensor, Tensor]:
    """From a reader's states over `framed(message)`, what it would have had it stopped at the end.

    That is its last state, and its state at each position of the message, with 0 past the end.
    """
    lengths = (message.argmax(dim=2) != END).long().cumprod(dim=1).sum(dim=1, keepdim=True)
    positions = torch.arange(-1, message.shape[1] + 1, device=message.device)
    last = (states * (positions == lengths)[:, :, None]).sum(dim=1)
    return last, (states * (positions <= lengths)[:, :, None])[:, 1:-1]
