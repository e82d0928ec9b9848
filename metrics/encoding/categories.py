"""Which attributes are categories, which are magnitudes, and which are one-hot vectors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..undefined import Undefined
from .counting import first_rows
from .meanings import Meanings, encode_meanings

Blocks = list[int]
"""The columns at which the second and later one-hot vectors start."""


def with_fractions(meanings: Meanings) -> np.ndarray:
    """For each attribute, whether it holds numbers alone, and some that are not whole."""
    values = meanings.values
    if values.dtype.kind == "f":
        return (values != np.round(values)).any(axis=0)
    if values.dtype.kind != "O":
        return np.zeros(len(meanings.codes), bool)
    columns = zip(values.T, meanings.codes, strict=True)
    return np.array([_has_fractions(column[first_rows(codes)]) for column, codes in columns], bool)


def natural_distance(meanings: Meanings, periods: Sequence[float] = ()) -> str:
    """Hamming distance only asks whether two values are equal, which real numbers hardly are."""
    if not (with_fractions(meanings) & ~_wrapping(meanings, periods)).any():
        return "hamming"
    return "mixed" if any(isinstance(value, str) for value in meanings.values[0]) else "euclidean"


def refuse_measured_wholes(meanings: Meanings, periods: Sequence[float] = ()) -> None:
    """Whole numbers that are far apart and hardly repeat, as pixels are, may be no categories."""
    if len(meanings.codes) < 2 or len(meanings.values) < 8:
        return
    for column, codes, wraps in zip(
        meanings.values.T, meanings.codes, _wrapping(meanings, periods), strict=True
    ):
        values = column[first_rows(codes)]
        if wraps or 2 * len(values) <= len(column) or not all(map(_is_number, values)):
            continue
        if max(values) - min(values) > max(10 * len(values), 100):
            raise Undefined(
                "an attribute's numbers may be categories or magnitudes; pass --meaning-distance "
                "hamming or euclidean"
            )


def as_categories(
    meanings: Meanings, periods: Sequence[float] = (), guesses: Meanings | None = None
) -> Meanings:
    """The meanings, or `guesses` at them, with an attribute for each one-hot vector."""
    magnitudes = with_fractions(meanings) | _wrapping(meanings, periods)
    # The few levels of a design, such as sizes of 0.5, 1 and 1.5, are categories all the same.
    if (2 * (meanings.codes[magnitudes].max(axis=1) + 1) > len(meanings.values)).any():
        raise Undefined("the meanings are real-valued, and the score needs categories; bin them")
    decoded = meanings if guesses is None else guesses
    if not _has_equally_many_ones(ones := _as_numbers(meanings)):
        return decoded
    if (blocks := one_hot_blocks(ones)) is None:
        raise Undefined("the meanings look one-hot, but out of order; give each attribute a column")
    if len(decoded.codes) != len(meanings.codes):
        return decoded
    found = encode_meanings(strongest(_as_numbers(decoded), blocks))
    return replace(found, index=found.index[decoded.index])


def one_hot_blocks(vectors: np.ndarray) -> Blocks | None:
    if not _has_equally_many_ones(vectors):
        return None
    hot = vectors.nonzero()[1].reshape(len(vectors), -1)
    count, width = hot.shape[1], vectors.shape[1]
    # Equal sizes come first, because a value that no row has leaves a boundary open.
    if width % count == 0 and (hot // (width // count) == np.arange(count)).all():
        return list(range(0, width, width // count))[1:]
    starts = hot.min(axis=0)[1:]
    return starts.tolist() if (hot.max(axis=0)[:-1] < starts).all() else None


def strongest(vectors: np.ndarray, blocks: Blocks) -> np.ndarray:
    return np.stack([block.argmax(axis=1) for block in np.split(vectors, blocks, axis=1)], axis=1)


def _has_equally_many_ones(vectors: np.ndarray) -> bool:
    counts = (vectors == 1).sum(axis=1)
    if np.ptp(counts) or not 0 < counts[0] < vectors.shape[1]:
        return False
    return bool(((vectors == 1) | (vectors == 0)).all() and (vectors != vectors[0]).any())


def _as_numbers(meanings: Meanings) -> np.ndarray:
    """pandas writes one-hot columns as True and False. Other text is NaN."""
    if meanings.values.dtype.kind in "biuf":
        return meanings.values
    truths = {"true": 1.0, "false": 0.0}
    numbers = np.empty(meanings.values.shape)
    for place, (column, codes) in enumerate(zip(meanings.values.T, meanings.codes, strict=True)):
        distinct = column[first_rows(codes)]
        read = [v if _is_number(v) else truths.get(str(v).lower(), np.nan) for v in distinct]
        numbers[:, place] = np.array(read, float)[codes]
    return numbers


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number)


def _has_fractions(values: np.ndarray) -> bool:
    return all(map(_is_number, values)) and any(value % 1 for value in values)


def _wrapping(meanings: Meanings, periods: Sequence[float]) -> np.ndarray:
    return np.array(periods, bool) if len(periods) else np.zeros(len(meanings.codes), bool)
