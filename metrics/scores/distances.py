"""Distances between distinct meanings or messages, computed a block of pairs at a time.

To add one, write a function that returns a `Distance` and name it in a table at the end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from rapidfuzz.distance import Hamming, LCSseq, Levenshtein
from rapidfuzz.process import cdist as string_distances
from scipy.spatial.distance import cdist as vector_distances

from ..encoding import layouts
from ..encoding.categories import with_fractions
from ..encoding.inputs import distinct_items, is_numeric, is_sequence
from ..encoding.meanings import Meanings, encode_meanings
from ..encoding.messages import Messages, encode_messages
from ..errors import InputError, unknown_name
from ..undefined import Undefined

MAX_SETS = 5_000
MAX_SET_OBJECTS = 20_000
_SHORT = 32  # RapidFuzz compares many strings at once if they have at most 64 characters.
_HUGE = 5_000
VECTOR_DISTANCES = ("euclidean", "cosine")
_WRAPPING = ("hamming", "mixed", "euclidean")

DistanceSpec = str | Callable[[Any, Any], float]


@dataclass(frozen=True)
class Distance:
    """`block(rows, columns)` compares items by number, among `size` items.

    A block holds floats, or, much faster to count, integer codes that `decode` makes distances of.
    """

    size: int
    block: Callable[[np.ndarray, np.ndarray], np.ndarray]
    decode: Callable[[np.ndarray], np.ndarray] = np.asarray
    calls_python: bool = False

    def between(self, items: np.ndarray) -> np.ndarray:
        """The square table of these items' distances."""
        return self.decode(self.block(items, items)).astype(float)

    @cached_property
    def tabulated(self) -> "Distance":
        """The same distance with every pair worked out once."""
        items = np.arange(self.size)
        table = self.block(items, items)
        levels, codes = np.unique(table, return_inverse=True)
        codes = codes.reshape(table.shape).astype(np.min_scalar_type(len(levels)))
        return Distance(self.size, partial(_look_up, codes), self.decode(levels).take)


def between_messages(messages: Messages, distance: DistanceSpec) -> Distance:
    if callable(distance):
        return _function([messages.spelled(i) for i in range(len(messages.lengths))], distance)
    if distance not in MESSAGE_DISTANCES:
        raise unknown_name("message distance", distance, MESSAGE_DISTANCES)
    return MESSAGE_DISTANCES[distance](messages)


def between_meanings(
    meanings: Any, distance: DistanceSpec, periods: Sequence[float] = ()
) -> tuple[Distance, np.ndarray]:
    """The distance between the distinct meanings, and which of them each row has.

    An attribute whose period is not 0 wraps around.
    """
    if any(periods) and not callable(distance) and distance not in _WRAPPING:
        raise InputError(f"{distance} distance cannot wrap around; use {', '.join(_WRAPPING)}")
    if callable(distance):
        items, index = distinct_items(meanings, "meanings")
        return _function(items, distance), index
    if distance == "edit":
        return between_formulas(meanings)
    if distance == "hausdorff":
        sets, index = distinct_items(meanings, "meanings")
        between_sets = _hausdorff(sets)
        # One set may be listed in several orders, and is still one meaning.
        items = np.arange(between_sets.size)
        return between_sets, between_sets.block(items, items).argmin(axis=1)[index]
    if distance not in ATTRIBUTE_DISTANCES:
        raise unknown_name("meaning distance", distance, MEANING_DISTANCES)
    if not isinstance(meanings, Meanings):
        meanings = encode_meanings(meanings, magnitudes=distance == "euclidean")
    if any(periods):
        return _by_attribute(meanings, distance, periods), meanings.index
    return ATTRIBUTE_DISTANCES[distance](meanings), meanings.index


def between_formulas(meanings: Any, scaled: bool = False) -> tuple[Distance, np.ndarray]:
    """`scaled` divides by the mean length with a start and an end, as Mu and Goodman do."""
    items, index = distinct_items(meanings, "meanings")
    spelled = items if is_numeric(items) else layouts.formulas(items)
    formulas = encode_messages(spelled, name="meanings")
    distance = _scaled_edit(formulas, np.add, factor=2, extra=2) if scaled else _edit(formulas)
    return distance, formulas.index[index]


def between_listed(rows: list[str]) -> tuple[Distance, np.ndarray]:
    """From each item's distances to all items in their order, as whole numbers in a text."""
    try:
        table = np.array([row.split() for row in rows], dtype=np.uint32)
    except (AttributeError, ValueError, OverflowError):
        raise InputError("the log's distances are not rows of whole numbers") from None
    if not np.array_equal(table, table.T) or table.ndim != 2:
        raise InputError("the log's distances are not a symmetric table")
    table = table.astype(np.min_scalar_type(table.max()))
    return Distance(len(table), partial(_look_up, table)), np.arange(len(table))


def _look_up(table: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return table[rows].take(columns, axis=1)


def _hamming(features: np.ndarray) -> Distance:
    """The number of differing codes, from a (features, items) array."""
    features = np.ascontiguousarray(features, np.min_scalar_type(features.max(initial=0)))

    def block(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        total = np.zeros((len(rows), len(columns)), np.min_scalar_type(len(features)))
        differs = np.empty(total.shape, bool)
        for left, right in zip(features.take(rows, 1), features.take(columns, 1), strict=True):
            total += np.not_equal(left[:, None], right, out=differs).view(np.uint8)
        return total

    return Distance(features.shape[1], block)


def _by_scorer(messages: Messages, scorer: Any) -> Distance:
    texts = messages.texts()

    def block(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        longest = max(messages.lengths[rows].max(), messages.lengths[columns].max())
        huge, right = messages.lengths[rows] > _HUGE, texts[columns].tolist()
        left = np.where(huge, "", texts[rows]).tolist()
        found = string_distances(left, right, scorer=scorer, dtype=np.min_scalar_type(longest))
        # A single call skips what two strings share, so a huge message is quick against itself.
        for row in np.flatnonzero(huge):
            found[row] = [scorer(texts[rows[row]], other) for other in right]
        return found

    return Distance(len(texts), block)


def _edit(messages: Messages) -> Distance:
    """Levenshtein distance. Short messages take a longest common subsequence, which is faster.

    With a blank before every symbol, a match adds 2 to that subsequence and a substitution 1,
    so the distance is the sum of the two lengths less the subsequence's.
    """
    direct = cache(lambda: _by_scorer(messages, Levenshtein.distance))
    codes = np.zeros(2 * len(messages.flat), np.int32)
    codes[1::2] = messages.flat
    spaced = Messages(codes, 2 * messages.lengths, messages.symbols, messages.index).texts()
    lengths = np.minimum(messages.lengths, _SHORT + 1).astype(np.uint8)

    def block(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if max(lengths[rows].max(), lengths[columns].max()) > _SHORT:
            return direct().block(rows, columns)
        left, right = spaced[rows].tolist(), spaced[columns].tolist()
        common = string_distances(left, right, scorer=LCSseq.similarity, dtype=np.uint8)
        np.subtract(lengths[columns], common, out=common)  # may wrap, until the next line
        return np.add(common, lengths[rows, None], out=common)

    return Distance(len(lengths), block)


def _scaled_edit(messages: Messages, combine: np.ufunc, factor: int, extra: int = 0) -> Distance:
    """factor * edit / combine(the lengths + extra); one code holds numerator and denominator."""
    edits = _edit(messages)
    lengths, kinds = np.unique(messages.lengths + extra, return_inverse=True)
    # Numbering the denominators that occur keeps the codes small beside one very long message.
    divisors, numbers = np.unique(combine.outer(lengths, lengths), return_inverse=True)
    base = len(divisors)
    dtype = np.min_scalar_type(base * (int(lengths[-1]) + 1))
    numbers = numbers.reshape(len(lengths), -1).astype(dtype)

    def block(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        codes = edits.block(rows, columns)
        if base == 1:
            return codes
        return np.multiply(codes, base, dtype=dtype) + numbers[:, kinds[columns]][kinds[rows]]

    def decode(codes: np.ndarray) -> np.ndarray:
        return factor * (codes // base).astype(float) / np.maximum(divisors[codes % base], 1)

    return Distance(edits.size, block, decode)


def _message_hamming(messages: Messages) -> Distance:
    padded = len(messages.lengths) * messages.lengths.max()
    if padded > 4 * len(messages.flat):
        return _by_scorer(messages, Hamming.distance)
    return _hamming(messages.table.T)


def _message_vector(messages: Messages, metric: str) -> Distance:
    """For messages that are real-valued vectors."""
    try:
        numbers = np.array(messages.symbols, float)
    except (TypeError, ValueError):
        raise InputError(f"{metric} distance needs numbers as symbols; use edit") from None
    if np.ptp(messages.lengths):
        raise InputError(f"{metric} distance needs messages of one length; use edit")
    vectors = numbers[messages.flat - 1].reshape(len(messages.lengths), messages.lengths[0])
    return _between_vectors(vectors, metric, "message")


def _vector(meanings: Meanings, metric: str) -> Distance:
    try:
        vectors = meanings.values.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{metric} distance needs numbers as meanings; use hamming") from None
    return _between_vectors(vectors, metric, "meaning")


def _between_vectors(vectors: np.ndarray, metric: str, name: str) -> Distance:
    if metric == "cosine" and not vectors.any(axis=1).all():
        raise Undefined(f"a {name} is all zeros, so it has no cosine distance")
    if metric == "jaccard":
        vectors = vectors != 0
    scale = np.ptp(vectors, axis=0).max(initial=0) or 1.0 if metric == "euclidean" else 1.0

    def block(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        # Rounding keeps distances that are equal on paper tied.
        return np.round(vector_distances(vectors[rows], vectors[columns], metric) / scale, 12)

    return Distance(len(vectors), block)


def _by_attribute(meanings: Meanings, kind: str, periods: Sequence[float] = ()) -> Distance:
    """A sum to which each attribute adds from 0 to 1. For Euclidean distance, the usual root.

    Under "mixed", a number with fractions counts as a share of its range (Gower, 1971).
    """
    periods = periods or [0.0] * len(meanings.codes)
    are_measured = with_fractions(meanings) & (kind == "mixed") | (kind == "euclidean")
    parts = zip(meanings.values.T, meanings.codes, are_measured, periods, strict=True)
    try:
        columns = [v.astype(float) if measured or p else codes for v, codes, measured, p in parts]
    except (TypeError, ValueError):
        raise InputError(f"{kind} distance needs numbers as meanings; use hamming") from None

    def block(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        total = np.zeros((len(rows), len(others)))
        for column, is_measured, period in zip(columns, are_measured, periods, strict=True):
            gaps = np.abs(column[rows, None] - column[others])
            gaps = np.minimum(gaps % period, -gaps % period) if period else gaps
            if kind == "euclidean":
                total += gaps**2
            elif period or is_measured:
                total += gaps / (period / 2 or np.ptp(column) or 1)
            else:
                total += gaps > 0
        return np.round(np.sqrt(total) if kind == "euclidean" else total, 10)

    return Distance(len(meanings.values), block)


def _hausdorff(sets: Any) -> Distance:
    """How far an object of either set can be from the nearest object of the other."""
    if not all((is_sequence(s) or isinstance(s, set | frozenset)) and len(s) for s in sets):
        raise InputError("hausdorff distance compares sets; give each meaning one or more objects")
    objects = encode_meanings([item for members in sets for item in members], "objects")
    if len(sets) > MAX_SETS or len(objects.values) > MAX_SET_OBJECTS:
        raise InputError(
            f"hausdorff distance takes up to {MAX_SETS:,} sets of {MAX_SET_OBJECTS:,} objects in "
            f"all, not {len(sets):,} of {len(objects.values):,}; score fewer concepts"
        )
    hamming = _hamming(objects.codes)
    starts = np.cumsum([0, *map(len, sets)])[:-1]
    everything = np.arange(hamming.size)
    nearest = (
        hamming.block(s, everything).min(axis=0) for s in np.split(objects.index, starts[1:])
    )
    directed = np.array([np.maximum.reduceat(row[objects.index], starts) for row in nearest])
    return Distance(len(sets), partial(_look_up, np.maximum(directed, directed.T)))


def _function(items: Any, distance: Callable[[Any, Any], float]) -> Distance:
    def block(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.array([[distance(items[i], items[j]) for j in columns] for i in rows], float)

    return Distance(len(items), block, calls_python=True)


MESSAGE_DISTANCES: dict[str, Callable[[Messages], Distance]] = {
    "edit": _edit,
    "edit_mean": partial(_scaled_edit, combine=np.add, factor=2),
    "edit_max": partial(_scaled_edit, combine=np.maximum, factor=1),
    "hamming": _message_hamming,
    "euclidean": partial(_message_vector, metric="euclidean"),
    "cosine": partial(_message_vector, metric="cosine"),
}
ATTRIBUTE_DISTANCES: dict[str, Callable[[Meanings], Distance]] = {
    "hamming": lambda meanings: _hamming(meanings.codes),
    "euclidean": partial(_vector, metric="euclidean"),
    "mixed": partial(_by_attribute, kind="mixed"),
    "cosine": partial(_vector, metric="cosine"),
    "jaccard": partial(_vector, metric="jaccard"),
}
MEANING_DISTANCES = (*ATTRIBUTE_DISTANCES, "edit", "hausdorff")
