"""One Transformer block for each agent (Vaswani et al., 2017), normalised before each sublayer."""

import math

import torch
from torch import Tensor, nn

from .base import Chooser
from .seats import ListenerNetwork, Network, SpeakerNetwork

_HEADS = 4
_TOKEN_STD = 0.1


class TransformerSpeaker(SpeakerNetwork):
    """Each position gets the view and the last symbol, and attends to the positions before it."""

    def build(self) -> None:
        self.view_token = self._input_layer(self.view_size)
        self.symbols = _tokens(self.symbol_count, self.hidden)
        self.positions = _tokens(self.length, self.hidden)
        self.gates = self._gates()
        self.block = _Block(self.hidden)
        self.head = nn.Linear(self.hidden, self.symbol_count)

    def speak(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        alike = self._alike_in(seen)
        view = self.view_token(alike.pick(seen))
        memory: list[Tensor] = []
        logits: list[Tensor] = []
        symbols: list[Tensor] = []
        for position in range(self.length):
            if symbols:
                alike = alike.split(symbols[-1])
                view, *memory = map(alike.inherit, (view, *memory))
            token = view * self.gates[position] + self.positions[position]
            if symbols:
                token = token + alike.pick(symbols[-1]) @ self.symbols
            memory.append(self.block.remember(token))
            output = self.block(token, torch.stack(memory, dim=1))
            logits.append(alike.spread(self.head(output).float()))
            symbols.append(choose(logits[-1], position))
        return torch.stack(logits, dim=1), torch.stack(symbols, dim=1)


class TransformerListener(ListenerNetwork):
    """Answers from one more token, which starts as the sum of the symbols and attends to them."""

    def build(self) -> None:
        self.symbols = _tokens(self.symbol_count, self.hidden)
        self.positions = _tokens(self.length + 1, self.hidden)
        self.gates = self._gates()
        self.view_token = self._input_layer(self.view_size) if self.view_size else None
        self.block = _Block(self.hidden)
        self.query = nn.Linear(self.hidden, self.answer_size)

    def listen(self, message: Tensor, seen: Tensor) -> Tensor:
        words = message @ self.symbols * self.gates + self.positions[1:]
        token = self.positions[0] + words.sum(dim=1)
        if self.view_token is not None:
            token = token + self.view_token(seen)
        return self.query(self.block(token, self.block.remember(words)))


class Transformer(Network):
    speaker, listener = TransformerSpeaker, TransformerListener


class _Block(nn.Module):
    """Only one token's output is ever needed, so only that is computed."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.heads = math.gcd(size, _HEADS)
        self.before, self.after = nn.LayerNorm(size), nn.LayerNorm(size)
        self.queries, self.keys_and_values = nn.Linear(size, size), nn.Linear(size, 2 * size)
        self.mix = nn.Linear(size, size)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, size), nn.GELU(), nn.Linear(size, size)
        )

    def remember(self, tokens: Tensor) -> Tensor:
        return self.keys_and_values(self.before(tokens))

    def forward(self, token: Tensor, memory: Tensor) -> Tensor:
        keys, values = memory.unflatten(2, (2, self.heads, -1)).unbind(2)
        query = self.queries(self.before(token)).unflatten(1, (self.heads, -1))
        weights = ((keys * query[:, None]).sum(dim=3) / math.sqrt(query.shape[2])).softmax(dim=1)
        token = token + self.mix((weights[..., None] * values).sum(dim=1).flatten(1))
        return self.after(token + self.feed_forward(token))


def _tokens(count: int, size: int) -> nn.Parameter:
    return nn.Parameter(_TOKEN_STD * torch.randn(count, size))
