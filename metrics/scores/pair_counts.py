"""Count the pairs of rows at each meaning distance and message distance, a block at a time."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..encoding.counting import count_pairs
from .distances import Distance

# Two rows have different meanings, have the same one, or are one row.
KINDS = APART, ALIKE, ITSELF = range(3)
_MOST_WAITING = 16

Side = tuple[Distance, np.ndarray]
Rows = slice | np.ndarray


class Tally(NamedTuple):
    """`pairs[k]` pairs of rows have meaning distance `x[k]` and message distance `y[k]`."""

    x: np.ndarray
    y: np.ndarray
    pairs: np.ndarray


class _Piece(NamedTuple):
    """The two distances, as coded, of some pairs of distinct rows, and their weights if not 1."""

    x: np.ndarray
    y: np.ndarray
    pairs: np.ndarray | None

    def part(self, index: Any) -> "_Piece":
        return _Piece(
            self.x[index], self.y[index], None if self.pairs is None else self.pairs[index]
        )

    def where(self, mask: np.ndarray) -> "_Piece":
        """NumPy applies a flat mask faster."""
        pairs = None if self.pairs is None else self.pairs.ravel()
        return _Piece(self.x.ravel(), self.y.ravel(), pairs).part(mask.ravel())


def tallies(
    meanings: Side, messages: Side, repeats: np.ndarray, shape: tuple[int, int]
) -> Iterator[tuple[int, Tally]]:
    """Each kind of pair, from blocks of this shape. The rows must be sorted by meaning.

    Small pieces wait for others of their kind, since a tally has a fixed cost.
    """
    waiting: dict[int, list[_Piece]] = {kind: [] for kind in KINDS}
    for kind, piece in _pieces(meanings, messages, repeats, shape):
        if piece.x.size > shape[0] ** 2:
            yield kind, _tally(meanings, messages, [piece])
            continue
        waiting[kind].append(piece)
        if len(waiting[kind]) == _MOST_WAITING:
            yield kind, _tally(meanings, messages, waiting[kind])
            waiting[kind] = []
    for kind, pieces in waiting.items():
        if pieces:
            yield kind, _tally(meanings, messages, pieces)


def _pieces(
    meanings: Side, messages: Side, repeats: np.ndarray, shape: tuple[int, int]
) -> Iterator[tuple[int, _Piece]]:
    """Cover each pair of distinct rows once, with the number of pairs of rows it stands for."""
    items, weights, repeated = (
        meanings[1].astype(np.int32),
        repeats.astype(float),
        repeats.max() > 1,
    )
    height, width = shape
    for top in range(0, len(items), height):
        rows = slice(top, min(top + height, len(items)))
        # No row from here on shares a meaning with these.
        far = int(np.searchsorted(items, items[rows.stop - 1], "right"))
        for left in range(top, len(items), width):
            columns = slice(left, left + width)
            x, y = blocks(meanings, messages, rows, columns)
            block = _Piece(x, y, np.outer(weights[rows], weights[columns]) if repeated else None)
            near = min(max(far - left, 0), x.shape[1])
            if near < x.shape[1]:
                yield APART, block.part(np.s_[:, near:])
            if near:
                later = ~np.tri(len(x), near, top - left, bool)
                alike = items[rows, None] == items[left : left + near]
                front = block.part(np.s_[:, :near])
                for kind, chosen in ((ALIKE, later & alike), (APART, later > alike)):
                    if chosen.any():
                        yield kind, front.where(chosen)
            if left == top:
                own, x, y = weights[rows], x.diagonal().copy(), y.diagonal().copy()
                # Among ordered pairs a row meets itself once where two rows meet twice.
                yield ITSELF, _Piece(x, y, own / 2)
                if own.max() > 1:
                    yield ALIKE, _Piece(x, y, own * (own - 1) / 2)


def blocks(meanings: Side, messages: Side, rows: Rows, columns: Rows) -> list[np.ndarray]:
    return [distance.block(items[rows], items[columns]) for distance, items in (meanings, messages)]


def _tally(meanings: Side, messages: Side, pieces: list[_Piece]) -> Tally:
    x, y, pairs = zip(*pieces, strict=True)
    tally = merged(_flat(x), _flat(y), None if pairs[0] is None else _flat(pairs))
    x, y = meanings[0].decode(tally.x).astype(float), messages[0].decode(tally.y).astype(float)
    return Tally(x, y, tally.pairs)


def _flat(parts: tuple[Any, ...]) -> np.ndarray:
    return parts[0].ravel() if len(parts) == 1 else np.concatenate(parts, axis=None)


def merged(x: np.ndarray, y: np.ndarray, pairs: np.ndarray | None) -> Tally:
    (x_codes, x_levels), (y_codes, y_levels) = _coded(x), _coded(y)
    x_seen, y_seen, totals = count_pairs(x_codes, y_codes, pairs)
    return Tally(
        x_seen if x_levels is None else x_levels[x_seen],
        y_seen if y_levels is None else y_levels[y_seen],
        totals.astype(float),
    )


def _coded(block: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    return pd.factorize(block, use_na_sentinel=False) if block.dtype.kind == "f" else (block, None)


def joined(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(np.concatenate, zip(*tallies, strict=True)))
