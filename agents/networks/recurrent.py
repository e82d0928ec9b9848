"""Agents that say and read one symbol at a time. The GRUs are the generalizations paper's."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..tensors.devices import full_precision
from .alike import Alike
from .base import Chooser
from .framing import framed, up_to_the_end
from .recurrent_steps import Cell, State, output_of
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
        alike = self._alike_in(seen)
        view = self.first_state(alike.pick(seen))
        begin, hear = self._cell_steps()
        state = begin(view)
        logits: list[Tensor] = []
        symbols: list[Tensor] = []
        for position in range(self.length):
            if symbols:
                alike = alike.split(symbols[-1])
                state = hear(alike.pick(symbols[-1]), state, alike)
            output = output_of(state)
            if self.settings.skip_connection:
                view = alike.inherit(view) if symbols else view
                output = output + view * self.gates[position]
            logits.append(alike.spread(self.head(self.norm(output)).float()))
            symbols.append(choose(logits[-1], position))
        return torch.stack(logits, dim=1), torch.stack(symbols, dim=1)

    def _cell_steps(self) -> tuple[Callable[..., State], Callable[..., State]]:
        """The cell's first step, from the view, and a later one, from the last symbol."""
        if not self._shares_work:
            return (
                lambda view: self.cell(self.first_input.expand(len(view), -1), self._start(view)),
                lambda said, state, alike: self.cell(said @ self.symbols, state),
            )
        cell = Cell(self.cell)
        project = cell.word_projector(self.symbols)
        return (
            lambda view: cell.advance(cell.project(self.first_input[None]), self._start(view)),
            lambda said, state, alike: cell.advance(project(said), state, alike),
        )

    def _start(self, view: Tensor) -> Any:
        return view


class GRUListener(ListenerNetwork):
    """Answers from its state after the last position."""

    reader_type: ClassVar[Any] = nn.GRU

    def build(self) -> None:
        embedding = self.settings.embedding
        self.symbols = nn.Parameter(torch.randn(self.symbol_count, embedding))
        self.reader = self.reader_type(embedding + self.view_size, self.hidden, batch_first=True)
        self.query = nn.Linear(self.hidden, self.answer_size, self.settings.listener_bias)
        self.norm = self._norm()
        if self.settings.skip_connection:
            self.gates = self._gates()

    def listen(self, message: Tensor, seen: Tensor) -> Tensor:
        stops = self.settings.listener_stops and self.game.channel.has_end
        words = (framed(message) if stops else message) @ self.symbols
        if self.view_size:
            words = torch.cat([words, seen[:, None].expand(-1, words.shape[1], -1)], dim=2)
        # cuDNN would cast to float16, whatever is asked, and the loss is not scaled for that.
        with full_precision(words.device):
            states, last = self.reader(words.float())
        state = (last[0] if isinstance(last, tuple) else last)[0]
        if stops:
            state, states = up_to_the_end(states, message)
        if self.settings.skip_connection:
            state = state + (states * self.gates).sum(dim=1)
        return self.query(self.norm(state))

    def _listen_to_distinct(self, message: Tensor, seen: Tensor) -> Tensor:
        """Messages that begin alike share the states of that beginning."""
        if self.settings.listener_stops:
            return self.listen(message, seen)
        cell, alike = Cell(self.reader), Alike.all_of(message)
        project = cell.word_projector(self.symbols)
        state: Any = None
        skipped = None
        for position, heard in enumerate(message.unbind(1)):
            alike = alike.split(heard)
            state = cell.advance(project(alike.pick(heard)), state, alike)
            if self.settings.skip_connection:
                gated = output_of(state) * self.gates[position]
                skipped = gated if skipped is None else alike.inherit(skipped) + gated
        last = output_of(state) if skipped is None else output_of(state) + skipped
        return alike.spread(self.query(self.norm(last)))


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
