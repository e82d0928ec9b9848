"""Take an EGG `Interaction` as a log, by its attributes and without importing EGG."""

from typing import Any

import numpy as np
import pandas as pd

from ..encoding.inputs import plain, require_equal_lengths
from ..encoding.messages import encode_messages
from ..errors import InputError


def is_interaction(source: Any) -> bool:
    named = hasattr(source, "sender_input") and hasattr(source, "message")
    return named and not isinstance(source, pd.DataFrame)


def from_interaction(
    interaction: Any, *, eos: Any = None, n_attributes: int | None = None
) -> pd.DataFrame:
    """The log of an interaction, whose `sender_input` is the meaning.

    Args:
        eos: the end symbol. By default it is EGG's, 0, if every message has a 0 and room for more.
        n_attributes: `sender_input` joins this many one-hot vectors, which become attributes.
            A `receiver_output` of the same shape then becomes the guess.
    """
    inputs, messages = _field(interaction, "sender_input"), _field(interaction, "message")
    require_equal_lengths(meanings=inputs, messages=messages)
    relaxed = messages.dtype.kind == "f" and messages.ndim == 2 and _are_shares(messages)
    if messages.ndim == 3 or relaxed:
        messages = messages.argmax(axis=-1)
    if eos is None and messages.ndim == 2 and messages.shape[1] > 1:
        has_lengths = getattr(interaction, "message_length", None) is not None
        eos = 0 if has_lengths or (messages == 0).any(axis=1).all() else None
    encoded = encode_messages(messages, eos)
    spelled = [encoded.spelled(item) for item in range(len(encoded.table))]
    columns = {
        "meaning": list(_attributes(inputs, n_attributes)),
        "message": [spelled[item] for item in encoded.index],
    }
    outputs = np.asarray(plain(getattr(interaction, "receiver_output", None)))
    if outputs.shape == inputs.shape and (n_attributes or outputs.dtype.kind in "iu"):
        columns["guess"] = list(_attributes(outputs, n_attributes))
    frame = pd.DataFrame(columns)
    frame.attrs["emcom"] = {"guess": "meaning"}
    return frame


def _field(interaction: Any, name: str) -> np.ndarray:
    field = np.asarray(plain(getattr(interaction, name)))
    if field.ndim == 0 or len(field) == 0:
        raise InputError(f"the interaction has no {name}; store it with EGG's LoggingStrategy")
    return field


def _are_shares(rows: np.ndarray) -> bool:
    return bool((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=1e-2))


def _attributes(vectors: np.ndarray, n_attributes: int | None) -> np.ndarray:
    flat = vectors.reshape(len(vectors), -1)
    if n_attributes is None:
        return flat
    if n_attributes < 1 or flat.shape[1] % n_attributes:
        raise InputError(
            f"{flat.shape[1]} columns do not divide into {n_attributes} one-hot attributes; "
            "check n_attributes"
        )
    return flat.reshape(len(flat), n_attributes, -1).argmax(axis=-1)
