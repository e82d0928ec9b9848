"""Agents that say and read one symbol at a time. The GRUs are the generalizations paper's."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from .base import Chooser
from .seats import ListenerNetwork, Network, SpeakerNetwork


class GRUSpeaker(SpeakerNetwork):
    """Starts its state from the view, and hears each symbol that it says."""

    cell_type: ClassVar[Any] = nn.GRUCell

    def build(self) -> None:
        embedding = self.settings.embedding
        self.first_state = self._input_layer(self.view_size)
        self.first_input = nn.Parameter(torch.randn(embedding))
        self.symbols = nn.Parameter(torch.randn(self.symbol_count, embedding))
        self.cell = self.cell_type(embedding, self.hidden)
        self.head = nn.Linear(self.hidden, self.symbol_count)
        self.norm = self._norm()
        if self.settings.skip_connection:
            self.gates = self._gates()

    def speak(self, seen: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
        view = self.first_state(seen)
        state, previous = self._start(view), self.first_input.expand(len(view), -1)
        logits, symbols = [], []
        for position in range(self.length):
            state = self.cell(previous, state)
            output = state[0] if isinstance(state, tuple) else state
            if self.settings.skip_connection:
                output = output + view * self.gates[position]
            logits.append(self.head(self.norm(output)).float())
            symbols.append(choose(logits[-1], position))
            previous = symbols[-1] @ self.symbols
        return torch.stack(logits, dim=1), torch.stack(symbols, dim=1)

    def _start(self, view: Tensor) -> Any:
        return view


class GRUListener(ListenerNetwork):
    """Answers from its state after the last position."""

    reader_type: ClassVar[Any] = nn.GRU

    def build(self) -> None:
        embedding = self.settings.embedding
        self.symbols = nn.Parameter(torch.randn(self.symbol_count, embedding))
        self.reader = self.reader_type(embedding + self.view_size, self.hidden, batch_first=True)
        self.query = nn.Linear(self.hidden, self.answer_size)
        self.norm = self._norm()
        if self.settings.skip_connection:
            self.gates = self._gates()

    def listen(self, message: Tensor, seen: Tensor) -> Tensor:
        words = message @ self.symbols
        if self.view_size:
            words = torch.cat([words, seen[:, None].expand(-1, self.length, -1)], dim=2)
        states, last = self.reader(words)
        state = (last[0] if isinstance(last, tuple) else last)[0]
        if self.settings.skip_connection:
            state = state + (states * self.gates).sum(dim=1)
        return self.query(self.norm(state))


class LSTMSpeaker(GRUSpeaker):
    cell_type = nn.LSTMCell

    def _start(self, view: Tensor) -> Any:
        return view, view


class LSTMListener(GRUListener):
    reader_type = nn.LSTM


class GRU(Network):
    speaker, listener = GRUSpeaker, GRUListener


class LSTM(Network):
    speaker, listener = LSTMSpeaker, LSTMListener
