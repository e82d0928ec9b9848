"""What an EGG receiver guessed. Each game decides what its output means, so its shape must tell."""

import numpy as np

from ..encoding.categories import Blocks, one_hot_blocks, strongest
from ..errors import InputError


def are_whole(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and (values == np.round(values)).all())


def attribute_blocks(inputs: np.ndarray, n_attributes: int) -> Blocks | None:
    """Where `n_attributes` one-hot vectors divide, or None if the columns are the attributes."""
    width = inputs.shape[1]
    if width == n_attributes:
        return None
    blocks = one_hot_blocks(inputs)
    if blocks is not None and len(blocks) + 1 == n_attributes:
        return blocks
    if blocks is None and n_attributes > 0 and width % n_attributes == 0 and not are_whole(inputs):
        return list(range(0, width, width // n_attributes))[1:]  # noisy or smoothed
    found = "" if blocks is None else f", but into {len(blocks) + 1}"
    raise InputError(
        f"{width} columns do not divide into {n_attributes} one-hot attributes{found}; "
        "check n_attributes"
    )


def read_guesses(
    outputs: np.ndarray | None,
    inputs: np.ndarray,
    blocks: Blocks | None,
    labels: np.ndarray | None,
    shown: np.ndarray | None,
    notes: list[str],
) -> dict[str, np.ndarray]:
    """A `guess` in the form of the meanings, a `guess` and an `answer` that are indices, or none.

    `blocks` are given if the meanings are attributes that `inputs` hold as one-hot vectors.
    """
    if outputs is None:
        return {}
    flat = outputs.reshape(len(outputs), -1)
    chosen = (
        _choice(flat, labels) if flat.shape[1] in outputs.shape[1:] or outputs.ndim == 1 else {}
    )
    picks = shown is not None and shown.ndim > 2 and flat.shape[1] in (1, shown.shape[1])
    if not picks and (guesses := _reconstruction(flat, inputs, blocks)) is not None:
        return {"guess": guesses}
    # Labels that never vary are a placeholder, unless the target is always the first one shown.
    if chosen and (picks or np.ptp(chosen["answer"])):
        notes.append("receiver_output was read as a choice, and judged against labels")
        return chosen
    if not picks and blocks is None and (guesses := _by_attribute(flat, inputs)) is not None:
        notes.append("receiver_output was read as a score for each value of each attribute")
        return {"guess": guesses}
    notes.append(
        f"receiver_output, of shape {outputs.shape}, gives no guess that fits sender_input or "
        "labels; for accuracy and MIS, add a column named guess to the frame"
    )
    return {}


def _reconstruction(
    flat: np.ndarray, inputs: np.ndarray, blocks: Blocks | None
) -> np.ndarray | None:
    if flat.shape != inputs.shape:
        indices = blocks is not None and flat.shape[1] == len(blocks) + 1 and are_whole(flat)
        return flat.astype(np.int64) if indices else None
    if blocks is not None:
        return strongest(flat, blocks)
    if flat.dtype.kind == "f" and (found := one_hot_blocks(inputs)) is not None:
        guesses = np.zeros_like(inputs)
        np.put_along_axis(guesses, strongest(flat, found) + np.array([0, *found]), 1, axis=1)
        return guesses
    return flat if are_whole(flat) and are_whole(inputs) else None


def _choice(flat: np.ndarray, labels: np.ndarray | None) -> dict[str, np.ndarray]:
    if labels is None or labels.size != len(flat) or not are_whole(labels):
        return {}
    answers = labels.reshape(-1, 1).astype(np.int64)
    if flat.shape[1] == 1:
        return {"guess": flat.astype(np.int64), "answer": answers} if are_whole(flat) else {}
    fits = answers.min() >= 0 and answers.max() < flat.shape[1]
    return {"guess": flat.argmax(axis=1)[:, None], "answer": answers} if fits else {}


def _by_attribute(flat: np.ndarray, inputs: np.ndarray) -> np.ndarray | None:
    values, rest = divmod(flat.shape[1], inputs.shape[1])
    if rest or values < 2 or not are_whole(inputs) or inputs.min() != 0:
        return None
    if inputs.max() != values - 1 or one_hot_blocks(inputs) is not None:
        return None
    return flat.reshape(*inputs.shape, values).argmax(axis=-1)
