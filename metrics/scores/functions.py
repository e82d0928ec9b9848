"""Each score as a function of plain inputs: lists, strings, arrays, pandas objects or tensors.

With `eos`, the first end symbol of a message and all after it are dropped. A string is read
as characters, unless some message has spaces or commas, which then separate the symbols.
An undefined score is NaN, with a `ScoreWarning` that gives the reason. MIS, posdis and bosdis are
undefined on meanings too few to be fair to them, unless `biased` asks for the plain count.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ..encoding import parsing
from ..encoding.categories import as_categories
from ..encoding.inputs import require_equal_lengths
from ..encoding.meanings import Meanings, encode_concepts, encode_meanings
from ..encoding.messages import Messages, encode_messages
from ..errors import InputError
from ..undefined import Undefined, value_or_nan
from . import alignment, information, mis_estimators, segmentation
from .disentanglement import bag_of_symbols, positional
from .lengths import Lengths, symbols_used
from .sampling_bias import require_enough


def mis(
    meanings: Any, messages: Any, guesses: Any, eos: Any = None, *, biased: bool = False
) -> float:
    """Mutual information similarity from logged rounds; guesses have the shape of meanings.

    It runs from -1 to 1, chance is high, and it can be 1 while communication fails.
    """

    def compute() -> float:
        rounds = _rounds(meanings, messages, guesses, eos)
        matrix = mis_estimators.logged_matrix(*rounds)
        if not biased:
            require_enough(rounds[0], mis_estimators.speaker_similarity)
        return mis_estimators.similarity(matrix)

    return value_or_nan("mis", compute)


def speaker_mis(meanings: Any, messages: Any, eos: Any = None, *, biased: bool = False) -> float:
    """MIS from what each position says about each attribute, with no listener."""
    score = mis_estimators.speaker_similarity
    return value_or_nan(
        "speaker_mis", lambda: score(*_fair(score, meanings, messages, eos, biased))
    )


def mis_matrix(meanings: Any, messages: Any, guesses: Any = None, eos: Any = None) -> np.ndarray:
    """The share of each attribute (row) that each position (column) gets to the listener.

    Without `guesses` it is the matrix of `speaker_mis`. A constant attribute's row is NaN.
    """
    try:
        if guesses is None:
            return mis_estimators.speaker_matrix(*_language(meanings, messages, eos))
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
    """How far each concept has a whole message of its own, from 0 to 1.

    The field's score of this name is `symbol_context_independence`.
    """
    return information.context_independence(*_codes(concepts, messages, eos))


def posdis(meanings: Any, messages: Any, eos: Any = None, *, biased: bool = False) -> float:
    """How far each position speaks of one attribute only, from 0 to 1."""
    return value_or_nan(
        "posdis", lambda: positional(*_fair(positional, meanings, messages, eos, biased))
    )


def bosdis(meanings: Any, messages: Any, eos: Any = None, *, biased: bool = False) -> float:
    """How far each symbol's count speaks of one attribute only, from 0 to 1."""
    return value_or_nan(
        "bosdis", lambda: bag_of_symbols(*_fair(positional, meanings, messages, eos, biased))
    )


def symbol_context_independence(meanings: Any, messages: Any, eos: Any = None) -> float:
    """How far each attribute value has a symbol of its own (Bogin et al., 2018)."""
    return value_or_nan(
        "symbol_context_independence",
        lambda: alignment.symbol_context_independence(*_language(meanings, messages, eos)),
    )


def concept_best_match(meanings: Any, messages: Any, eos: Any = None) -> float:
    """How much the best one-to-one matching of symbols to values explains, from 0 to 1."""
    return value_or_nan(
        "concept_best_match", lambda: alignment.best_match(*_language(meanings, messages, eos))[0]
    )


def dictionary(meanings: Any, messages: Any, eos: Any = None) -> list[alignment.Word]:
    """The matching behind `concept_best_match`: what each symbol seems to mean."""
    try:
        return alignment.best_match(*_language(meanings, messages, eos))[1]
    except Undefined as reason:
        raise InputError(str(reason)) from None


def tre(meanings: Any, messages: Any, eos: Any = None) -> float:
    """Tree reconstruction error (Andreas, 2019), by least squares. 0 is fully compositional."""
    return value_or_nan(
        "tre", lambda: alignment.reconstruction_error(*_language(meanings, messages, eos))
    )


def mean_length(messages: Any, eos: Any = None) -> float:
    """Content symbols a round."""
    encoded = encode_messages(messages, eos)
    return float(encoded.lengths[encoded.index].mean())


def length_frequency(concepts: Any, messages: Any, eos: Any = None) -> float:
    """Spearman's correlation of a concept's count and its mean length. Below 0 is Zipf's law."""
    return value_or_nan("length_frequency", _lengths(concepts, messages, eos)[0].against_frequency)


def mean_length_by_type(concepts: Any, messages: Any, eos: Any = None) -> float:
    """The mean length with each concept counted once."""
    return _lengths(concepts, messages, eos)[0].by_type()


def shortest_mean_length(
    concepts: Any, messages: Any, eos: Any = None, *, symbols: int | None = None
) -> float:
    """The mean length of the best code for these concepts' frequencies.

    It has this many content `symbols`; by default, as many as the messages use.
    """
    lengths, encoded = _lengths(concepts, messages, eos)
    count = symbols_used(encoded) if symbols is None else symbols
    return value_or_nan("shortest_mean_length", partial(lengths.shortest, count))


def segments(messages: Any, eos: Any = None, *, threshold: float = segmentation.THRESHOLD) -> float:
    """Segments a message, when cut where the branching entropy rises (Ueda et al., 2023)."""
    encoded = encode_messages(messages, eos)

    def compute() -> float:
        cut = segmentation.segmented(encoded, threshold)
        return float(cut.lengths[cut.index].mean())

    return value_or_nan("segments", compute)


def segment(
    messages: Any, eos: Any = None, *, threshold: float = segmentation.THRESHOLD
) -> list[tuple[tuple[Any, ...], ...]]:
    """Each message as a tuple of its segments, and each of those as a tuple of symbols."""
    encoded = encode_messages(messages, eos)
    starts = segmentation.segment_starts(encoded, threshold)
    symbols = [encoded.symbols[code - 1] for code in encoded.flat.tolist()]
    pieces = [tuple(symbols[a:b]) for a, b in pairwise([*starts.tolist(), len(symbols)])]
    firsts = [*np.searchsorted(starts, encoded.starts).tolist(), len(pieces)]
    cut = [tuple(pieces[a:b]) for a, b in pairwise(firsts)]
    return [cut[item] for item in encoded.index.tolist()]


def branching_entropy(messages: Any, context: Any = (), eos: Any = None) -> float:
    """The uncertainty, in bits, about the symbol that follows the symbols of `context`."""
    encoded = encode_messages(messages, eos)
    codes = {parsing.symbol(symbol): code for code, symbol in enumerate(encoded.symbols, start=1)}
    asked = [codes.get(parsing.symbol(symbol), 0) for symbol in context]
    return value_or_nan(
        "branching_entropy", partial(segmentation.branching_entropy, encoded, asked)
    )


def _lengths(concepts: Any, messages: Any, eos: Any) -> tuple[Lengths, Messages]:
    codes, encoded = encode_concepts(concepts), encode_messages(messages, eos)
    require_equal_lengths(concepts=concepts, messages=messages)
    return Lengths.of(codes, encoded), encoded


def _codes(concepts: Any, messages: Any, eos: Any) -> tuple[np.ndarray, np.ndarray]:
    codes = encode_concepts(concepts), encode_messages(messages, eos).index
    require_equal_lengths(concepts=concepts, messages=messages)
    return codes


def _language(meanings: Any, messages: Any, eos: Any) -> tuple[Meanings, Messages]:
    encoded, said = encode_meanings(meanings), encode_messages(messages, eos)
    require_equal_lengths(meanings=meanings, messages=messages)
    if said.are_real_valued:
        raise Undefined("the messages are real-valued, and the score needs symbols")
    return as_categories(encoded), said


def _fair(
    score: Callable[[Meanings, Messages], float],
    meanings: Any,
    messages: Any,
    eos: Any,
    biased: bool,
) -> tuple[Meanings, Messages]:
    language = _language(meanings, messages, eos)
    if not biased:
        require_enough(language[0], score)
    return language


def _rounds(
    meanings: Any, messages: Any, guesses: Any, eos: Any
) -> tuple[Meanings, Messages, Meanings]:
    language, guessed = _language(meanings, messages, eos), encode_meanings(guesses, "guesses")
    require_equal_lengths(meanings=meanings, guesses=guesses)
    return *language, as_categories(encode_meanings(meanings), guesses=guessed)
