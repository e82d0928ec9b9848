"""Mutual information similarity (MIS): does each position carry one attribute to the listener?

Each estimator gives R, of shape (attributes, positions). A constant attribute's row is NaN.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..encoding.counting import count_pairs, count_table
from ..encoding.features import Crossing, Feature
from ..encoding.meanings import Meanings
from ..encoding.messages import Messages
from ..errors import InputError
from ..undefined import Undefined
from .disentanglement import attribute_entropies, information_by_feature
from .information import entropies, shared_entropy

MAX_ATTRIBUTE_VALUES = 2_000
_SMALL_PRODUCT = 100_000

MIS_CAUTIONS = (
    "MIS can be 1 while communication fails, so read it with accuracy.",
    "Chance is high: random one-to-one languages for 3 x 3 objects average 0.7 to 0.8.",
    "MIS is not confined to [0, 1]: a position that carries nothing pulls it down, as far as -1.",
    "MIS ignores how much a position carries; mis_matrix shows that.",
)


class Usage(NamedTuple):
    """How often each distinct meaning (or guess) goes with each distinct message."""

    item: np.ndarray
    message: np.ndarray
    weight: np.ndarray


def similarity(matrix: np.ndarray) -> float:
    """(n MIS0 - 1) / (n - 1), where MIS0 is the mean over j of max_i R[i, j] / |R[:, j]|."""
    if matrix.shape[1] == 0:
        raise Undefined("every message is empty")
    matrix = matrix[~np.isnan(matrix[:, 0])]
    count = len(matrix)
    if count < 2:
        found = "a single attribute varies" if count else "no attribute varies"
        raise Undefined(f"{found}, and the score compares two or more")
    return float(similarities(matrix))


def similarities(matrices: np.ndarray) -> np.ndarray:
    """Of R with no constant attribute, and with any further axes."""
    cosines = matrices.max(axis=0) / (1e-9 + np.linalg.norm(matrices, axis=0))
    return (len(matrices) * cosines.mean(axis=0) - 1) / (len(matrices) - 1)


def speaker_similarity(meanings: Meanings, messages: Messages) -> float:
    return similarity(speaker_matrix(meanings, messages))


def speaker_matrix(meanings: Meanings, messages: Messages) -> np.ndarray:
    """R[i, j] = I(attribute i; symbol j) / H(attribute i)."""
    messages = messages.compact()
    attributes, (positions, kinds) = meanings.varying(), messages.by_position
    wholes = attribute_entropies(meanings, attributes)
    matrix = np.full((len(meanings.codes), len(positions)), np.nan)
    informations = information_by_feature(meanings, messages, attributes, positions)
    for position, (_, shared) in enumerate(informations):
        matrix[attributes, position] = shared / wholes
    return matrix[:, kinds]


def logged_matrix(meanings: Meanings, messages: Messages, guesses: Meanings) -> np.ndarray:
    """R with the speaker's and the listener's tables counted from rounds."""
    if len(guesses.codes) != len(meanings.codes):
        raise InputError(
            f"meanings have {len(meanings.codes)} attributes and guesses {len(guesses.codes)}; "
            "give a guess for each attribute, or use speaker_mis"
        )
    messages = messages.compact()
    positions, kinds = messages.by_position
    spoken = Usage(*count_pairs(meanings.index, messages.index))
    heard = Usage(*count_pairs(guesses.index, messages.index))
    return channel_matrix(meanings, guesses, positions, spoken, heard)[:, kinds]


def channel_matrix(
    meanings: Meanings,
    guesses: Meanings,
    positions: Sequence[Feature] | np.ndarray,
    spoken: Usage,
    heard: Usage,
) -> np.ndarray:
    """R[i, j] = I(attribute i; its guess) / H(attribute i), through position j alone."""
    most_values = max(meanings.codes.max(initial=0), guesses.codes.max(initial=0)) + 1
    if most_values > MAX_ATTRIBUTE_VALUES:
        raise Undefined(
            f"an attribute takes {most_values:,} values, and MIS needs categories "
            f"(at most {MAX_ATTRIBUTE_VALUES:,}); bin real values first"
        )
    attributes = meanings.varying()
    matrix = np.full((len(meanings.codes), len(positions)), np.nan)
    saying = Crossing(meanings.codes[attributes], *spoken)
    hearing = Crossing(guesses.codes[attributes], *heard)
    for position, symbols in enumerate(positions):
        counts = zip(attributes, saying.by(symbols), hearing.by(symbols), strict=True)
        for i, (meant, said, said_weight), (guessed, read, read_weight) in counts:
            vocabulary = int(max(said.max(), read.max())) + 1
            speaker = count_table(meant, said, said_weight, (meant.max() + 1, vocabulary))
            listener = count_table(read, guessed, read_weight, (vocabulary, guessed.max() + 1))
            if np.count_nonzero(speaker.any(axis=1)) > 1:
                matrix[i, position] = shares_transmitted(speaker, listener)
    return matrix


def shares_transmitted(speaker: np.ndarray, listener: np.ndarray) -> np.ndarray:
    """I(c; g) / H(c) under P(c) T[c, g], where T[c, g] is proportional to max_s A[c, s] B[s, g].

    The two tables may have a further axis.
    """
    prior, reading = speaker.sum(axis=1), _unit_rows(listener)
    if speaker.ndim > 2:
        paths = (speaker[:, symbol, None] * row for symbol, row in enumerate(reading))
        strongest = reduce(np.maximum, paths)
    elif len(speaker) * reading.size <= _SMALL_PRODUCT:
        strongest = (speaker[:, :, None] * reading).max(axis=1)
    else:
        paths = (row[row > 0, None] * reading[row > 0] for row in speaker)
        strongest = np.array([path.max(axis=0, initial=0) for path in paths])
    joint, own = prior[:, None] * _unit_rows(strongest), entropies(prior)
    cells = joint.reshape(-1, *joint.shape[2:])
    return shared_entropy(own, entropies(joint.sum(axis=0)), entropies(cells)) / own


def _unit_rows(table: np.ndarray) -> np.ndarray:
    totals = table.sum(axis=1, keepdims=True)
    return table / np.where(totals > 0, totals, 1)
