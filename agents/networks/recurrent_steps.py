"""GRUs and LSTMs computed from the weights of torch's modules, which `torch.vmap` cannot map."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .alike import Alike

State = Tensor | tuple[Tensor, Tensor]
_APART = Alike()


class Cell:
    """One step of an `nn.GRUCell` or `nn.LSTMCell`, or of a layer of an `nn.GRU` or `nn.LSTM`."""

    def __init__(self, module: Any, layer: int = 0) -> None:
        def own(name: str) -> Tensor:
            return getattr(module, f"{name}_l{layer}" if isinstance(module, nn.RNNBase) else name)

        self.is_lstm = isinstance(module, nn.LSTM | nn.LSTMCell)
        self._of_input, self._of_state = own("weight_ih"), own("weight_hh")
        zeros = None if module.bias else self._of_state.new_zeros(len(self._of_state))
        first, second = (own(name) if zeros is None else zeros for name in ("bias_ih", "bias_hh"))
        # Joined where they can be, the biases cost no pass over the rounds.
        if not self.is_lstm:
            second, self._reset_bias = second.split([2 * module.hidden_size, module.hidden_size])
            second = functional.pad(second, (0, module.hidden_size))
        self._bias = first + second

    def project(self, inputs: Tensor) -> Tensor:
        """What the inputs and the biases add to the gates."""
        return functional.linear(inputs, self._of_input, self._bias)

    def word_projector(self, embeddings: Tensor) -> Callable[[Tensor], Tensor]:
        """`project` for one-hots that are first embedded."""
        if embeddings.shape[0] > embeddings.shape[1]:
            return lambda one_hots: self.project(one_hots @ embeddings)
        table = torch.cat([functional.linear(embeddings, self._of_input), self._bias[None]])
        return lambda one_hots: functional.pad(one_hots, (0, 1), value=1.0) @ table

    def advance(self, projected: Tensor, state: State | None, alike: Alike = _APART) -> State:
        """The next state. `state` has a row for each group before the last split of `alike`."""
        if state is None:  # It is all zeros.
            return self._begin(projected)
        recurrent = alike.inherit(functional.linear(output_of(state), self._of_state))
        if self.is_lstm:
            admit, forget, content, emit = (projected + recurrent).chunk(4, dim=-1)
            memory = admit.sigmoid() * content.tanh() + forget.sigmoid() * alike.inherit(state[1])
            return emit.sigmoid() * memory.tanh(), memory
        inputs, own = projected.chunk(3, dim=-1), recurrent.chunk(3, dim=-1)
        reset, keep = (inputs[0] + own[0]).sigmoid(), (inputs[1] + own[1]).sigmoid()
        content = (inputs[2] + reset * (own[2] + self._reset_bias)).tanh()
        return content + keep * (alike.inherit(output_of(state)) - content)

    def _begin(self, projected: Tensor) -> State:
        if self.is_lstm:
            admit, _, content, emit = projected.chunk(4, dim=-1)
            memory = admit.sigmoid() * content.tanh()
            return emit.sigmoid() * memory.tanh(), memory
        reset, keep, content = projected.chunk(3, dim=-1)
        return (1 - keep.sigmoid()) * (content + reset.sigmoid() * self._reset_bias).tanh()


def output_of(state: State) -> Tensor:
    return state[0] if isinstance(state, tuple) else state


def recurrent_modules(network: nn.Module) -> list[nn.Module]:
    """Those that `computed_here` takes."""
    return [
        module
        for module in network.modules()
        if type(module) in (nn.GRUCell, nn.LSTMCell)
        or (
            type(module) in (nn.GRU, nn.LSTM)
            and not (module.bidirectional or module.dropout or module.proj_size)
        )
    ]


@contextmanager
def computed_here(modules: Sequence[nn.Module]) -> Iterator[None]:
    """Within the block, calling one of the modules runs `Cell`."""
    for module in modules:
        vars(module)["forward"] = partial(
            _read if isinstance(module, nn.RNNBase) else _step, module
        )
    try:
        yield
    finally:
        for module in modules:
            vars(module).pop("forward", None)


def _step(module: nn.Module, input: Tensor, hx: Any = None) -> State:
    cell = Cell(module)
    return cell.advance(cell.project(input), hx)


def _read(module: Any, input: Tensor, hx: Any = None) -> tuple[Tensor, Any]:
    axis, last_states = int(module.batch_first), []
    for layer in range(module.num_layers):
        cell, outputs = Cell(module, layer), []
        state: Any = None
        if hx is not None:
            state = (hx[0][layer], hx[1][layer]) if cell.is_lstm else hx[layer]
        for projected in cell.project(input).unbind(axis):
            state = cell.advance(projected, state)
            outputs.append(output_of(state))
        input = torch.stack(outputs, dim=axis)
        last_states.append(state)
    if isinstance(module, nn.LSTM):
        return input, tuple(map(torch.stack, zip(*last_states, strict=True)))
    return input, torch.stack(last_states)
