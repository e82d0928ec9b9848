"""Take an EGG `Interaction` as a log, by its attributes and without importing EGG."""

from typing import Any

import numpy as np
import pandas as pd

from ..encoding.categories import one_hot_blocks, strongest
from ..encoding.inputs import plain, require_equal_lengths
from ..encoding.messages import encode_messages
from ..errors import InputError
from .egg_guesses import are_whole, attribute_blocks, read_guesses
from .message_columns import are_shares

_END = 0  # in all of EGG's games of variable length


def is_interaction(source: Any) -> bool:
    named = hasattr(source, "sender_input") and hasattr(source, "message")
    return named and not isinstance(source, pd.DataFrame)


def from_interaction(
    interaction: Any, *, eos: Any = None, n_attributes: int | None = None
) -> pd.DataFrame:
    """The log of an interaction, whose `sender_input` is the meaning.

    What was assumed about the game is said in `attrs["emcom"]["notes"]`.

    Args:
        eos: the end symbol, or "none" to keep every symbol. By default `message_length` shows
            whether 0 ends a message, and a last symbol that all messages share is dropped.
        n_attributes: `sender_input` joins this many one-hot vectors, which become attributes.
            By default the vectors show that themselves, unless they are noisy.
    """
    inputs, said = _field(interaction, "sender_input"), _field(interaction, "message")
    require_equal_lengths(meanings=inputs, messages=said)
    inputs = inputs.reshape(len(inputs), -1)
    blocks = (
        one_hot_blocks(inputs) if n_attributes is None else attribute_blocks(inputs, n_attributes)
    )
    columns = {"meaning": list(inputs if blocks is None else strongest(inputs, blocks))}
    notes: list[str] = []
    info: dict[str, Any] = {}
    outputs = _optional(interaction, "receiver_output", len(said))
    if (symbols := _symbols(said)) is None:
        columns["message"] = said.reshape(len(said), -1).astype(float).tolist()
        info["continuous_messages"] = True
        notes.append("the messages are real-valued vectors")
    else:
        lengths = _optional(interaction, "message_length", len(said))
        columns["message"], ends = _messages(symbols, lengths, eos, notes)
        if outputs is not None and _is_stepwise(outputs, said, ends, inputs.shape[1]):
            outputs = outputs[np.arange(len(outputs)), np.minimum(ends, said.shape[1] - 1)]
    labels, shown = (_optional(interaction, n, len(said)) for n in ("labels", "receiver_input"))
    guesses = read_guesses(outputs, inputs, blocks, labels, shown, notes)
    frame = pd.DataFrame(columns | {name: list(rows) for name, rows in guesses.items()})
    info["guess"] = "index" if "answer" in guesses else "meaning"
    frame.attrs["emcom"] = info | ({"notes": notes} if notes else {})
    return frame


def _field(interaction: Any, name: str) -> np.ndarray:
    try:
        field = np.asarray(plain(getattr(interaction, name)))
    except (ValueError, RuntimeError):
        raise InputError(f"the interaction's {name} is not one tensor; stack its rows") from None
    if field.ndim == 0 or field.size == 0:
        raise InputError(f"the interaction has no {name}; store it with EGG's LoggingStrategy")
    return field


def _optional(interaction: Any, name: str, rows: int) -> np.ndarray | None:
    """A field that has numbers for each row. Games put placeholders in those they do not use."""
    try:
        field = _field(interaction, name)
    except (AttributeError, InputError):
        return None
    return field if len(field) == rows and field.dtype.kind in "biuf" else None


def _symbols(said: np.ndarray) -> np.ndarray | None:
    """(rows, positions) symbols, or None for real-valued messages."""
    if said.dtype.kind == "f" and np.isnan(said).all(axis=-1).any():
        raise InputError("the interaction has a message of NaN, as when training diverges")
    may_be_one_hot = said.ndim == 3 or (said.ndim > 1 and said.dtype.kind == "f")
    if may_be_one_hot and are_shares(np.exp(said) if (said <= 0).all() else said):
        said = said.argmax(axis=-1)
    if said.dtype.kind == "f":
        if not are_whole(said[~np.isnan(said)]):
            return None
        said = said if np.isnan(said).any() else said.astype(np.int64)
    return said.reshape(len(said), -1)


def _messages(
    symbols: np.ndarray, lengths: np.ndarray | None, eos: Any, notes: list[str]
) -> tuple[list[list[Any]], np.ndarray]:
    """The messages, and the position at which each one ends."""
    lengths = lengths.ravel() if lengths is not None and lengths.size == len(symbols) else None
    kept = np.full(len(symbols), symbols.shape[1])
    if eos is None and symbols.shape[1] > 1:
        if _zero_ends(symbols, lengths):
            eos = _END
            if lengths is None:
                notes.append('0 ends the messages, as it does in EGG; eos="none" keeps it')
        else:
            kept = _content_lengths(symbols, lengths, notes)
    encoded = encode_messages(symbols, eos)
    spelled = [encoded.spelled(item) for item in range(len(encoded.lengths))]
    ends = np.minimum(kept, encoded.lengths[encoded.index])
    return [spelled[item][:end] for item, end in zip(encoded.index, ends, strict=True)], ends


def _zero_ends(symbols: np.ndarray, lengths: np.ndarray | None) -> bool:
    zeros = symbols == _END
    if lengths is None:
        return bool(zeros.any(axis=1).all())
    if (lengths == 1).all():  # A game of one step, unless every message ends at once.
        return bool(zeros[:, [0, -1]].all())
    # A Gumbel game in training gives the lengths that it expects, which are not whole.
    until_zero = np.where(zeros.any(axis=1), zeros.argmax(axis=1) + 1, symbols.shape[1])
    agree = not are_whole(lengths) or np.array_equal(np.round(lengths), until_zero)
    # With no 0 before the last position, what matters is whether all end alike.
    return agree and bool(zeros[:, :-1].any() or zeros[:, -1].all())


def _content_lengths(
    symbols: np.ndarray, lengths: np.ndarray | None, notes: list[str]
) -> np.ndarray:
    """For messages that 0 does not end: their stated lengths, less a last symbol that all share."""
    rows, width = symbols.shape
    kept = np.full(rows, width)
    if lengths is not None and (lengths != 1).any() and (lengths < width).any():
        kept = np.clip(np.round(lengths), 0, width).astype(int)
        notes.append("the messages were cut at their message_length; eos= names an end symbol")
    last = symbols[np.arange(rows), kept - 1]
    # EGG adds a 0, or a 1 where it shifts the symbols. Any other that is also said is a word.
    is_added = last[0] in (0, 1) or (symbols == last[0]).sum() == rows
    if is_added and kept.min() > 0 and (last == last[0]).all() and (symbols != symbols[0]).any():
        notes.append(
            f"every message ends in {last[0]}, which was dropped as an added symbol; "
            'eos="none" keeps it'
        )
        return kept - 1
    return kept


def _is_stepwise(outputs: np.ndarray, said: np.ndarray, ends: np.ndarray, width: int) -> bool:
    """The receiver of a relaxed message answers after each symbol, since any may be the last."""
    if said.ndim != 3 or outputs.ndim < 3 or outputs.shape[1] != said.shape[1]:
        return False
    # It may instead have a row of scores for each attribute.
    return outputs[0, 0].size == width or (outputs[0].size != width and ends.min() < said.shape[1])
