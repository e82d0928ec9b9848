"""MIS computed exactly from the speaker's and the listener's policy tables."""

from typing import Any

import numpy as np

from ..encoding.inputs import plain
from ..encoding.meanings import encode_meanings
from ..encoding.messages import encode_messages
from ..errors import InputError, unknown_name
from ..undefined import Undefined, value_or_nan
from .mis_estimators import Usage, channel_matrix, similarity


def policy_mis(
    meanings: Any,
    messages: Any,
    speaker: Any,
    listener: Any,
    *,
    weighting: str = "spoken",
    prior: Any = None,
    eos: Any = None,
) -> float:
    """MIS with no sampling error. The arguments are those of `policy_mis_matrix`."""
    matrix = policy_mis_matrix(
        meanings, messages, speaker, listener, weighting=weighting, prior=prior, eos=eos
    )
    return value_or_nan("policy_mis", lambda: similarity(matrix))


def policy_mis_matrix(
    meanings: Any,
    messages: Any,
    speaker: Any,
    listener: Any,
    *,
    weighting: str = "spoken",
    prior: Any = None,
    eos: Any = None,
) -> np.ndarray:
    """The (attributes, positions) matrix behind `policy_mis`.

    Args:
        meanings: the K objects, as rows of attributes.
        messages: the M messages that the channel allows.
        speaker: (K, M), P(message | object).
        listener: (M, K), P(guessed object | message).
        weighting: how the listener's other positions are averaged out: as they are "spoken",
            or "uniform" over `messages`.
        prior: (K,), P(object); even by default.
    """
    if weighting not in ("spoken", "uniform"):
        raise unknown_name("weighting", weighting, ["spoken", "uniform"])
    objects, signals = encode_meanings(meanings), encode_messages(messages, eos)
    shape = len(objects), len(signals)
    prior = np.full(len(objects), 1 / len(objects)) if prior is None else prior
    said = _policy(prior, shape[:1], "prior")[:, None] * _policy(speaker, shape, "speaker")
    guessed = _policy(listener, shape[::-1], "listener").T
    if weighting == "spoken":
        guessed = guessed * said.sum(axis=0)
    item, message = np.repeat(objects.index, shape[1]), np.tile(signals.index, shape[0])
    spoken, heard = Usage(item, message, said.ravel()), Usage(item, message, guessed.ravel())
    try:
        return channel_matrix(objects, objects, signals.positions(), spoken, heard)
    except Undefined as reason:
        raise InputError(str(reason)) from None


def _policy(table: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    policy = np.asarray(plain(table), dtype=float)
    if policy.shape != shape:
        raise InputError(f"the {name} table has shape {policy.shape}; give it shape {shape}")
    if not ((policy >= 0).all() and np.allclose(policy.sum(axis=-1), 1, atol=1e-3)):
        raise InputError(f"the {name} table is not probabilities; make each row sum to 1")
    return policy
