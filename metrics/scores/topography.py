"""Topographic rho, exactly, from a joint histogram of the two distances over all pairs of rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..encoding.counting import count_pairs
from ..errors import InputError, unknown_name
from ..undefined import Undefined
from .distances import Distance

MAX_DISTINCT_ROWS = 100_000
MAX_ROWS_FOR_FUNCTIONS = 10_000
MAX_HISTOGRAM_CELLS = 12_500_000
_MAX_TABULATED = 2_048
_BLOCK_ROWS, _BLOCK_COLUMNS = 128, 2_048
_NO_ROOM = "the distances take too many values for exact Spearman rho to fit in memory"

Side = tuple[Distance, np.ndarray]
Rows = slice | np.ndarray


class TooLarge(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; set max_rows (--max-rows 5000) to score a seeded sample")


class Tally(NamedTuple):
    """`pairs[k]` pairs of rows have meaning distance `x[k]` and message distance `y[k]`."""

    x: np.ndarray
    y: np.ndarray
    pairs: np.ndarray


def rho(
    meanings: Side,
    messages: Side,
    correlation: str = "spearman",
    max_rows: int | None = None,
    seed: int = 0,
) -> float:
    """Each side is a distance between items, and the item that each row has."""
    if correlation not in ("spearman", "pearson"):
        raise unknown_name("correlation", correlation, ["spearman", "pearson"])
    if max_rows is not None and max_rows < 3:
        raise InputError(f"max_rows is {max_rows}; a correlation needs 3 or more")
    (x, x_items), (y, y_items) = meanings, messages
    if len(x_items) < 3:
        raise Undefined("a correlation needs three or more rows")
    if max_rows is not None and max_rows < len(x_items):
        sample = np.random.default_rng(seed).choice(len(x_items), max_rows, replace=False)
        x_items, y_items = x_items[sample], y_items[sample]
    x_items, y_items, repeats = count_pairs(x_items, y_items)
    rows = len(repeats)
    if rows > MAX_DISTINCT_ROWS:
        raise TooLarge(f"exact rho takes up to {MAX_DISTINCT_ROWS:,} distinct rows, not {rows:,}")
    meanings, messages = (_prepared(x, rows), x_items), (_prepared(y, rows), y_items)
    tallies = (_tally(meanings, messages, *block) for block in _blocks(repeats))
    if correlation == "pearson":
        return _pearson(tallies)
    if rows * (rows - 1) // 2 <= MAX_HISTOGRAM_CELLS:
        joint = _joined(tallies)
    else:
        _require_ties(meanings, messages, rows)
        joint = _histogram(tallies)
    ranks = _mean_ranks(joint.x, joint.pairs), _mean_ranks(joint.y, joint.pairs)
    return _pearson([Tally(*ranks, joint.pairs)])


def _prepared(distance: Distance, rows: int) -> Distance:
    if distance.size <= min(_MAX_TABULATED, rows // 2):
        return distance.tabulated
    if distance.calls_python and rows > MAX_ROWS_FOR_FUNCTIONS:
        limit = f"{MAX_ROWS_FOR_FUNCTIONS:,} distinct rows, not {rows:,}"
        raise TooLarge(f"rho with a distance function takes up to {limit}")
    return distance


def _blocks(repeats: np.ndarray) -> Iterator[tuple[slice, slice, np.ndarray | None]]:
    """Cover each pair of distinct rows once, with the number of pairs of rows it stands for."""
    weights, repeated = repeats.astype(float), repeats.max() > 1
    for top in range(0, len(weights), _BLOCK_ROWS):
        rows = slice(top, top + _BLOCK_ROWS)
        own = weights[rows]
        pairs = np.triu(np.outer(own, own), 1) + np.diag(own * (own - 1) / 2)
        if pairs.any():
            yield rows, rows, pairs.ravel()
        for left in range(rows.stop, len(weights), _BLOCK_COLUMNS):
            columns = slice(left, left + _BLOCK_COLUMNS)
            yield rows, columns, np.outer(own, weights[columns]).ravel() if repeated else None


def _tally(
    meanings: Side, messages: Side, rows: Rows, columns: Rows, pairs: np.ndarray | None
) -> Tally:
    (x, x_items), (y, y_items) = meanings, messages
    x_block = x.block(x_items[rows], x_items[columns]).ravel()
    y_block = y.block(y_items[rows], y_items[columns]).ravel()
    tally = _merged(x_block, y_block, pairs)
    return Tally(x.decode(tally.x).astype(float), y.decode(tally.y).astype(float), tally.pairs)


def _merged(x: np.ndarray, y: np.ndarray, pairs: np.ndarray | None) -> Tally:
    (x_codes, x_levels), (y_codes, y_levels) = _coded(x), _coded(y)
    x_seen, y_seen, totals = count_pairs(x_codes, y_codes, pairs)
    return Tally(
        x_seen if x_levels is None else x_levels[x_seen],
        y_seen if y_levels is None else y_levels[y_seen],
        totals.astype(float),
    )


def _coded(block: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    return pd.factorize(block, use_na_sentinel=False) if block.dtype.kind == "f" else (block, None)


def _joined(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(np.concatenate, zip(*tallies, strict=True)))


def _require_ties(meanings: Side, messages: Side, rows: int) -> None:
    """Refuse at once if distances hardly repeat within one block of random rows."""
    chosen = np.random.default_rng(0).permutation(rows)[: _BLOCK_ROWS + _BLOCK_COLUMNS]
    probe = _tally(meanings, messages, chosen[:_BLOCK_ROWS], chosen[_BLOCK_ROWS:], None)
    if len(probe.pairs) > 0.95 * probe.pairs.sum():
        raise TooLarge(_NO_ROOM)


def _histogram(tallies: Iterable[Tally]) -> Tally:
    """Join the tallies, merging equal cells whenever the unmerged ones outnumber the rest."""
    gathered: list[Tally] = []
    merged, pending = 0, 0
    for tally in tallies:
        gathered.append(tally)
        pending += len(tally.pairs)
        if pending > merged + _BLOCK_ROWS * _BLOCK_COLUMNS:
            gathered = [_merged(*_joined(gathered))]
            merged, pending = len(gathered[0].pairs), 0
            if 2 * merged > MAX_HISTOGRAM_CELLS:
                raise TooLarge(_NO_ROOM)
    return _joined(gathered)


def _mean_ranks(distances: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    _require_finite(distances)
    level = np.unique(distances, return_inverse=True)[1]
    ties = np.bincount(level, pairs)
    return (np.cumsum(ties) - ties / 2)[level]


def _require_finite(distances: np.ndarray) -> None:
    if not np.isfinite(distances).all():
        raise Undefined("a distance is not a finite number")


def _pearson(tallies: Iterable[Tally]) -> float:
    """Weighted correlation, from co-moments that are pooled one tally at a time."""
    total, mean, moments = 0.0, np.zeros(2), np.zeros((2, 2))
    origin = None
    for tally in tallies:
        points = np.stack([tally.x, tally.y])
        _require_finite(points)
        # Measured from the first pair, a constant distance has a variance of exactly zero.
        origin = points[:, :1].copy() if origin is None else origin
        points -= origin
        weight = tally.pairs.sum()
        centre = points @ tally.pairs / weight
        points -= centre[:, None]
        shift = centre - mean
        moments += (points * tally.pairs) @ points.T
        moments += np.outer(shift, shift) * total * weight / (total + weight)
        total += weight
        mean += shift * weight / total
    for side, variance in zip(("meanings", "messages"), moments.diagonal(), strict=True):
        if variance == 0:
            raise Undefined(f"all pairs of {side} are the same distance apart")
    return float(np.clip(moments[0, 1] / np.sqrt(moments.diagonal().prod()), -1, 1))
