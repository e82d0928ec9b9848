"""Each score as a function of plain inputs: lists, strings, arrays, pandas objects or tensors.

With `eos`, the first end symbol of a message and all after it are dropped. A string is read
as characters, unless some message has spaces or commas, which then separate the symbols.
An undefined score is NaN, with a `ScoreWarning` that gives the reason.
"""

from typing import Any

import numpy as np

from ..encoding.inputs import require_equal_lengths
from ..encoding.meanings import Meanings, encode_concepts, encode_meanings
from ..encoding.messages import Messages, encode_messages
from ..errors import InputError
from ..undefined import Undefined, value_or_nan
from . import disentanglement, information, mis_estimators
from .distances import DistanceSpec, between_meanings, between_messages
from .topography import rho


def mis(meanings: Any, messages: Any, guesses: Any, eos: Any = None) -> float:
    """Mutual information similarity from logged rounds; guesses have the shape of meanings.

    It runs from -1 to 1, chance is high, and it can be 1 while communication fails.
    """
    rounds = _rounds(meanings, messages, guesses, eos)
    return value_or_nan(
        "mis", lambda: mis_estimators.similarity(mis_estimators.logged_matrix(*rounds))
    )


def speaker_mis(meanings: Any, messages: Any, eos: Any = None) -> float:
    """MIS from what each position says about each attribute, with no listener."""
    matrix = mis_matrix(meanings, messages, eos=eos)
    return value_or_nan("speaker_mis", lambda: mis_estimators.similarity(matrix))


def mis_matrix(meanings: Any, messages: Any, guesses: Any = None, eos: Any = None) -> np.ndarray:
    """The share of each attribute (row) that each position (column) gets to the listener.

    Without `guesses` it is the matrix of `speaker_mis`. A constant attribute's row is NaN.
    """
    if guesses is None:
        return mis_estimators.speaker_matrix(*_language(meanings, messages, eos))
    try:
        return mis_estimators.logged_matrix(*_rounds(meanings, messages, guesses, eos))
    except Undefined as reason:
        raise InputError(str(reason)) from None


def ami(concepts: Any, messages: Any, eos: Any = None) -> float:
    """Adjusted mutual information between concepts and whole messages (arithmetic mean)."""
    codes = _codes(concepts, messages, eos)
    caution = information.ami_caution(*codes)
    return value_or_nan("ami", lambda: information.adjusted_mutual_information(*codes), caution)


def mutual_information(concepts: Any, messages: Any, eos: Any = None) -> float:
    """I(C; M) between concepts and whole messages, in nats."""
    return information.mutual_information(*_codes(concepts, messages, eos))


def conditional_entropy(
    concepts: Any, messages: Any, eos: Any = None, *, weighted: bool = False
) -> float:
    """H(M | C) in nats: the even mean over concepts or, if `weighted`, by their frequency."""
    return information.conditional_entropy(*_codes(concepts, messages, eos), weighted)


def message_entropy(messages: Any, eos: Any = None) -> float:
    """H(M) over whole messages, in nats."""
    return information.entropy(np.bincount(encode_messages(messages, eos).index))


def context_independence(concepts: Any, messages: Any, eos: Any = None) -> float:
    """How far each concept has a message of its own, from 0 to 1 (Bogin et al., 2018)."""
    return information.context_independence(*_codes(concepts, messages, eos))


def topsim(
    meanings: Any,
    messages: Any,
    meaning_distance: DistanceSpec = "hamming",
    message_distance: DistanceSpec = "edit",
    correlation: str = "spearman",
    eos: Any = None,
    *,
    max_rows: int | None = None,
    seed: int = 0,
) -> float:
    """Topographic rho: the correlation of meaning and message distances over all pairs of rows.

    Args:
        meaning_distance: "hamming", "euclidean", "cosine", "jaccard", "edit" (meanings are
            formulas), "hausdorff" (meanings are sets of objects), or a symmetric function.
        message_distance: "edit", "edit_mean", "edit_max", "hamming", or a symmetric function
            of two lists of symbols.
        correlation: "spearman" or "pearson".
        max_rows: score a sample of this many rows, drawn with `seed`. Otherwise rho is exact.
    """

    def compute() -> float:
        encoded = encode_messages(messages, eos)
        message_side = between_messages(encoded, message_distance), encoded.index
        meaning_side = between_meanings(meanings, meaning_distance)
        require_equal_lengths(meanings=meanings, messages=messages)
        return rho(meaning_side, message_side, correlation, max_rows, seed)

    return value_or_nan("topsim", compute)


def posdis(meanings: Any, messages: Any, eos: Any = None) -> float:
    """How far each position speaks of one attribute only, from 0 to 1."""
    language = _language(meanings, messages, eos)
    caution = disentanglement.one_hot_caution(language[0])
    return value_or_nan("posdis", lambda: disentanglement.positional(*language), caution)


def bosdis(meanings: Any, messages: Any, eos: Any = None) -> float:
    """How far each symbol's count speaks of one attribute only, from 0 to 1."""
    language = _language(meanings, messages, eos)
    caution = disentanglement.one_hot_caution(language[0])
    return value_or_nan("bosdis", lambda: disentanglement.bag_of_symbols(*language), caution)


def _codes(concepts: Any, messages: Any, eos: Any) -> tuple[np.ndarray, np.ndarray]:
    codes = encode_concepts(concepts), encode_messages(messages, eos).index
    require_equal_lengths(concepts=concepts, messages=messages)
    return codes


def _language(meanings: Any, messages: Any, eos: Any) -> tuple[Meanings, Messages]:
    language = encode_meanings(meanings), encode_messages(messages, eos)
    require_equal_lengths(meanings=meanings, messages=messages)
    return language


def _rounds(
    meanings: Any, messages: Any, guesses: Any, eos: Any
) -> tuple[Meanings, Messages, Meanings]:
    rounds = *_language(meanings, messages, eos), encode_meanings(guesses, "guesses")
    require_equal_lengths(meanings=meanings, guesses=guesses)
    return rounds
