"""Count equal things in linear time. A *code* is a small non-negative integer naming a value."""

import numpy as np
import pandas as pd

_LARGEST_KEY = 2**62
_CHUNK = 32_768


def row_codes(matrix: np.ndarray) -> np.ndarray:
    """Number the distinct rows of a numeric matrix in order of first appearance."""
    keys, key_count = np.zeros(len(matrix), np.int64), 1
    if matrix.size == 0:
        return keys
    low, span = 0, _LARGEST_KEY
    if matrix.dtype.kind in "biu" and matrix.dtype != np.uint64:
        low = int(matrix.min())
        span = int(matrix.max()) - low + 1
    # Rows are packed into one integer, digit by digit, and renumbered before that overflows.
    for column in matrix.T:
        if span <= 2**31:
            digits, base = np.subtract(column, low, dtype=np.int64), span
        else:
            digits, values = pd.factorize(column, use_na_sentinel=False)
            base = len(values)
        if key_count * base > _LARGEST_KEY:
            keys, seen = pd.factorize(keys)
            key_count = len(seen)
        keys *= base
        keys += digits
        key_count *= base
    # The hash table starts small, to stay in the cache when rows repeat.
    return pd.factorize(keys, size_hint=1024)[0]


def sequence_codes(flat: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Number the distinct sequences `flat[start : start + length]`, in order of appearance."""
    keys = np.arange(len(lengths))
    order = np.argsort(lengths.astype(np.min_scalar_type(lengths.max())), kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        if len(alike) > 1:
            places = np.arange(lengths[alike[0]])[:, None] + starts[alike]
            keys[alike] = alike[row_codes(flat[places].T)]
    return pd.factorize(keys, size_hint=1024)[0]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Where each code first occurs, given codes numbered in order of first appearance."""
    highest = np.maximum.accumulate(codes)
    return np.flatnonzero(np.concatenate([[True], highest[1:] > highest[:-1]]))


def count_pairs(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of codes that occur, as (first code, second code, total weight)."""
    base = int(second.max()) + 1
    cells = (int(first.max()) + 1) * base
    is_bytes = cells < 256 and first.dtype == second.dtype == np.uint8
    keys = np.multiply(first, base, dtype=np.uint8 if is_bytes else np.int64)
    keys += second
    if cells <= 4 * len(keys) + 1024:
        by_twos = is_bytes and weights is None and len(keys) > 4 * cells**2
        totals = _count_bytes(keys, cells) if by_twos else np.bincount(keys, weights)
        seen = np.flatnonzero(totals)
        totals = totals[seen]
    elif weights is None:
        # Sorting narrow integers is several times faster than hashing them.
        narrow = keys.astype(np.int32) if cells < 2**31 else keys
        seen, totals = np.unique(narrow, return_counts=True)
    else:
        codes, seen = pd.factorize(keys[weights > 0])
        totals = np.bincount(codes, weights[weights > 0])
    quotient = seen // base
    return quotient, seen - quotient * base, totals


def _count_bytes(keys: np.ndarray, cells: int) -> np.ndarray:
    """`np.bincount` in half the time, by counting two keys as one number."""
    half = len(keys) // 2
    twos = np.multiply(keys[:half], cells, dtype=np.uint16)
    twos += keys[half : 2 * half]
    # It copies its input as 64-bit integers, and a small copy stays in the cache.
    chunks = (twos[start : start + _CHUNK] for start in range(0, half, _CHUNK))
    table = np.reshape(sum(np.bincount(c, minlength=cells**2) for c in chunks), (cells, cells))
    return table.sum(axis=0) + table.sum(axis=1) + np.bincount(keys[2 * half :], minlength=cells)


def count_table(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """The dense table of total weight for each pair of codes."""
    keys = np.multiply(first, shape[1], dtype=np.int64) + second
    return np.bincount(keys, weights, minlength=shape[0] * shape[1]).reshape(shape)
