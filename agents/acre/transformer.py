"""The Transformer language model behind each primitive and each operation."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from emcom.envs import Channel
from emcom.envs.channel import END

from ..networks.base import gumbel_noise

_LAYERS, _HEADS, _EMBEDDING, _HIDDEN = 2, 2, 50, 100


class MessageModel(nn.Module):
    """A decoder over messages. With `arity`, it attends to an encoding of that many arguments."""

    def __init__(self, channel: Channel, arity: int, dropout: float) -> None:
        super().__init__()
        self.length = channel.length
        self.start, self.separator = channel.symbols, channel.symbols + 1
        sizes: dict[str, Any] = {
            "d_model": _HIDDEN,
            "nhead": _HEADS,
            "dim_feedforward": _HIDDEN,
            "dropout": dropout,
            "activation": "gelu",
            "batch_first": True,
        }
        # A list of new layers, since `nn.TransformerEncoder` would copy one layer's weights.
        decoding = nn.TransformerDecoderLayer if arity else nn.TransformerEncoderLayer
        self.decoder = nn.ModuleList(decoding(**sizes) for _ in range(_LAYERS))
        self.said = _Embedding(channel.symbols + 1, channel.length)
        self.head = nn.Linear(_HIDDEN, channel.symbols)
        if arity:
            self.encoder = nn.Sequential(
                *(nn.TransformerEncoderLayer(**sizes) for _ in range(_LAYERS))
            )
            self.given = _Embedding(channel.symbols + 2, arity * (channel.length + 1))

    def losses(self, messages: Tensor, arguments: list[Tensor]) -> Tensor:
        """Each message's negative log-likelihood, up to and with its end symbol."""
        earlier = functional.pad(messages[:, :-1], (1, 0), value=self.start)
        logits = self._logits(earlier, self._encode(arguments))
        surprise = functional.cross_entropy(logits.transpose(1, 2), messages, reduction="none")
        return (surprise * (earlier != END)).sum(dim=1)

    @torch.no_grad()
    def generate(self, count: int, arguments: list[Tensor], sample: bool) -> Tensor:
        memory = self._encode(arguments)
        said = torch.full((count, 1), self.start, device=self.head.weight.device)
        for _ in range(self.length):
            logits = self._logits(said, memory)[:, -1]
            symbols = (logits + gumbel_noise(logits) if sample else logits).argmax(1, keepdim=True)
            said = torch.cat([said, symbols * (said[:, -1:] != END)], dim=1)
        return said[:, 1:]

    def _encode(self, arguments: list[Tensor]) -> Tensor | None:
        """Each argument keeps its padding, so a position always belongs to the same one."""
        if not arguments:
            return None
        parts = [functional.pad(part, (0, 1), value=self.separator) for part in arguments]
        return self.encoder(self.given(torch.cat(parts, dim=1)[:, :-1]))

    def _logits(self, earlier: Tensor, memory: Tensor | None) -> Tensor:
        states = self.said(earlier)
        mask = nn.Transformer.generate_square_subsequent_mask(earlier.shape[1], earlier.device)
        for layer in self.decoder:
            if memory is None:
                states = layer(states, mask, is_causal=True)
            else:
                states = layer(states, memory, mask, tgt_is_causal=True)
        return self.head(states)


class _Embedding(nn.Module):
    def __init__(self, symbols: int, positions: int) -> None:
        super().__init__()
        self.symbols = nn.Embedding(symbols, _EMBEDDING)
        self.positions = nn.Parameter(torch.randn(positions, _EMBEDDING))
        self.widen = nn.Linear(_EMBEDDING, _HIDDEN)

    def forward(self, symbols: Tensor) -> Tensor:
        return self.widen(self.symbols(symbols) + self.positions[: symbols.shape[1]])
